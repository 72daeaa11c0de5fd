"""What a loader's batches hold, whichever framework made them. It needs only Python 3.8."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

from .user_code import UsageError


class Endless:
    """Repeats a sampler, so that a small dataset does not restart its workers every few batches."""

    def __init__(self, sampler: Any) -> None:
        self.sampler = sampler

    def __iter__(self) -> Iterator[Any]:
        while True:
            yield from self.sampler


def framework_of(value: Any) -> set[str]:
    return {kind.__module__.partition(".")[0] for kind in type(value).__mro__}


def length_of(value: Any) -> int | None:
    try:
        return len(value)
    except Exception:  # streams have none, and each framework says so differently
        return None


def batches_of(loader: Any) -> Any:
    frameworks = framework_of(loader)
    if "tensorflow" in frameworks and hasattr(loader, "repeat"):
        return iter(loader.repeat())
    if "nvidia" in frameworks and hasattr(loader, "run"):  # a DALI pipeline
        loader.build()
        return iter(loader.run, None)
    for framework, attribute in (("torch", "batch_sampler"), ("mxnet", "_batch_sampler")):
        if framework in frameworks and length_of(getattr(loader, attribute, None)):
            object.__setattr__(loader, attribute, Endless(getattr(loader, attribute)))
    if not hasattr(loader, "__iter__") and not hasattr(loader, "__getitem__"):
        raise UsageError(f"the function must return an iterable of batches, not {type(loader)}")
    return iter(loader)


def parts_of(batch: Any) -> list[Any] | None:
    if isinstance(batch, Mapping):
        return [value for key, value in batch.items() if key != "units"]
    if isinstance(batch, (list, tuple)):
        return list(batch)
    return list(batch.data) if type(batch).__name__ == "DataBatch" else None  # MXNet's


def field_lengths(value: Any) -> set[int | None]:
    parts = parts_of(value)
    if parts and not isinstance(parts[0], (str, bytes)) and length_of(parts[0]) is not None:
        return {length for part in parts for length in field_lengths(part)}
    return {length_of(value)}


def samples_in(batch: Any, batch_size: int) -> int:
    parts = parts_of(batch)
    if parts is None:
        return batch_size if isinstance(batch, (str, bytes)) else length_of(batch) or batch_size
    if field_lengths(batch) == {batch_size}:  # however many fields or crops there are
        return batch_size
    # A list is either the samples themselves, or fields such as [images, labels].
    few = 4
    if isinstance(batch, (list, tuple)):
        first = parts[0] if parts else None
        if len(parts) > few or isinstance(first, (str, bytes)) or length_of(first) is None:
            return len(parts)
        if len(parts) == batch_size and any(length_of(part) != batch_size for part in parts):
            return len(parts)
    return samples_in(parts[0], batch_size) if parts else 0


def units_in(batch: Any) -> float | None:
    own = batch.get("units") if isinstance(batch, Mapping) else getattr(batch, "units", None)
    if own is None:
        return None
    return float(sum(own) if length_of(own) is not None else own)  # collated, it is one a sample


def bytes_in(value: Any) -> float:
    parts = parts_of(value)
    if parts is not None:
        return sum(map(bytes_in, parts))
    if isinstance(value, (bytes, str)):
        return len(value)
    if hasattr(value, "element_size"):  # PyTorch
        return float(value.element_size() * value.nelement())
    if hasattr(value, "wait_to_read"):  # MXNet computes lazily, so the batch may not exist yet
        value.wait_to_read()
        return float(value.size * value.dtype().itemsize)
    if type(value).__name__.startswith("TensorList"):  # DALI names its types like FLOAT16
        kind = value.dtype.name
        bits = int("".join(filter(str.isdigit, kind)) or (32 if kind == "FLOAT" else 8))
        return float(sum(map(math.prod, value.shape())) * bits // 8)
    if "tensorflow" in framework_of(value) and hasattr(value, "dtype"):
        return float((value.shape.num_elements() or 0) * value.dtype.size)
    return float(getattr(value, "nbytes", 0))
