"""Fake tensors: ordinary CPU tensors whose memory is never touched, until a value is needed.

A fake's storage lists the calls that would have written it. Running those, and the ones that they
depend on, gives its real values. Since fakes are no subclass, views, ties and copies all just work.
"""

from __future__ import annotations

import itertools
import mmap
import os
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import torch

SMALL = 1 << 12  # elements
MOST_FILLED = 1 << 24
NO_RESERVE = 0x4000  # or the kernel would refuse to promise, and to fork, more than it has

Layout = tuple[tuple[int, ...], tuple[int, ...], torch.dtype]  # shape, strides and type
_serials = itertools.count()


def is_dense(tensor: torch.Tensor) -> bool:
    plain = type(tensor).__torch_dispatch__ is torch.Tensor.__torch_dispatch__
    return plain and tensor.layout is torch.strided and not tensor.is_meta and not tensor.is_nested


def is_fake(tensor: torch.Tensor) -> bool:
    return is_dense(tensor) and hasattr(tensor.untyped_storage(), "writes")


def make_fake(tensor: torch.Tensor) -> list[Write]:
    """It keeps the values that it has. Returns the writes that it waits for."""
    writes: list[Write] = vars(tensor.untyped_storage()).setdefault("writes", [])
    return writes


def layout_of(tensor: torch.Tensor) -> Layout:
    return tuple(tensor.shape), tensor.stride(), tensor.dtype


def span_bytes(layout: Layout) -> int:
    shape, strides, dtype = layout
    last = sum((side - 1) * stride for side, stride in zip(shape, strides, strict=True))
    return 0 if 0 in shape else (last + 1) * dtype.itemsize


def new_fake(layout: Layout) -> torch.Tensor:
    shape, strides, dtype = layout
    size_bytes = span_bytes(layout)
    if size_bytes <= mmap.PAGESIZE:
        tensor = torch.empty_strided(shape, strides, dtype=dtype, device="cpu").zero_()
    else:
        pages = mmap.mmap(-1, size_bytes, flags=mmap.MAP_PRIVATE | NO_RESERVE)
        storage = torch.frombuffer(pages, dtype=torch.uint8).untyped_storage()
        tensor = torch.empty(0, dtype=dtype, device="cpu").set_(storage, 0, shape, strides)
    make_fake(tensor)
    return tensor


def unknown_fake(shape: Iterable[int], dtype: torch.dtype) -> torch.Tensor:
    """For weights that were not read. Copying it leaves the target as it was initialized."""
    tensor = new_fake(layout_of(torch.empty(tuple(shape), dtype=dtype, device="meta")))
    vars(tensor.untyped_storage())["is_unknown"] = True
    return tensor


def mapped(change: Callable[[Any], Any], kind: type, values: Any) -> Any:
    """An operator's arguments nest only in lists, so this is much quicker than a pytree."""
    if isinstance(values, kind):
        return change(values)
    if isinstance(values, (list, tuple)):
        return tuple(mapped(change, kind, value) for value in values)
    if isinstance(values, dict):
        return {key: mapped(change, kind, value) for key, value in values.items()}
    return values


class Operand:
    """A tensor as it was at a call. What the call writes is held weakly, so no cycle forms."""

    __slots__ = ("elements", "layout", "offset", "storage")

    def __init__(self, tensor: torch.Tensor, written: list[torch.UntypedStorage]) -> None:
        storage = tensor.untyped_storage()
        is_written = any(storage is other for other in written)
        self.storage: Callable[[], Any] = weakref.ref(storage) if is_written else lambda: storage
        self.layout, self.offset = layout_of(tensor), tensor.storage_offset()
        self.elements = tensor.numel()

    def tensor(self) -> torch.Tensor:
        shape, strides, dtype = self.layout
        if (storage := self.storage()) is None:
            return new_fake(self.layout)
        return torch.empty(0, dtype=dtype, device="cpu").set_(storage, self.offset, shape, strides)


def _widened(operand: Operand) -> torch.Tensor:
    """CPUs are slow in 16 bits, or lack the kernel."""
    tensor = operand.tensor()
    return tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor


@dataclass(eq=False)
class Write:
    serial: int
    func: Any
    arguments: Any  # positional and named, with Operands for tensors
    inputs: list[Operand]
    outputs: list[Operand]
    macs: float

    def is_small(self) -> bool:
        return all(operand.elements <= SMALL for operand in self.inputs + self.outputs)

    def run(self) -> None:
        made: dict[Operand, torch.Tensor] = {}
        args, kwargs = mapped(lambda x: made.setdefault(x, _widened(x)), Operand, self.arguments)
        results: list[torch.Tensor] = []
        mapped(results.append, torch.Tensor, self.func(*args, **kwargs))
        in_place = [made[operand] for operand in self.outputs if operand in made]
        for operand, result in zip(self.outputs, in_place or results, strict=False):
            if operand.elements == result.numel():
                operand.tensor().copy_(result.reshape(operand.layout[0]))

    def make_up(self) -> None:
        """Ones are finite, and safe to divide by. So nothing is wrong anywhere, and all is well."""
        for operand in self.outputs:
            if operand.elements <= MOST_FILLED:
                is_flag = operand.layout[2] is torch.bool
                operand.tensor().fill_(not is_flag or self.func.overloadpacket.__name__ == "all")

    def forget(self) -> None:
        for operand in self.outputs:
            if self in (writes := getattr(operand.storage(), "writes", [])):
                writes.remove(self)


def defer(func: Any, arguments: Any, written: list[torch.Tensor], macs: float) -> None:
    """`written` are the call's results, or those of its arguments that it changes."""
    storages = [tensor.untyped_storage() for tensor in written]
    operands: dict[int, Operand] = {}

    def operand_of(tensor: torch.Tensor) -> Operand:
        return operands.setdefault(id(tensor), Operand(tensor, storages))

    arguments = mapped(operand_of, torch.Tensor, arguments)
    inputs = list(operands.values())
    write = Write(next(_serials), func, arguments, inputs, list(map(operand_of, written)), macs)
    for tensor in written:
        make_fake(tensor).append(write)


def writes_behind(tensors: list[torch.Tensor], small_only: bool = False) -> list[Write]:
    """All that their values wait for, the latest first."""
    found: set[Write] = set()
    storages = [tensor.untyped_storage() for tensor in tensors]
    while storages:
        for write in getattr(storages.pop(), "writes", []):
            if write not in found:
                found.add(write)
                if not small_only or write.is_small():
                    storages.extend(operand.storage() for operand in write.inputs)
    return sorted(found, key=lambda write: -write.serial)


def compute(writes: list[Write]) -> None:
    threads = torch.get_num_threads()
    torch.set_num_threads(len(os.sched_getaffinity(0)))  # launchers leave a trainer only one
    while writes:  # each is dropped as it is run, and with it the last hold on its inputs
        write = writes.pop()
        write.run()
        write.forget()
    torch.set_num_threads(threads)


def make_up(tensors: list[torch.Tensor]) -> None:
    """Makes up what large operators gave, and from that computes the small ones that follow."""
    for write in reversed(writes_behind(tensors, small_only=True)):
        try:
            (write.run if write.is_small() else write.make_up)()
        except (RuntimeError, IndexError):  # a made-up index
            write.make_up()
        write.forget()
