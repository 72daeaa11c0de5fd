"""Regenerates profiles/models from the definitions in torchvision, timm and transformers.

With --measured, describes the models of published measurements instead, for
tools/validation/models.jsonl.xz. Run it with PYTHON set to that of `tools/python-env torch`.
"""

import argparse
import contextlib
import csv
import json
import lzma
import multiprocessing
import sys
import warnings
from datetime import date
from importlib.metadata import version
from pathlib import Path

from advisor_helper.describe import describe
from common.jsonfile import write_json
from describe.language import with_own_loss
from describe.zoo import SHIPPED, library_of, trace_named

# Those that only jobs/gpu_rates.csv has.
OF_JOBS = (("regnety_1280", 224), ("whisper_tiny_encoder", 3000))


def smallest_size(name: str) -> int:
    """The first of some usual image sides at which the model runs."""
    if library_of(name) == "transformers":
        return 1
    for size in (16, 32, 64, 75, 96, 128):
        with contextlib.suppress(RuntimeError, AssertionError, ValueError):
            trace_named(name, size)
            return size
    return SHIPPED[name].input_size


def describe_shipped(folder: Path, name: str) -> None:
    recipe, library = SHIPPED[name], library_of(name)
    size = recipe.input_size
    traced = with_own_loss(
        name, describe(trace_named(name, size), size, trace_named(name, 2 * size))
    )
    if library == "transformers" and not name.startswith("mpt"):
        traced["position_parameters"] = 0  # their table has one length, whatever is fed to it
    description = {
        "name": name,
        "source": f"{library} {version(library)}, traced on torch {version('torch')}",
        "as_of": date.today().isoformat(),
        "min_input_size": smallest_size(name),
        "optimizer": recipe.optimizer,
        "batch_per_gpu": recipe.batch_per_gpu,
        "max_global_batch": recipe.max_global_batch,
    }
    write_json(folder / f"{name}.json", {**description, **traced})


def describe_measured(name: str, size: int) -> str:
    """One line of JSON; or nothing, if it was renamed or removed since it was measured."""
    try:
        traced = with_own_loss(name, describe(trace_named(name, size), size))
    except Exception as error:
        print(f"left out {name}: {str(error)[:80]}", file=sys.stderr)
        return ""
    return json.dumps({"schema_version": 1, "name": name, **traced}, separators=(",", ":")) + "\n"


def measured_models(measurements: Path) -> list[tuple[str, int]]:
    wanted = set(OF_JOBS)
    for table in ("gpu_throughput.csv", "gpu_memory.csv"):
        with (measurements / table).open(newline="", encoding="utf-8") as file:
            wanted |= {(row["model"], int(row["input_size"])) for row in csv.DictReader(file)}
    return sorted(wanted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "output", type=Path, help="folder for the descriptions; with --measured, a file"
    )
    parser.add_argument("--measured", type=Path, metavar="MEASUREMENTS", help="a folder of tables")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    with multiprocessing.Pool() as pool:
        if args.measured:
            lines = pool.starmap(describe_measured, measured_models(args.measured), chunksize=4)
            args.output.write_bytes(lzma.compress("".join(lines).encode()))
        else:
            pool.starmap(describe_shipped, [(args.output, name) for name in SHIPPED], chunksize=1)


if __name__ == "__main__":
    main()
