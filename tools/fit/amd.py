"""Fits how much slower AMD's GPUs are than the roofline says, which was fitted to NVIDIA's alone.

The few published runs are all used, so the range is from each model's distance to the others.
"""

import argparse
import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median

from common.jsonfile import write_json
from common.tables import Record, Row, read_table
from loaders.bench import ROOT, advisor
from validation.language_setups import recipe

FILE = ROOT / "profiles/calibration/amd.json"
NEUTRAL = {"slowdown": 1, "spread": {"below": 0, "above": 0}}
UNDESCRIBED = ("stable-diffusion-2", "whisper-tiny encoder", "v-jepa")


def slowdown(real_per_s: float, *flags: str) -> float:
    """Its logarithm."""
    answer = advisor("predict", *flags, "--loader=synthetic", "--format=json", codes=(0, 3))
    return math.log(answer["samples_per_s"]["mid"] / real_per_s)


def one_gpu_runs(rows: list[Row]) -> Iterator[tuple[str, float]]:
    for row in rows:
        if row["gpu"] == "MI325" and row["model"] not in UNDESCRIBED:
            flags = [f"--{key}={row[key]}" for key in ("model", "precision", "layout") if row[key]]
            flags += ["--gpu=mi325x", f"--batch-size={row['batch_per_gpu']}"]
            yield row["model"], slowdown(float(row["samples_per_s"]), *flags)


def sharded_runs(folder: Path) -> Iterator[tuple[str, float]]:
    for row in read_table(folder / "llm_runs.csv"):
        if row["gpu"] == "mi300x":
            settings = recipe(row)
            keys = ("batch_size", "precision", "recompute", "sharding")
            flags = [f"--{key.replace('_', '-')}={settings[key]}" for key in keys]
            flags += [f"--model={folder / 'configs' / row['config']}", "--compile"]
            flags += ["--gpu=mi300x", f"--gpus={row['gpus']}", f"--input-size={row['seq_len']}"]
            per_s = float(row["tokens_per_s_per_gpu"]) * int(row["gpus"]) / int(row["seq_len"])
            yield f"{row['model']} in {row['precision']}", slowdown(per_s, *flags)


def fitted(by_model: dict[str, float]) -> Record:
    """Each end of the range reaches the model that the others predict worst."""
    misses = [
        own - fmean(other for name, other in by_model.items() if name != model)
        for model, own in by_model.items()
    ]
    return {
        "slowdown": round(math.exp(fmean(by_model.values())), 3),
        "spread": {"below": round(max(misses), 3), "above": round(-min(misses), 3)},
        "by_model": {model: round(math.exp(own), 2) for model, own in by_model.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="a folder that holds measurements/")
    folder = parser.parse_args().reference / "measurements"
    earlier = FILE.read_bytes()
    write_json(FILE, {"images": NEUTRAL, "language": NEUTRAL})
    runs: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    try:
        for model, figure in one_gpu_runs(read_table(folder / "jobs/gpu_rates.csv")):
            runs["images"][model].append(figure)
        for model, figure in sharded_runs(folder / "llm"):
            runs["language"][model].append(figure)
    finally:
        FILE.write_bytes(earlier)
    parts = {
        kind: fitted({model: median(figures) for model, figures in models.items()})
        for kind, models in runs.items()
    }
    for side, width in parts["images"]["spread"].items():  # one language model shows too little
        parts["language"]["spread"][side] = max(parts["language"]["spread"][side], width)
    write_json(FILE, {"source": "fitted by tools/refit to milabench's and torchao's runs", **parts})


if __name__ == "__main__":
    main()
