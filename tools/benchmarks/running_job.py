"""A training job that runs until it is killed, for `advisor diagnose` to watch.

It prints the time after each step. Work is counted in units of about a millisecond of one core.
A sleep stands in for the GPU, since there may be none.
"""

import argparse
import ctypes
import hashlib
import itertools
import mmap
import multiprocessing
import os
import random
import time
import urllib.request
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

BATCH = 4
BLOCK_BYTES = 64 << 10
NOBODY = 65534


def work(units: float) -> None:
    if units:
        hashlib.pbkdf2_hmac("sha256", b"", b"", int(4000 * units))


class Samples:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.file: int | None = None

    def __len__(self) -> int:
        return int(self.args.epoch_steps * BATCH)

    def __getitem__(self, index: int) -> float:
        if self.args.read:
            self.file = self.file or os.open(self.args.read, os.O_RDONLY | self.args.open_flags)
            blocks = os.fstat(self.file).st_size // BLOCK_BYTES
            with mmap.mmap(-1, BLOCK_BYTES) as aligned:
                os.preadv(self.file, [aligned], random.randrange(blocks) * BLOCK_BYTES)
        if self.args.url:
            with urllib.request.urlopen(self.args.url, timeout=60) as reply:
                reply.read()
        work(self.args.sample_work)
        return float(index)

    def batch(self, step: int) -> list[float]:
        return [self[step * BATCH + index] for index in range(BATCH)]


def plain_epoch(args: argparse.Namespace) -> Iterator[Any]:
    """As PyTorch does it: new workers for each epoch, each up to two batches ahead."""
    if args.workers == 0:
        yield from map(Samples(args).batch, range(args.epoch_steps))
        return
    context = multiprocessing.get_context(args.start_method)
    with context.Pool(args.workers, keep_samples, (args,)) as pool:
        ahead: deque[Any] = deque()
        for step in range(args.epoch_steps):
            ahead.append(pool.apply_async(kept_batch, (step,)))
            if len(ahead) > 2 * args.workers:
                yield ahead.popleft().get()
        yield from (batch.get() for batch in ahead)


KEPT: list[Samples] = []


def keep_samples(args: argparse.Namespace) -> None:
    KEPT.append(Samples(args))


def kept_batch(step: int) -> list[float]:
    return KEPT[0].batch(step)


def with_torch(args: argparse.Namespace) -> tuple[Iterator[Any], Callable[[Any], None]]:
    import torch

    torch.set_num_threads(1)
    model: Any = torch.nn.Sequential(torch.nn.Linear(1, 64), torch.nn.Linear(64, 1))
    if "RANK" in os.environ:
        torch.distributed.init_process_group("gloo")
        model = torch.nn.parallel.DistributedDataParallel(model)
        if os.environ["RANK"] != "0":  # only the first rank's loader is slow
            args.sample_work /= 50
    optimizer = torch.optim.SGD(model.parameters(), lr=0.0)
    loader = torch.utils.data.DataLoader(
        Samples(args),
        BATCH,
        num_workers=args.workers,
        multiprocessing_context=args.start_method if args.workers else None,
    )

    def step(batch: Any) -> None:
        optimizer.zero_grad()
        model(batch.float().unsqueeze(1)).mean().backward()
        optimizer.step()

    return itertools.chain.from_iterable(itertools.repeat(loader)), step


def become_private() -> None:
    """To a watcher, this is another user's process from here on."""
    if os.getuid() == 0:
        os.setgid(NOBODY)
        os.setuid(NOBODY)
    set_dumpable = 4
    ctypes.CDLL(None).prctl(set_dumpable, 0, 0, 0, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch", action="store_true", help="a DataLoader and a small model")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--start-method", default="fork")
    parser.add_argument("--epoch-steps", type=int, default=10**6)
    parser.add_argument("--sample-work", type=float, default=0.1)
    parser.add_argument("--step-work", type=float, default=0)
    parser.add_argument("--gpu-ms", type=float, default=0)
    parser.add_argument("--read", help="a file, of which each sample reads a block")
    parser.add_argument("--direct", dest="open_flags", action="store_const", const=os.O_DIRECT)
    parser.add_argument("--url", help="that each sample fetches")
    parser.add_argument("--private", action="store_true")
    parser.set_defaults(open_flags=0)
    args = parser.parse_args()
    if args.private:
        become_private()
    plain = itertools.chain.from_iterable(map(plain_epoch, itertools.repeat(args)))
    batches, step = with_torch(args) if args.torch else (plain, lambda _: None)
    for batch in batches:
        step(batch)
        work(args.step_work)
        time.sleep(args.gpu_ms / 1e3)
        os.write(1, f"{time.monotonic()}\n".encode())  # in one piece, since ranks share the log


if __name__ == "__main__":
    main()
