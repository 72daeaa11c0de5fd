"""Predicts published training runs from their anchor runs, through the real program."""

import json
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common.tables import Record, Row
from loaders.bench import advisor

from .held_out import FOLDS, data_with_folds, errors_phrase

# The sync constants are fitted to runs of this source, which the series repeats.
FITTED_SOURCES = {"nvdle": "nvidia-dle"}


@dataclass(frozen=True)
class Result:
    row: Row
    low: float  # each as a ratio to the published rate
    mid: float
    high: float
    linear: float
    bottleneck: str

    @property
    def is_synthetic(self) -> bool:
        return self.row["loader"] == "synthetic"

    @property
    def was_fitted_to(self) -> bool:
        """No other series has the twins that the cost of GPU decoding is fitted to."""
        return self.row["source"] == "dlperf" and self.row["placement"] == "gpu-decode"


def flags(row: Row, columns: str) -> list[str]:
    return [f"--{key.replace('_', '-')}={row[key]}" for key in columns.split() if row[key]]


def job_flags(row: Row) -> list[str]:
    data = [] if row["loader"] == "synthetic" else ["--dataset=imagenet-1k"]
    return flags(row, "model precision batch_size loader") + data


def machine_flags(row: Row) -> list[str]:
    each = [] if row["instance"] else [f"--gpus={int(row['gpus']) // int(row['nodes'])}"]
    host = "instance gpu nodes vcpus workers cpu ram_gib network_gbps"
    return flags(row, f"{host} storage data_format placement") + each


def with_own_images(profile: Any, row: Row) -> Any:
    """One series trains on smaller photos. Their pixels are not given, so they shrink alike."""
    if row["sample_bytes"]:
        dataset = profile["dataset"]
        ratio = float(row["sample_bytes"]) * dataset["samples"] / dataset["bytes"]
        dataset.update(bytes=dataset["bytes"] * ratio, mean_pixels=dataset["mean_pixels"] * ratio)
    return profile


def held_out_data(series: str, overlap: Record, folder: Path) -> dict[str, str]:
    fitted = {"sync": f"source {FITTED_SOURCES[series]}"} if series in FITTED_SOURCES else {}
    return data_with_folds(fitted, folder, overlap)


def predict_from(anchor: Row, rows: list[Row], overlap: Record) -> list[Result]:
    with tempfile.TemporaryDirectory() as folder:
        env = held_out_data(anchor["source"], overlap, Path(folder))
        profile = Path(folder) / "job.json"
        described = advisor("profile", *job_flags(anchor), "--no-gpu-probe")
        profile.write_text(json.dumps(with_own_images(described, anchor)))
        run = ("--profile", profile, *machine_flags(anchor), "--observed", anchor["samples_per_s"])
        try:
            calibrated = advisor("calibrate", *run, "--stage", "gpu", env=env)
        except RuntimeError:  # the anchor beat another stage's predicted limit too
            calibrated = advisor("calibrate", *run, env=env)
        profile.write_text(json.dumps(calibrated))
        results = []
        for row in rows:
            # Only what differs, since a flag that is given again drops its correction.
            job = [flag for flag in job_flags(row) if flag not in job_flags(anchor)]
            asked = ("--profile", profile, *job, *machine_flags(row), "--format=json")
            answer = advisor("predict", *asked, env=env, codes=(0, 3))
            rate, published = answer["samples_per_s"], float(row["samples_per_s"])
            linear = float(anchor["samples_per_s"]) * int(row["gpus"]) / int(anchor["gpus"])
            low, mid, high = (rate[end] / published for end in ("low", "mid", "high"))
            results.append(Result(row, low, mid, high, linear / published, answer["bottleneck"]))
        return results


def predict_all(table: list[Row], overlap_of: Callable[[str], Record]) -> list[Result]:
    """`overlap_of` gives the constants of overlap.json to replace, for a series."""
    runs = {row["id"]: row for row in table if row["kind"] == "run"}

    def from_anchor(name: str) -> list[Result]:
        rows = [row for row in runs.values() if row["anchor"] == name]
        return predict_from(runs[name], rows, overlap_of(runs[name]["source"]))

    anchors = sorted({row["anchor"] for row in runs.values()} - {""})
    with ThreadPoolExecutor(2) as pool:
        return [result for results in pool.map(from_anchor, anchors) for result in results]


def score(table: list[Row]) -> list[list[str]]:
    """Its rows of docs/how-it-works/accuracy.md."""
    without = json.loads((FOLDS / "tie_loss.json").read_text())["without"]
    results = predict_all(table, without.__getitem__)
    cases: dict[str, Callable[[Result], bool]] = {
        "All with an anchor": lambda _: True,
        "Limited by input": lambda r: r.row["input_bound"] == "yes",
        "Real input, not limited by it": lambda r: (
            not r.is_synthetic and r.row["input_bound"] != "yes"
        ),
        "Synthetic input": lambda r: r.is_synthetic,
        "Several nodes": lambda r: r.row["nodes"] != "1",
        "Not held out: dlperf with DALI": lambda r: r.was_fitted_to,
        "All but dlperf with DALI": lambda r: not r.was_fitted_to,
    }
    rows = []
    for name, belongs in cases.items():
        chosen = list(filter(belongs, results))
        inside = sum(r.low <= 1 <= r.high for r in chosen) / len(chosen)
        ours, linear = [r.mid for r in chosen], [r.linear for r in chosen]
        rows.append(
            [name, str(len(chosen)), errors_phrase(ours), errors_phrase(linear), f"{inside:.0%}"]
        )
    return rows
