#!/usr/bin/env python3
"""Regenerates profiles/models from the torchvision and timm definitions.

With --measured, describes the models of a throughput table instead, for `advisor-fit`.
Needs torch, torchvision and timm, and transformers for --measured.
"""

import argparse
import contextlib
import csv
import sys
import warnings
from datetime import date
from importlib.metadata import version
from pathlib import Path

from jsonfile import write_json
from models.describe import operator_rows
from models.zoo import SHIPPED, library_of, trace_named

# The other sources ran attention as separate matmul and softmax kernels: they predate the fused
# one, or (milabench) their memory use shows the score matrices.
FUSED_SOURCES = ("aws-devos50", "llm-foundry")


def smallest_size(name: str) -> int:
    """The first of some usual image sides at which the model runs."""
    for size in (16, 32, 64, 75, 96, 128):
        with contextlib.suppress(RuntimeError, AssertionError, ValueError):
            trace_named(name, size)
            return size
    return SHIPPED[name].input_size


def describe_shipped(folder: Path) -> None:
    for name, recipe in SHIPPED.items():
        parameters, ops = trace_named(name, recipe.input_size)
        _, doubled = trace_named(name, 2 * recipe.input_size)
        library = library_of(name)
        description = {
            "name": name,
            "source": f"{library} {version(library)}, traced on torch {version('torch')}",
            "as_of": date.today().isoformat(),
            "input_size": recipe.input_size,
            "min_input_size": smallest_size(name),
            "parameters": parameters,
            "optimizer": recipe.optimizer,
            "batch_per_gpu": recipe.batch_per_gpu,
            "max_global_batch": recipe.max_global_batch,
            "operators": operator_rows(ops, doubled),
        }
        write_json(folder / f"{name}.json", description)


def describe_measured(table: Path, folder: Path) -> None:
    with table.open(newline="", encoding="utf-8") as file:
        wanted = {(r["source"], r["model"], int(r["input_size"])) for r in csv.DictReader(file)}
    for source, name, size in sorted(wanted):
        path = folder / source / f"{name}@{size}.json"
        if path.exists():
            continue
        try:
            parameters, ops = trace_named(name, size, source in FUSED_SOURCES)
        except Exception as error:  # renamed or removed since it was measured
            print(f"left out {name}: {str(error)[:80]}", file=sys.stderr)
            continue
        description = {
            "name": name,
            "input_size": size,
            "parameters": parameters,
            "optimizer": "adam" if library_of(name) == "transformers" else "sgd",
            "batch_per_gpu": 1,
            "max_global_batch": 1,
            "operators": operator_rows(ops),
        }
        write_json(path, description)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="folder for the descriptions")
    parser.add_argument("--measured", type=Path, metavar="gpu_throughput.csv")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    if args.measured:
        describe_measured(args.measured, args.output)
    else:
        describe_shipped(args.output)


if __name__ == "__main__":
    main()
