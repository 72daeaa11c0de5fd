"""Prints the description of a PyTorch model, traced on the meta device: no weights, no GPU.

usage: trace_model.py (FILE FUNC | timm NAME | transformers CONFIG) INPUT_SIZE
An input size of 0 asks for the model's own.
"""

from __future__ import annotations

import contextlib
import inspect
import json
import os
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO

from advisor_helper.user_code import UsageError, load_function, run_reporting


def _require(module: str) -> Any:
    try:
        return __import__(module)
    except ModuleNotFoundError as error:
        raise UsageError(
            f"{sys.executable} has no {error.name}. Install it, or name an interpreter that has it "
            "with --python."
        ) from error


def _from_timm(name: str, size: int) -> tuple[Callable[[int], Any], int]:
    timm = _require("timm")
    from advisor_helper.timm_models import build_timm, own_size

    if not timm.is_model(name):
        like = timm.list_models(f"*{name[:6]}*")[:6]
        hint = f"Did you mean {', '.join(like)}?" if like else "timm.list_models() names them."
        raise UsageError(f"timm {timm.__version__} has no model '{name}'. {hint}")
    return lambda side: build_timm(name, side), size or own_size(name)


def _from_file(file: str, name: str, size: int) -> tuple[Callable[[int], Any], int]:
    function = load_function(Path(file), name)
    parameter = inspect.signature(function).parameters.get("input_size")
    if parameter is None:
        return lambda _size: function(), size
    if not size and not isinstance(parameter.default, int):
        raise UsageError(f"{name} takes an input_size and has no default. Give --input-size N.")
    return lambda side: function(input_size=side), size or parameter.default


def _from_config(path: str, size: int) -> dict[str, Any]:
    os.environ["HF_HUB_OFFLINE"] = "1"  # some models would fetch a backbone or a kernel
    _require("transformers")
    from advisor_helper.hf_tracing import describe_config

    return describe_config(json.loads(Path(path).read_text(encoding="utf-8")), size)


def run(report: TextIO) -> None:
    source, name, size_text = sys.argv[1:]
    torch = _require("torch")
    if not hasattr(torch.library, "custom_op") or sys.version_info < (3, 10):
        raise UsageError("tracing needs Python 3.10 and PyTorch 2.4, or later. Give FILE.onnx.")
    from advisor_helper.describe import describe
    from advisor_helper.tracing import trace

    warnings.simplefilter("ignore")
    wanted = int(size_text)
    if source == "transformers":
        print(json.dumps(_from_config(name, wanted), indent=0), file=report)
        return
    build, size = _from_timm(name, wanted) if source == "timm" else _from_file(source, name, wanted)
    traced = trace(build, size)
    if size and traced.input_size != size and traced.input != "other":
        raise UsageError(
            f"{name} returns inputs of size {traced.input_size}, not {size}. Give it an input_size "
            "parameter, or leave out --input-size."
        )
    size = size or traced.input_size
    doubled = None
    with contextlib.suppress(Exception):  # many models take one size only
        doubled = trace(build, 2 * size)
    if doubled and doubled.operators == traced.operators:
        doubled = None
    description = describe(traced, size, doubled)
    json.dump({"source": f"traced on torch {torch.__version__}", **description}, report, indent=0)
    print(file=report)


if __name__ == "__main__":
    run_reporting(run)
