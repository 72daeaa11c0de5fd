"""Makes one table of the published runs, for the fit and for the replay.

Each row is a measurement with its circumstances. What a source says only in its notes, or only in
its code, is model-labelled here and nowhere else.
"""

import argparse
import csv
import json
import lzma
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from common.tables import Record, Row, read_table

from .job_setups import job_rates, whole_jobs
from .language_setups import language_runs
from .own_runs import MEASURED, own_runs
from .peaks import job_peaks, peaks
from .step_setups import training
from .whole_run_setups import whole_run

DESCRIPTIONS = Path(__file__).with_name("models.jsonl.xz")  # written by describe.models
SHIPPED = Path(__file__).parents[2] / "profiles/models"
ONLY_SHIPPED = ("gpt2",)  # measured as it ships, and not among those descriptions
RECIPE = "batch_size global_batch precision layout optimizer recompute sharding lora half_weights"
COLUMNS = (
    "kind id source code_base family software_version "  # what it is, and what is held out with it
    f"model input_size {RECIPE} attention software fp32_products "
    "gpu gpus nodes cloud instance vcpus cpu ram_gib network_gbps workers "
    "loader storage data_format placement sample_bytes "
    "samples_per_s peak_gib tensors_only out_of_memory bytes seconds "  # what was seen
    "scored scales anchor input_bound "
    "lora_targets train_embeddings quantize compile fused_loss offload tp pp cp ep virtual_stages "
    "fp32_gradients series gpu_memory_gib gpu_memory_gb_s watts "
    "tokens_per_gpu_s mfu allocated_gib reserved_gib device_gib labelled "
    "flags phases hours match stack_kind"  # of a whole job
).split()

ON_EC2 = ("aws-devos50", "pollux")
# A batch of 12 with no optimizer is mostly host overhead. It informs the fit, and is not scored.
UNSCORED = ("ryujaehun", "arcca")


def rates(rows: list[Row]) -> Iterator[Record]:
    """Leaves out runs that their source doubts, and those that measure their loader instead."""
    for row in rows:
        loader_bound = (row["source"], row["model"], row["data"]) == (
            "milabench",
            "resnet50",
            "real",
        )
        if loader_bound or "SUSPECT" in row["notes"] or not row["batch_per_gpu"]:
            continue
        nodes = re.match(r"nodes=(\d+)", row["notes"])
        yield {
            "kind": "rate",
            **training(row),
            "nodes": nodes[1] if nodes else 1,
            "cloud": "aws" if row["source"] in ON_EC2 else "",
            "instance": "g4dn.12xlarge" if row["source"] == "pollux" else "",
            "samples_per_s": row["samples_per_s"],
            "scored": row["source"] not in UNSCORED,
            "scales": row["source"] != "tf-benchmarks" and "DataParallel" not in row["notes"],
        }


def exchanges(rows: list[Row]) -> Iterator[Record]:
    for row in rows:
        size, gpus = float(row["bytes"]), int(row["gpus"])
        if size < 2**20:  # gradients are megabytes
            continue
        yield {
            "kind": "exchange",
            **{key: row[key] for key in ("source", "gpus", "nodes", "bytes")},
            "gpu": row["gpu_id"],
            "instance": row["platform"].partition(" ")[2],
            "seconds": size * 2 * (gpus - 1) / gpus / (float(row["busbw_gbs"]) * 1e9),
        }


def unpack_descriptions(folder: Path, sizes: list[Row]) -> set[str]:
    """Leaves out those whose definition is no longer the model that was measured."""
    millions = {f"{row['model']}@{row['input_size']}": float(row["params_m"]) for row in sizes}
    folder.mkdir(parents=True, exist_ok=True)
    names = set()
    with lzma.open(DESCRIPTIONS, "rt", encoding="utf-8") as lines:
        for line in lines:
            model = json.loads(line)
            name = f"{model['name']}@{model['input_size']}"
            if name not in millions or abs(model["parameters"] / 1e6 / millions[name] - 1) < 0.01:
                (folder / f"{name}.json").write_text(line, encoding="utf-8")
                names.add(name)
    for stem in ONLY_SHIPPED:
        text = (SHIPPED / f"{stem}.json").read_text(encoding="utf-8")
        name = f"{stem}@{json.loads(text)['input_size']}"
        (folder / f"{name}.json").write_text(text, encoding="utf-8")
        names.add(name)
    return names


def cell(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


def write_table(measurements: Path, folder: Path, measured: Path = MEASURED) -> Path:
    """Writes observations.csv, and its models under models/ and configs/."""

    def read(name: str) -> list[Row]:
        return read_table(measurements / f"{name}.csv")

    described = unpack_descriptions(folder / "models", read("model_stats"))
    timed = read("gpu_throughput")
    steps = [*rates(timed), *job_rates(read("jobs/gpu_rates")), *peaks(read("gpu_memory"), timed)]
    steps += job_peaks(read("jobs/gpu_rates"))
    records = [row for row in steps if f"{row['model']}@{row['input_size']}" in described]
    records += [*exchanges(read("allreduce")), *map(whole_run, read("end_to_end"))]
    records += language_runs(read("llm/llm_runs"))
    shutil.copytree(measurements / "llm/configs", folder / "configs", dirs_exist_ok=True)
    records += whole_jobs(read("jobs/whole_jobs"))
    records += own_runs(measured, folder / "configs")
    path = folder / "observations.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        table.writeheader()
        table.writerows({key: cell(value) for key, value in row.items()} for row in records)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="folder with measurements/")
    parser.add_argument("output", type=Path, help="folder for the table and its models")
    args = parser.parse_args()
    write_table(args.reference / "measurements", args.output)


if __name__ == "__main__":
    main()
