"""Predicts the hours of published jobs with no measurement, through the real program."""

import shlex
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from common.tables import Row
from loaders.bench import advisor

from .held_out import data_with_folds, errors_row, share_row


@dataclass(frozen=True)
class Result:
    row: Row
    low: float  # each as a ratio to the published hours
    mid: float
    high: float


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
        envs = {
            source: data_with_folds(
                dict.fromkeys(("gpu", "sync"), f"code {source}"), Path(folder) / source
            )
            for source in sources
        }
        return list(pool.map(lambda r: predict(r, measurements / "jobs", envs[r["source"]]), jobs))


def score(table: list[Row], measurements: Path) -> list[list[str]]:
    """Its rows of docs/how-it-works/accuracy.md."""
    results = predict_all(table, measurements)
    close = [result for result in results if result.row["match"] != "loose"]
    cases: dict[str, Callable[[Row], bool]] = {
        "Whole jobs with no measurement, source held out": lambda _: True,
        "Jobs with ordinary code": lambda row: row["stack_kind"] == "ordinary",
        "Jobs with tuned code": lambda row: row["stack_kind"] == "tuned",
        "Compiled jobs": lambda row: row["compile"] == "true",
        "Jobs other than NVIDIA's examples": lambda row: row["source"] != "nvidia-dle",
    }
    rows = [errors_row(name, [r.mid for r in close if has(r.row)]) for name, has in cases.items()]
    loose = [result.mid for result in results if result.row["match"] == "loose"]
    return [
        *rows,
        share_row("Whole jobs inside the range", [r.low <= 1 <= r.high for r in close]),
        errors_row("Jobs whose set-up we had to guess", loose),
    ]
