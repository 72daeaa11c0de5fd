"""The record of one batch's way through the script."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import nn

from ..recorder import Operator, Recorder, storage_of, tensors_in
from . import outbox
from .loaders import Feed


@dataclass
class Call:
    """Of a module or a region, with the operators from `start` to `end`."""

    callee: Any  # a module; or "full", "selective", "compile" or "function"
    start: int
    end: int = 0
    input_bytes: float = 0
    arguments: Any = None  # only of an outermost module
    learns: bool = False
    training: dict[nn.Module, bool] = field(default_factory=dict)  # as they were then


@dataclass
class Pass:
    recorder: Recorder
    feed: Feed | None = None
    batch_bytes: float = 0
    deliveries: int = 0  # by all loaders, before it began
    is_hurried: bool = False  # layers were skipped, so it only counts
    backwards: int = 0
    calls: list[Call] = field(default_factory=list)  # as they ended
    outermost: list[Call] = field(default_factory=list)
    gradients: dict[int, int] = field(default_factory=dict)  # operands needing one, by operator
    macs_in: Counter[torch.dtype] = field(default_factory=Counter)
    is_channels_last: bool = False
    frozen: set[int] = field(default_factory=set)  # weights, by their storage
    guessed_at: str = ""

    def record(
        self, func: Any, args: Any, inputs: list[torch.Tensor], result: Any, *, in_function: bool
    ) -> None:
        weights = [t for t in inputs if isinstance(t, nn.Parameter)]
        self.frozen.update(storage_of(t) for t in weights if not t.requires_grad)
        op = self.recorder.record(func, args, inputs, result)
        if op is None:
            return
        if func.name() in self.recorder.hidden:
            outbox.note("rehearsal-own-kernel", func.name())
        operands = [t for t in inputs if t.dim() > 1] if op.macs else inputs
        wanting = sum(t.requires_grad for t in operands) if torch.is_grad_enabled() else 0
        if in_function:  # its backward pass is its own, and only its weights show what they need
            wanting = 2 - any(self.recorder.weights_in(t) & self.frozen for t in operands)
        self.gradients[id(op)] = wanting
        op.forward_only = wanting == 0
        op.frozen = op.macs > 0 and wanting == 1 and op.parameters > 0
        if op.macs:
            self.macs_in[(operands or inputs)[0].dtype] += round(op.macs)
            self.is_channels_last |= op.kind == "conv" and any(map(_is_channels_last, operands))

    def record_kernel(self, name: str, tensors: list[torch.Tensor]) -> None:
        """Of one that only moves and combines values, and may write any of its tensors."""
        if not any(map(self.recorder.knows, tensors)):
            return
        shape = list(max(tensors, key=torch.Tensor.numel).shape)
        size_bytes = sum(t.nbytes for t in tensors) / self.recorder.batch
        op = Operator(
            "elementwise", name, shape, shape, bytes_fp32=size_bytes, bytes_mixed=size_bytes
        )
        self.recorder.operators.append(op)
        for tensor in tensors:
            if self.recorder.weights_in(tensor):
                self.recorder.counted |= self.recorder.weights_in(tensor)
            else:
                self.recorder.producer.setdefault(storage_of(tensor), op)

    def operators_of(self, call: Call) -> list[Operator]:
        return self.recorder.operators[call.start : call.end]

    def macs_of(self, call: Call) -> float:
        return sum(op.macs for op in self.operators_of(call))

    def main(self) -> Call:
        """The outermost call that does the most work, and of equals one that learns."""
        return max(self.outermost, key=lambda call: self.macs_of(call) * (1 + call.learns))

    def macs(self) -> float:
        return sum(op.macs for op in self.recorder.operators)

    def saved_bytes(self) -> float:
        return sum(
            size for key, (size, _) in self.recorder.saved.items() if key in self.recorder.producer
        )


def _is_channels_last(tensor: torch.Tensor) -> bool:
    return tensor.dim() == 4 and not tensor.is_contiguous() and tensor.stride(1) == 1


def first_input(arguments: Any) -> torch.Tensor | None:
    """The one that says what a sample is: pixels, sound or tokens, and not labels or masks."""
    named = {**next((arg for arg in arguments[0] if isinstance(arg, dict)), {}), **arguments[1]}
    likely = [named.get(key) for key in ("input_ids", "tokens", "pixel_values", "input_features")]
    tensors = [t for t in tensors_in(likely) if t.dim() > 1]
    others = [t for t in tensors_in(arguments) if t.dim() > 0]
    return tensors[0] if tensors else max(others, key=torch.Tensor.numel, default=None)
