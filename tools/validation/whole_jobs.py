"""Predicts the hours of published jobs with no measurement, through the real program."""

import json
import shlex
import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median, quantiles

from common.jsonfile import write_json
from common.tables import Row
from loaders.bench import ROOT, advisor

FOLDS = Path(__file__).with_name("folds")  # written by tools/refit


@dataclass(frozen=True)
class Result:
    row: Row
    low: float  # each as a ratio to the published hours
    mid: float
    high: float


def without_fold(part: str, fold: str, calibration: Path) -> None:
    """Swaps in the constants of that fold, if there is one. A GPU that it lacks becomes unseen."""
    folds = json.loads((FOLDS / f"{part}.json").read_text())
    if fold not in folds["folds"]:
        return
    pairs = zip(folds["constants"].split(), folds["folds"][fold].split(), strict=True)
    constants = {name: float(value) for name, value in pairs if value != "-"}
    fitted = json.loads((calibration / f"{part}.json").read_text())
    for key, pattern in (
        ("measured_in_fp32", "gpu.{}.fp32"),
        ("measured_in_mixed", "gpu.{}.mixed"),
        ("architectures", "architecture.{}.memory"),
    ):
        if key in fitted:
            fitted[key] = [each for each in fitted[key] if pattern.format(each) in constants]
    write_json(calibration / f"{part}.json", {**fitted, "constants": constants})


def data_without(source: str, folder: Path) -> dict[str, str]:
    """The environment of a copy of the shipped data, with constants that did not see the source."""
    shutil.copytree(ROOT / "profiles", folder / "profiles")
    (folder / "catalogs").symlink_to(ROOT / "catalogs")
    without_fold("gpu", f"code {source}", folder / "profiles/calibration")
    without_fold("sync", f"code {source}", folder / "profiles/calibration")
    return {"ADVISOR_DATA_DIR": str(folder)}


def predict(row: Row, jobs: Path, env: dict[str, str]) -> Result:
    flags = [jobs / f if f.startswith("configs/") else f for f in shlex.split(row["flags"])]
    answer = advisor("predict", *flags, "--format=json", env=env, codes=(0, 3))
    phases, hours = answer["hours_by_phase"], answer["hours"]
    scored = phases if row["phases"] == "all" else row["phases"].split()
    mid = sum(phases[name] for name in scored) / float(row["hours"])
    if row["phases"] == "all":
        return Result(row, *(mid * hours[key] / hours["mid"] for key in ("low", "mid", "high")))
    rate = answer["samples_per_s"]  # start-up, which has a wide range of its own, is not scored
    return Result(row, *(mid * rate["mid"] / rate[key] for key in ("high", "mid", "low")))


def predict_all(table: list[Row], measurements: Path) -> list[Result]:
    jobs = [row for row in table if row["kind"] == "job"]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
        sources = {row["source"] for row in jobs}
        envs = {source: data_without(source, Path(folder) / source) for source in sources}
        return list(pool.map(lambda r: predict(r, measurements / "jobs", envs[r["source"]]), jobs))


def errors_row(name: str, results: list[Result]) -> list[str]:
    errors = [abs(result.mid - 1) for result in results]
    p90 = quantiles(errors, n=10, method="inclusive")[-1]
    bias = median(result.mid for result in results) - 1
    return [name, str(len(results)), f"{median(errors):.1%} / {p90:.1%}", f"{bias:+.1%}"]


def score(table: list[Row], measurements: Path) -> list[list[str]]:
    """Its rows of docs/accuracy.md."""
    results = predict_all(table, measurements)
    close = [result for result in results if result.row["match"] != "loose"]
    cases: dict[str, Callable[[Row], bool]] = {
        "Whole jobs with no measurement, source held out": lambda _: True,
        "Those of ordinary code": lambda row: row["stack_kind"] == "ordinary",
        "Those of tuned code": lambda row: row["stack_kind"] == "tuned",
        "Those that are compiled": lambda row: row["compile"] == "true",
        "Those that are not NVIDIA's examples": lambda row: row["source"] != "nvidia-dle",
    }
    rows = [errors_row(name, [r for r in close if has(r.row)]) for name, has in cases.items()]
    inside = sum(result.low <= 1 <= result.high for result in close) / len(close)
    loose = [result for result in results if result.row["match"] == "loose"]
    return [
        *rows,
        ["Whole jobs inside the range", str(len(close)), f"{inside:.0%} of them", ""],
        errors_row("Whole jobs that rest on a guess of ours", loose),
    ]
