"""Sees every operator, and runs only those that involve neither weights nor much data."""

from __future__ import annotations

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from ..arithmetic import PRODUCTS, product_of
from . import deferred, outbox
from .deferred import is_dense, is_fake, mapped

aten = torch.ops.aten
MOST_REAL_BYTES = 4 << 20  # of a result on the GPU: labels and masks keep their values
MOST_CHEAP_BYTES = 1 << 28
# About ten seconds and one second of two cores. A branch is seldom worth as much as a shape.
MOST_MACS_FOR_SHAPES = 1e12
MOST_MACS_FOR_BRANCHES = 1e11
MADE_OF_OTHERS = torch._C.DispatchKey.CompositeImplicitAutograd
WANTS_VALUES = re.compile(r"meta|fake|data.dependent|abstract impl", re.IGNORECASE)
TOUCH_NO_VALUES = {
    *("set_", "resize_", "resize_as_", "is_same_size", "is_pinned"),
    *("_unsafe_view", "unsafe_split", "unsafe_split_with_sizes"),
}


class Shapes(tuple[Any, ...]):
    """The layout of one result."""


@contextlib.contextmanager
def for_real() -> Iterator[None]:
    """PyTorch as it is, in this thread and in the processes that it forks meanwhile."""
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        yield


def is_on_gpu(tensor: torch.Tensor) -> bool:
    return is_dense(tensor) and hasattr(tensor.untyped_storage(), "is_on_gpu")


def put_on_gpu(tensor: torch.Tensor) -> torch.Tensor:
    if is_dense(tensor):
        vars(tensor.untyped_storage())["is_on_gpu"] = True
    return tensor


def _tensors(values: Any) -> list[torch.Tensor]:
    found: list[torch.Tensor] = []
    mapped(found.append, torch.Tensor, values)
    return found


@functools.cache
def _changed_places(func: Any) -> list[tuple[int, str]]:
    arguments = enumerate(func._schema.arguments)
    return [(i, each.name) for i, each in arguments if each.alias_info and each.alias_info.is_write]


@functools.cache
def _touches_values(func: Any) -> bool:
    moves_view = torch.Tag.inplace_view in func.tags
    return not (func.is_view or moves_view or func.overloadpacket.__name__ in TOUCH_NO_VALUES)


def _on_meta(func: Any, args: Any, kwargs: dict[str, Any], widen: bool = False) -> Any:
    def empty(tensor: torch.Tensor) -> torch.Tensor:
        dtype = torch.float32 if widen and tensor.is_floating_point() else tensor.dtype
        return torch.empty_strided(tensor.shape, tensor.stride(), dtype=dtype, device="meta")

    args, kwargs = mapped(empty, torch.Tensor, (args, kwargs))
    if func.overloadpacket is aten._ctc_loss:  # it has no rule, for want of the longest target
        frames, batch = args[0].shape[:2]
        targets = args[1].numel() // batch
        return args[0].new_empty(batch), args[0].new_empty(batch, frames, 2 * targets + 1)
    if any(each.name == "device" and each.kwarg_only for each in func._schema.arguments):
        kwargs["device"] = "meta"
    kwargs.pop("pin_memory", None)
    return func(*args, **kwargs)


def _macs(func: Any, args: Any, outputs: list[Any]) -> float:
    product = product_of(func.overloadpacket.__name__.rstrip("_"), args, outputs[0])
    return product.macs if product else 0


@functools.cache
def _python_body(func: Any) -> Any:
    """Of a custom operator that is written in Python for any device, and that we do not know."""
    defined = torch._library.custom_ops.OPDEFS.get(func.name())
    is_known = func.namespace == "advisor" or func.overloadpacket.__name__ in PRODUCTS
    runs_here = defined and {None, "cpu"} & defined._backend_fns.keys()
    return defined if runs_here and not is_known else None


def _memory_bytes() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _peak_bytes(writes: list[deferred.Write]) -> int:
    """Were they run: each storage lives from its first use to its last, and weights for good."""
    spans: dict[Any, list[int]] = {}
    for place, write in enumerate(writes):
        for operand in write.inputs + write.outputs:
            spans.setdefault(operand.storage(), [place, place])[1] = place
    changes = [0] * (len(writes) + 1)
    for storage, (first, last) in spans.items():
        size_bytes = storage.nbytes() if storage is not None else 0
        is_weight = hasattr(storage, "is_weight")
        changes[0 if is_weight else first] += size_bytes
        changes[last + 1] -= 0 if is_weight else size_bytes
    now = peak = 0
    for change in changes:
        now += change
        peak = max(peak, now)
    return peak


class Fakes(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.observe: Callable[..., Any] | None = None  # is told of every call
        self.in_model = False
        self.makes_on_gpu = False  # the call under way was given that device
        self.guessed_at = ""  # where the model was last given a value that was made up
        self._is_inside = False
        self._results: dict[Any, Any] = {}

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # nothing is compiled, and Dynamo takes seconds to import

    def __torch_dispatch__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        with torch._C.DisableTorchFunction():
            inputs = _tensors((args, kwargs))
            device = kwargs.get("device")
            if not all(map(is_dense, inputs)) or (device and device.type != "cpu"):
                return func(*args, **kwargs)
            if defined := _python_body(func):
                if defined._abstract_fn is None:  # its author gave no rule for its shapes
                    self.want_values(inputs, func.name())
                return self._look_inside(defined._init_fn, args, kwargs)
            if self._is_inside and func.has_kernel_for_dispatch_key(MADE_OF_OTHERS):
                with self:  # autograd, which would have broken it up, is off in there
                    return func._op_dk(MADE_OF_OTHERS, *args, **kwargs)
            if _touches_values(func):
                result = self._call(func, args, kwargs, inputs)
            else:
                result = func(*args, **kwargs)
            if self.observe:
                self.observe(func, args, inputs, result)
            return result

    def _look_inside(self, body: Any, args: Any, kwargs: Any) -> Any:
        """The operators that a custom one calls are its work."""
        was_inside, self._is_inside = self._is_inside, True
        try:
            with self:
                return body(*args, **kwargs)
        finally:
            self._is_inside = was_inside

    def _call(self, func: Any, args: Any, kwargs: Any, inputs: list[torch.Tensor]) -> Any:
        fake = any(map(is_fake, inputs))
        on_gpu = self.makes_on_gpu or any(map(is_on_gpu, inputs))
        if func.namespace in ("c10d", "profiler") or not (fake or on_gpu):
            return func(*args, **kwargs)
        if places := _changed_places(func):
            changed = [args[i] if i < len(args) else kwargs.get(name) for i, name in places]
            result = self._change(func, args, kwargs, changed) if fake else func(*args, **kwargs)
        elif torch.Tag.data_dependent_output in func.tags:
            self.want_values(inputs)
            result = func(*args, **kwargs)
        else:
            result = self._make(func, args, kwargs, inputs, fake)
        if on_gpu and not places:
            mapped(put_on_gpu, torch.Tensor, result)
        return result

    def _change(self, func: Any, args: Any, kwargs: Any, changed: list[Any]) -> Any:
        returns = func._schema.returns
        if "out" in kwargs and kwargs["out"].numel() == 0:
            kwargs["out"].resize_(_on_meta(func, args, kwargs).shape)
        if not all(each.alias_info for each in returns):
            return self._make(func, args, kwargs, _tensors((args, kwargs)), True)
        if func is aten.copy_.default and hasattr(args[1].untyped_storage(), "is_unknown"):
            deferred.make_fake(args[0])
        else:
            deferred.defer(func, (args, kwargs), _tensors(changed), _macs(func, args, changed))
        return changed[0] if len(returns) == 1 else tuple(changed[: len(returns)]) or None

    def _make(self, func: Any, args: Any, kwargs: Any, inputs: Any, fake: bool) -> Any:
        if func is aten.masked_select.default:
            source, mask = torch.broadcast_tensors(*args)
            func, args = aten.index.Tensor, (source, [mask])
        if (
            func is aten.index.Tensor and fake
        ):  # a mask's count is all that its result's shape needs
            args = args[0], [part for index in args[1] for part in self._places_in(index)]
        try:
            shapes = self._shapes(func, args, kwargs)
        except (RuntimeError, NotImplementedError) as error:
            has_no_rule = isinstance(error, NotImplementedError) or WANTS_VALUES.search(str(error))
            if fake and not has_no_rule and torch.Tag.dynamic_output_shape not in func.tags:
                raise
            return self._run(func, args, kwargs, inputs, fake)
        layouts: list[Any] = []
        mapped(layouts.append, Shapes, shapes)
        if not fake and sum(map(deferred.span_bytes, layouts)) <= MOST_REAL_BYTES:
            return func(*args, **kwargs)
        result = mapped(deferred.new_fake, Shapes, shapes)
        if outputs := _tensors(result):
            deferred.defer(func, (args, kwargs), outputs, _macs(func, args, outputs))
        return result

    def _places_in(self, index: torch.Tensor | None) -> list[torch.Tensor | None]:
        if index is None or index.dtype not in (torch.bool, torch.uint8):
            return [index]
        self.want_values([index], "indexing by a mask")
        return list(index.nonzero(as_tuple=True))

    def _shapes(self, func: Any, args: Any, kwargs: Any) -> Any:
        plain = (args, tuple(kwargs.items()))
        key = func, repr(mapped(deferred.layout_of, torch.Tensor, plain)), torch.get_default_dtype()
        if key not in self._results:
            try:
                result = _on_meta(func, args, kwargs)
            except RuntimeError:  # autocast would have widened operands that differ
                result = _on_meta(func, args, kwargs, widen=True)
            self._results[key] = mapped(
                lambda t: Shapes(deferred.layout_of(t)), torch.Tensor, result
            )
        return self._results[key]

    def _run(self, func: Any, args: Any, kwargs: Any, inputs: Any, fake: bool) -> Any:
        """Of an operator whose result has no shape until it is run."""
        self.want_values(inputs, func.name())
        result = func(*args, **kwargs)
        if fake:
            mapped(deferred.make_fake, torch.Tensor, result)
        return result

    def want_values(self, tensors: list[torch.Tensor], shaped_by: str = "") -> None:
        """Computes them if they can matter to the step and are cheap enough, or makes them up."""
        writes = deferred.writes_behind(tensors)
        if not writes:
            return
        matters = self.in_model or (bool(shaped_by) and self.observe is not None)
        macs = sum(write.macs for write in writes)
        most_macs = MOST_MACS_FOR_SHAPES if shaped_by else MOST_MACS_FOR_BRANCHES
        most_bytes = _memory_bytes() // 4 if matters else MOST_CHEAP_BYTES
        with torch.no_grad():
            if macs <= (most_macs if matters else 0) and _peak_bytes(writes) <= most_bytes:
                if macs and self.observe:
                    outbox.note("rehearsal-computed")
                deferred.compute(writes)
                return
            if self.in_model and shaped_by:
                raise NeedsValuesError(shaped_by)
            if matters and self.observe:
                self.guessed_at = outbox.place()
                outbox.note("rehearsal-made-up")
            deferred.make_up(tensors)


class NeedsValuesError(BaseException):
    """No Exception, so that the script's own handlers let it pass."""
