"""A model of PyTorch's caching allocator, with its default settings and room to spare."""

from bisect import bisect_left, insort

MIB = 2**20


class Pool:
    """Takes the smallest free block that fits, or else a new segment, and never gives one back."""

    def __init__(self, least_split: int) -> None:
        self.least_split = least_split
        self.reserved = 0
        self.free_blocks: list[tuple[int, int]] = []  # sizes and starts, in order
        self.next_start = 0

    def take(self, size: int, segment: int) -> tuple[int, int]:
        place = bisect_left(self.free_blocks, (size, 0))
        if place < len(self.free_blocks):
            found, start = self.free_blocks.pop(place)
        else:
            found, start = segment, self.next_start
            self.reserved += segment
            self.next_start += segment + 1  # a gap, since segments never merge
        if found - size < self.least_split:
            return found, start
        insort(self.free_blocks, (found - size, start + size))
        return size, start

    def give_back(self, size: int, start: int) -> None:
        beside = [b for b in self.free_blocks if start == sum(b) or start + size == b[1]]
        for block in beside:
            self.free_blocks.remove(block)
            size, start = size + block[0], min(start, block[1])
        insort(self.free_blocks, (size, start))


def _round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


class Allocator:
    """Counts bytes as `torch.cuda.memory_allocated` and `memory_reserved` do."""

    def __init__(self) -> None:
        self.small, self.large = Pool(512), Pool(MIB + 1)
        self.blocks: dict[int, tuple[Pool, tuple[int, int], int]] = {}
        self.allocated = self.peak = 0

    @property
    def reserved(self) -> int:
        return self.small.reserved + self.large.reserved

    def allocate(self, key: int, size: int) -> None:
        size = _round_up(max(size, 1), 512)
        pool = self.small if size <= MIB else self.large
        segment = 20 * MIB if MIB < size < 10 * MIB else _round_up(size, 2 * MIB)
        self.blocks[key] = pool, pool.take(size, segment), size
        self.allocated += size
        self.peak = max(self.peak, self.allocated)

    def free(self, key: int) -> None:
        pool, block, size = self.blocks.pop(key)
        pool.give_back(*block)
        self.allocated -= size
