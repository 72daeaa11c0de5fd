"""Predicts published training runs from their anchor runs, through the real program, and prints
the errors beside those of linear scaling. Refits the rate lost at a tie between CPUs and GPUs.

Run tools/refit first. Needs Pillow, and takes three minutes.
"""

import argparse
import csv
import json
import math
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median, quantiles

from validation.published import job_flags, machine_flags, with_own_images
from benchmarks.ratios import print_row
from common.tables import Row, read_table
from common.jsonfile import write_json
from loaders.bench import ROOT, advisor

DESCRIPTIONS = ROOT / "build/measured-models"  # written by tools/refit
# The sync constants are fitted to runs of this source, which the series repeats.
FITTED_SOURCES = {"nvdle": "nvidia-dle"}
# From 0.2 on, a faster CPU could lower the rate; and the fit would soak up errors of sync as well.
TIE_LOSSES = (0.0, 0.03, 0.06, 0.09, 0.12, 0.15)


@dataclass(frozen=True)
class Result:
    row: Row
    low: float  # each as a ratio to the published rate
    mid: float
    high: float
    linear: float
    bottleneck: str

    @property
    def series(self) -> str:
        return self.row["id"].partition("-")[0]

    @property
    def is_synthetic(self) -> bool:
        return self.row["loader"] == "synthetic"

    @property
    def was_fitted_to(self) -> bool:
        """No other series has the twins that the cost of GPU decoding is fitted to."""
        return self.series == "dlperf" and self.row["placement"] == "hybrid"


def copy_data(data: Path) -> Path:
    shutil.copytree(ROOT / "profiles", data / "profiles")
    (data / "catalogs").symlink_to(ROOT / "catalogs")
    return data


def data_without(source: str, measurements: Path, work: Path) -> Path:
    """A copy of the shipped data, with the sync constants refitted without one source."""
    data = copy_data(work / source)
    shutil.copytree(measurements, data / "measurements")
    table = data / "measurements/gpu_throughput.csv"
    rows = [row for row in read_table(table) if row["source"] != source]
    table.unlink()
    with table.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    folders = [table.parent, DESCRIPTIONS, data / "profiles/calibration"]
    command = [ROOT / "build/advisor-fit", *folders, "sync.json"]
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return data


def predict(row: Row, anchor: Row, env: dict[str, str], work: Path) -> Result:
    profile = work / "job.json"
    profile.write_text(json.dumps(with_own_images(advisor("profile", *job_flags(anchor)), anchor)))
    observed = ("--profile", profile, *machine_flags(anchor), "--observed", anchor["samples_per_s"])
    try:
        calibrated = advisor("calibrate", *observed, "--stage", "gpu", env=env)
    except RuntimeError:  # the anchor beat another stage's predicted limit too
        calibrated = advisor("calibrate", *observed, env=env)
    profile.write_text(json.dumps(calibrated))
    flags = ("--profile", profile, *job_flags(row, like=anchor), *machine_flags(row))
    candidate = advisor("predict", *flags, "--format", "json", env=env, codes=(0, 3))
    real = float(row["samples_per_s"])
    gpus, anchor_gpus = (int(r["gpus_per_node"]) * int(r["nodes"]) for r in (row, anchor))
    linear = float(anchor["samples_per_s"]) * gpus / anchor_gpus
    low, mid, high = (candidate["samples_per_s"][end] / real for end in ("low", "mid", "high"))
    return Result(row, low, mid, high, linear / real, candidate["bottleneck"])


def predict_all(
    runs: dict[str, Row], tie_loss: float, shipped: Path, held_out: dict[str, Path]
) -> list[Result]:
    results = []
    for name, row in runs.items():
        if row["anchor_id"]:
            data = held_out.get(name.partition("-")[0], shipped)
            write_json(data / "profiles/calibration/overlap.json", {"tie_loss": tie_loss})
            env = {"ADVISOR_DATA_DIR": str(data)}
            results.append(predict(row, runs[row["anchor_id"]], env, data))
    return results


def best_loss(by_loss: dict[float, list[Result]], without: str = "") -> float:
    def error(loss: float) -> float:
        return sum(abs(math.log(r.mid)) for r in by_loss[loss] if r.series != without)

    return min(by_loss, key=error)


def errors_phrase(ratios: list[float]) -> str:
    errors = [abs(ratio - 1) for ratio in ratios]
    p90 = quantiles(errors, n=10, method="inclusive")[-1] if len(errors) > 1 else errors[0]
    return f"{median(errors):.1%} / {p90:.1%}"


def print_summary(results: list[Result]) -> None:
    cases: dict[str, Callable[[Result], bool]] = {
        "All with an anchor": lambda _: True,
        "Marked input-bound": lambda r: r.row["input_bound"] == "yes",
        "Real input, not marked so": lambda r: not r.is_synthetic and r.row["input_bound"] != "yes",
        "Synthetic input": lambda r: r.is_synthetic,
        "Several nodes": lambda r: r.row["nodes"] != "1",
        "In the fit, with no stand-in: dlperf with DALI": lambda r: r.was_fitted_to,
        "All but those": lambda r: not r.was_fitted_to,
    }
    print_row("Rows", "Count", "Error: median / p90", "Linear scaling", "Inside the range")
    print_row(*["---"] * 5)
    for name, belongs in cases.items():
        chosen = list(filter(belongs, results))
        inside = sum(r.low <= 1 <= r.high for r in chosen) / len(chosen)
        ours, linear = [r.mid for r in chosen], [r.linear for r in chosen]
        print_row(
            name, str(len(chosen)), errors_phrase(ours), errors_phrase(linear), f"{inside:.0%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="folder with measurements/")
    parser.add_argument("--rows", action="store_true", help="print every run too")
    args = parser.parse_args()
    if not any(DESCRIPTIONS.glob("*.json")):
        parser.error(f"{DESCRIPTIONS} holds no models yet. Run tools/refit {args.reference} first")
    measurements = args.reference / "measurements"
    runs = {row["id"]: row for row in read_table(measurements / "end_to_end.csv")}
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        shipped = copy_data(work / "shipped")
        held_out = {name: data_without(s, measurements, work) for name, s in FITTED_SOURCES.items()}
        by_loss = {loss: predict_all(runs, loss, shipped, held_out) for loss in TIE_LOSSES}
    results = []
    for series in dict.fromkeys(r.series for r in by_loss[0]):
        loss = best_loss(by_loss, without=series)
        print(f"{series}: a tie loses {loss:.0%}, as fitted to the other series")
        results += [r for r in by_loss[loss] if r.series == series]
    fitted = {"source": "fitted by tools/validate.py", "tie_loss": best_loss(by_loss)}
    write_json(ROOT / "profiles/calibration/overlap.json", fitted)
    print(f"All series: {fitted['tie_loss']:.0%}\n")
    for r in results if args.rows else []:
        errors = (f"{r.mid - 1:+.1%}", f"{r.linear - 1:+.1%}")
        print_row(r.row["id"], r.row["samples_per_s"], *errors, r.bottleneck, r.row["input_bound"])
    print_summary(results)


if __name__ == "__main__":
    main()
