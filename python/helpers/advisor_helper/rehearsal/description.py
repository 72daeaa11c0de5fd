"""From recorded passes to the description of a model."""

from __future__ import annotations

import gc
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import nn
from torch.utils._pytree import tree_map_only

from ..blocks import repeated_blocks
from ..describe import describe
from ..hf_marks import mark_call, mark_fusable
from ..recorder import Operator, Trace
from ..tracing import UNROLLED, kind_and_size, narrow_experts
from . import outbox
from .passes import Call, Pass, first_input

Replay = Callable[[Call, Any, int, "torch.dtype | None"], "Pass | None"]
MOST_STRAY_SHARE = 0.02  # of the work, outside the call that is run again at another size
MOST_IDLE_SHARE = 0.05


def models_of(seen: Pass) -> list[nn.Module]:
    """The outermost modules that hold those that were called. A script may call only the parts."""
    parents: dict[nn.Module, nn.Module] = {}
    for candidate in gc.get_objects():
        kind = type(candidate)
        if issubclass(kind, nn.Module) and not hasattr(kind, "is_only_a_wrapper"):
            for child in vars(candidate).get("_modules", {}).values():
                while hasattr(type(child), "is_only_a_wrapper"):
                    child = next(child.children())
                parents.setdefault(child, candidate)
    models: dict[nn.Module, None] = {}
    for call in [seen.main(), *seen.outermost]:
        chain = [call.callee]
        while chain[-1] in parents and parents[chain[-1]] not in chain:
            chain.append(parents[chain[-1]])
        models[chain[-1]] = None
    return list(models)


def input_of(seen: Pass) -> tuple[str, int]:
    first = first_input(seen.main().arguments)
    if first is None:
        return "other", 1
    arguments = seen.main().arguments[0]
    if first.dim() == 3 and arguments and isinstance(arguments[0], (list, tuple)):
        first = first[None]  # detection models take a list of images
    kind, size = kind_and_size(first)
    if kind == "text" and len(first) < seen.recorder.batch:  # the samples are joined in one row
        size = math.ceil(first.numel() / seen.recorder.batch)
    return kind, size


def mark(seen: Pass, models: list[nn.Module], is_text: bool) -> None:
    """What only the whole pass shows: blocks, the roles of layers, and what backward keeps."""
    blocks = {block for model in models for block in repeated_blocks(model)}
    paths = {module: f".{path}" for model in models for path, module in model.named_modules()}
    calls = [call for call in seen.calls if isinstance(call.callee, nn.Module)]
    for call in calls:
        if call.callee in blocks and (operators := seen.operators_of(call)):
            for op in operators:
                op.in_block = True
            first = next((op for op in operators if not op.forward_only), None)
            if first:
                first.block_input_bytes = call.input_bytes / seen.recorder.batch
    if is_text:
        for call in calls:
            mark_call(paths.get(call.callee, ""), call.callee, seen.operators_of(call))
        mark_fusable(seen.recorder)
    seen.recorder.charge_saved()


def check_all_counted(seen: Pass, models: list[nn.Module]) -> None:
    weights = {p: name for model in models for name, p in model.named_parameters()}
    idle = {name: p.numel() for p, name in weights.items() if not seen.recorder.has_used(p)}
    share = sum(idle.values()) / sum(p.numel() for p in weights)
    unseen = share + sum(seen.recorder.hidden.values()) / sum(p.numel() for p in weights)
    if (kernel := outbox.notes.get("rehearsal-own-kernel")) and unseen > MOST_IDLE_SHARE:
        outbox.give_up("rehearsal-uncounted-kernel", kernel["name"], kernel["place"])
    if share > MOST_IDLE_SHARE:
        largest = max(idle, key=idle.__getitem__)
        if seen.guessed_at:
            outbox.give_up("rehearsal-skips-layers", largest, seen.guessed_at)
        outbox.note("rehearsal-idle-weights", largest, share)


def _resized(arguments: Any, first: torch.Tensor, kind: str) -> tuple[Any, float]:
    """Half the size where that is exact and cheaper. A small image's maps would be rounded up."""
    if kind == "text":
        full, half = first.shape[1], first.shape[1] // 2

        def cut(tensor: torch.Tensor) -> torch.Tensor:
            index = tuple(
                slice(half if side == full and axis else None)
                for axis, side in enumerate(tensor.shape)
            )
            return tensor[index].contiguous()

        return tree_map_only(torch.Tensor, cut, arguments), half / full
    halves = all(side % 64 == 0 and side > 256 for side in first.shape[-2:])

    def scale(tensor: torch.Tensor) -> torch.Tensor:
        if tensor.shape[-2:] != first.shape[-2:]:
            return tensor
        return tensor[..., ::2, ::2].contiguous() if halves else tensor.tile(2, 2)

    return tree_map_only(torch.Tensor, scale, arguments), 0.5 if halves else 2


def _twins(ops: list[Operator], resized: list[Operator]) -> dict[int, Operator]:
    """By each operator's id. Another size can add a kernel or drop one, and those go unpaired."""
    alike: dict[Any, tuple[list[Operator], list[Operator]]] = defaultdict(lambda: ([], []))
    for side, operators in enumerate((ops, resized)):
        for op in operators:
            alike[op.name, op.parameters, op.in_block][side].append(op)
    return {
        id(op): twin
        for own, others in alike.values()
        if len(own) == len(others)
        for op, twin in zip(own, others, strict=True)
    }


def _doubled(op: Operator, twin: Operator | None, ratio: float, kind: str) -> Operator:
    """As it would be at twice the size. Without a twin, as such operators usually grow."""
    if twin:
        power = 1 / math.log2(ratio)
        macs = op.macs * (twin.macs / op.macs) ** power if op.macs else 0
        size = op.bytes_mixed * (twin.bytes_mixed / op.bytes_mixed) ** power
        return replace(op, macs=macs, bytes_mixed=size)
    if kind != "text":
        growth = 4 if len(op.output_shape) == 4 else 1
        return replace(op, macs=op.macs * growth, bytes_mixed=op.bytes_mixed * growth)
    scores = op.in_block and op.kind in ("softmax", "batched_matmul")
    macs = op.macs * (4 if scores or op.kind == "attention" else 2)
    return replace(op, macs=macs, bytes_mixed=op.bytes_mixed * (4 if scores else 2))


def _around_main(seen: Pass) -> tuple[list[Operator], list[Operator]]:
    """Less the metrics and the logging, which neither learn nor multiply."""
    main, operators = seen.main(), seen.recorder.operators
    modelled = {i for call in seen.outermost for i in range(call.start, call.end)}

    def kept(places: range) -> list[Operator]:
        return [
            operators[i]
            for i in places
            if i in modelled or operators[i].macs or not operators[i].forward_only
        ]

    return kept(range(main.start)), kept(range(main.end, len(operators)))


def describe_pass(
    seen: Pass, models: list[nn.Module], counts: tuple[int, int], replay: Replay, again: bool
) -> dict[str, Any] | None:
    """`counts` are all parameters and the frozen ones. None if it must run `again` and cannot."""
    main, batch = seen.main(), seen.recorder.batch
    kind, size = input_of(seen)
    before, after = _around_main(seen)
    inside = seen.operators_of(main)
    commonest = seen.macs_in.most_common(1)[0][0] if seen.macs_in else torch.float32
    dtype = commonest if commonest.itemsize == 2 else torch.float16

    def run(arguments: Any) -> list[Operator] | None:
        if other := replay(main, arguments, batch, dtype):
            mark(other, models, kind == "text")
        return other.recorder.operators if other else None

    # A description is of fp32 weights under autocast, and each recipe follows from that.
    given = main.arguments
    if is_narrow := any(p.element_size() == 2 for p in main.callee.parameters()):
        narrow_experts(main.callee.float(), dtype)
        given = tree_map_only(
            torch.Tensor, lambda t: t.float() if t.is_floating_point() else t, given
        )
    if again or is_narrow or commonest.itemsize > 2:
        canonical = run(given)
        if canonical is None and again:
            return None
        inside = canonical or inside
    operators = before + inside + after
    total = sum(op.macs for op in operators)
    if not counts[1] and sum(op.macs for op in operators if op.forward_only) <= 0.01 * total:
        # As every other route has it, though the first layer's input needs no gradient.
        for op in operators:
            op.frozen = op.forward_only = False

    first, twins, ratio = first_input(main.arguments), {}, 1.0
    if first is not None and kind != "other" and size > 3:
        arguments, ratio = _resized(given, first, kind)
        twins = _twins(inside, run(arguments) or [])
    stray = sum(op.macs for op in operators if id(op) not in twins)
    follows = any(twins[id(op)].macs != op.macs for op in inside if id(op) in twins)
    recurrent = any(isinstance(m, nn.RNNBase) for model in models for m in model.modules())
    traced = Trace(kind, size, *counts, operators, [UNROLLED] if recurrent else [])
    doubled = None
    if kind == "text" or (follows and stray <= MOST_STRAY_SHARE * total):
        grown = [_doubled(op, twins.get(id(op)), ratio, kind) for op in operators]
        doubled = replace(traced, operators=grown)
    return describe(traced, size, doubled)


def averaged(description: dict[str, Any], seen: Pass, passes: list[Pass]) -> None:
    """Where shapes vary, time follows the mean pass and memory the largest, which `seen` is."""
    mean = sum(each.macs() for each in passes) / len(passes)
    for op in description["operators"]:
        for key in ("macs", "bytes_fp32", "bytes_mixed"):
            op[key] = round(op[key] * mean / (seen.macs() or 1))
