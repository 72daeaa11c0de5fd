"""Scores the language runs, each predicted with constants that were fitted without its source."""

import csv
import subprocess
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from itertools import accumulate
from pathlib import Path

from common.tables import Row
from loaders.bench import ROOT

from .held_out import FOLDS

Cells = list[str]
Scored = list[tuple[str, float]]  # each value with its source

PEAKS = ("allocated_gib", "reserved_gib", "device_gib")
BASELINE_SHARE_OF_PEAK = 0.4
NEAR_BEST = 0.9


def predicted(table: list[Row], folder: Path) -> list[Row]:
    """The language runs, each with our figures under keys that start with `our_`."""
    command = [str(ROOT / "build/advisor-fit"), "runs", str(folder), str(FOLDS)]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    ours = {row["id"]: row for row in csv.DictReader(lines.splitlines())}
    return [{**row, **ours[row["id"]]} for row in table if row["kind"] == "language"]


def with_weights(scored: Scored) -> list[tuple[float, float]]:
    """In order of value. Each source weighs the same, and together they weigh one."""
    counts = Counter(source for source, _ in scored)
    return sorted((value, 1 / counts[source] / len(counts)) for source, value in scored)


def quantile(scored: Scored, share: float) -> float:
    values, weights = zip(*with_weights(scored), strict=True)
    reached = [below >= share - 1e-9 for below in accumulate(weights)]
    return float(values[reached.index(True)])


def mean(scored: Scored) -> float:
    return sum(value * weight for value, weight in with_weights(scored))


def errors_phrase(ratios: Scored) -> str:
    errors = [(source, abs(ratio - 1)) for source, ratio in ratios]
    return f"{quantile(errors, 0.5):.1%} / {quantile(errors, 0.9):.1%}"


def error_row(name: str, ratios: Scored) -> Cells:
    return [name, str(len(ratios)), errors_phrase(ratios), f"{quantile(ratios, 0.5) - 1:+.1%}"]


def share_row(name: str, verdicts: Scored) -> Cells:
    return [name, str(len(verdicts)), f"{mean(verdicts):.0%} of them", ""]


def each(rows: Iterable[Row], value: Callable[[Row], float]) -> Scored:
    return [(row["source"], value(row)) for row in rows]


def ratios(rows: list[Row], key: str, whose: str = "our") -> Scored:
    return each(
        (row for row in rows if row[key]),
        lambda row: float(row[f"{whose}_{key}"]) / float(row[key]),
    )


def peak_ratios(rows: list[Row], whose: str = "our") -> Scored:
    return [ratio for key in PEAKS for ratio in ratios(rows, key, whose)]


def best_layouts(timed: list[Row]) -> Scored:
    """For each series, whether the layout that we predict to be fastest was nearly the fastest."""
    series = defaultdict(list)
    for row in timed:
        series[row["series"]].append(row)
    layout = ["batch_size", "recompute", "sharding", "tp", "pp", "cp", "ep", "virtual_stages"]
    verdicts: Scored = []
    for rows in series.values():
        if len({tuple(row[key] for key in layout) for row in rows}) > 1:
            ours = max(rows, key=lambda row: float(row["our_tokens_per_gpu_s"]))
            best = max(float(row["tokens_per_gpu_s"]) for row in rows)
            verdicts.append((ours["source"], float(ours["tokens_per_gpu_s"]) >= NEAR_BEST * best))
    return verdicts


def score(rows: list[Row]) -> list[Cells]:
    """Its rows of docs/how-it-works/accuracy.md."""
    rate = "tokens_per_gpu_s"
    timed = [row for row in rows if row[rate]]
    ran = [row for row in rows if row["out_of_memory"] == "false"]
    failed = [row for row in rows if row["out_of_memory"] == "true"]
    layouts = best_layouts(timed)

    def is_inside(row: Row) -> bool:
        return float(row["our_low"]) <= float(row[rate]) <= float(row["our_high"])

    def pooled(scored: Scored) -> Scored:
        return [("", value) for _, value in scored]

    accepted = each(ran, lambda row: row["our_fits"] == "true")
    refused = each(failed, lambda row: row["our_fits"] == "false")
    table = [
        error_row("Tokens a second", ratios(rows, rate)),
        error_row(
            "Tokens a second, by the rule of thumb: 40% of the GPU's peak",
            each(timed, lambda row: BASELINE_SHARE_OF_PEAK / float(row["mfu"])),
        ),
        error_row(
            "Tokens a second, of sound set-ups",
            ratios([row for row in rows if row["scored"] == "true"], rate),
        ),
        share_row("Tokens a second inside the range", each(timed, is_inside)),
        error_row("Peak memory of language runs", peak_ratios(rows)),
        error_row(
            "Peak memory, where the source says which peak",
            peak_ratios([row for row in rows if row["labelled"] == "true"]),
        ),
        share_row("Runs that ran and are accepted", accepted),
        share_row("Accepted, with equal weight for each run", pooled(accepted)),
        share_row("Runs that ran out of memory and are refused", refused),
        share_row("Refused, with equal weight for each run", pooled(refused)),
        share_row(
            "Failures that are refused or warned of",
            each(failed, lambda row: row["our_nearly_full"] == "true"),
        ),
        share_row(
            "Accepted runs that ran and are warned of",
            each(
                (row for row in ran if row["our_fits"] == "true"),
                lambda row: row["our_nearly_full"] == "true",
            ),
        ),
        share_row("Series where our layout is within 10% of the best", layouts),
        share_row("Within 10%, with equal weight for each series", pooled(layouts)),
        error_row("Not held out: the shipped language speed", ratios(rows, rate, "shipped")),
        error_row("Not held out: the shipped language memory", peak_ratios(rows, "shipped")),
    ]
    for name, figures in (("Speed", ratios(rows, rate)), ("Memory", peak_ratios(rows))):
        for source in sorted({source for source, _ in figures}):
            table.append(
                error_row(f"{name}: {source}", [each for each in figures if each[0] == source])
            )
    return table
