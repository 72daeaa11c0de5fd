"""Runs a user's loader in their interpreter, and reports each batch in advisor's line protocol.

It is compiled into the program, and needs only the standard library of Python 3.8 or later.
usage: run_loader.py FILE FUNC WORKERS BATCH_SIZE
"""

from __future__ import annotations

import faulthandler
import importlib.machinery
import importlib.util
import math
import os
import signal
import sys
import traceback
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TextIO

BAD_USAGE = 64


class UsageError(Exception):
    """The fault lies in how the loader was named or what it returned."""


class Endless:
    """Repeats a sampler, so that a small dataset does not restart its workers every few batches."""

    def __init__(self, sampler: Any) -> None:
        self.sampler = sampler

    def __iter__(self) -> Iterator[Any]:
        while True:
            yield from self.sampler


def load_function(path: Path, name: str) -> Any:
    # As `python FILE` would have it, so that it finds its neighbours and sees no arguments of ours.
    sys.path.insert(0, str(path.resolve().parent))
    sys.argv = [str(path)]
    # Under its own name, so that workers that are spawned rather than forked can import it.
    module_name = path.stem if path.stem not in sys.modules else f"{path.stem}_loader"
    loader = importlib.machinery.SourceFileLoader(module_name, str(path))
    module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(module_name, loader))
    module.__file__ = str(path.resolve())
    sys.modules[module_name] = module
    loader.exec_module(module)
    if not callable(getattr(module, name, None)):
        own = [k for k, v in vars(module).items() if getattr(v, "__module__", "") == module_name]
        raise UsageError(f"{path} has no function '{name}'. It defines: {', '.join(own) or 'none'}")
    return getattr(module, name)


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
        return list(batch.values())
    if isinstance(batch, (list, tuple)):
        return list(batch)
    return list(batch.data) if type(batch).__name__ == "DataBatch" else None  # MXNet's


def samples_in(batch: Any, batch_size: int) -> int:
    parts = parts_of(batch)
    if parts is None:
        return batch_size if isinstance(batch, (str, bytes)) else length_of(batch) or batch_size
    # A list is either the samples themselves, or fields such as [images, labels].
    few = 4
    if isinstance(batch, (list, tuple)):
        first = parts[0] if parts else None
        if len(parts) > few or isinstance(first, (str, bytes)) or length_of(first) is None:
            return len(parts)
        if len(parts) == batch_size and any(length_of(part) != batch_size for part in parts):
            return len(parts)
    return samples_in(parts[0], batch_size) if parts else 0


def units_in(batch: Any, batch_size: int) -> float:
    own = batch.get("units") if isinstance(batch, Mapping) else getattr(batch, "units", None)
    return float(own) if own is not None else samples_in(batch, batch_size)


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


def run(function: Any, workers: int, batch_size: int, report: TextIO) -> None:
    loader = function(workers, batch_size)
    total = length_of(getattr(loader, "dataset", getattr(loader, "_dataset", None)))
    if total:
        print(f"total {total}", file=report, flush=True)
    while True:
        empty = True
        for batch in batches_of(loader):
            empty = False
            print(f"batch {units_in(batch, batch_size)} {bytes_in(batch)}", file=report, flush=True)
        if empty:
            raise UsageError("the loader yields no batches")
        print("restart", file=report, flush=True)
        if isinstance(loader, Iterator):  # used up
            loader = function(workers, batch_size)


def main() -> None:
    file, name, workers, batch_size = sys.argv[1:]
    report = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever the loader prints must not be taken for a report
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR1)  # so that advisor can ask where it hangs
    sys.dont_write_bytecode = True
    try:
        run(load_function(Path(file), name), int(workers), int(batch_size), report)
    except UsageError as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(BAD_USAGE)
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_next and frames.tb_frame.f_globals is globals():
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        sys.stderr.flush()
        os._exit(1)  # a normal exit would wait for the loader's threads


if __name__ == "__main__":
    main()
