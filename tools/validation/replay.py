"""Scores our code on the published runs, and prints the tables of docs/how-it-works/accuracy.md.

It fits nothing and writes nothing: each run is predicted with constants that tools/refit fitted
without it. It exits 1 if a figure is worse than the one on that page by more than noise.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.ratios import print_row
from common.tables import read_table
from loaders.bench import ROOT

from . import language_runs, loader_scaling, whole_jobs, whole_runs
from .held_out import FOLDS
from .observations import write_table

Cells = list[str]

# In percentage points, and as a share of the figure. A refit from other starting values, or on
# another compiler, moves the figures by about this much.
NOISE_POINTS = 0.3
NOISE_SHARE = 0.02
SHARE_NOISE_POINTS = 2


def rows_in(text: str) -> list[Cells]:
    return [
        [cell.strip() for cell in line.split("|")[1:-1]]
        for line in text.splitlines()
        if line.startswith("|")
    ]


def figures(row: Cells) -> tuple[list[float], list[float]]:
    """Its errors, which must not rise, and its shares, which must not fall."""
    errors = re.fullmatch(r"([\d.]+)% / ([\d.]+)%", row[2])
    shares = [re.fullmatch(r"(\d+)%(?: of them)?", cell) for cell in row[2:3] + row[4:5]]
    return [float(each) for each in errors.groups()] if errors else [], [
        float(s[1]) for s in shares if s
    ]


def faults(rows: list[Cells], page: str) -> Iterator[str]:
    recorded = {row[0]: row for row in rows_in(page)}
    for row in rows:
        if row[0] not in recorded:
            yield f"{row[0]}: the page has no such row"
            continue
        then = recorded[row[0]]
        (errors, shares), (old_errors, old_shares) = figures(row), figures(then)
        rose = any(
            new > old + max(NOISE_POINTS, NOISE_SHARE * old)
            for new, old in zip(errors, old_errors, strict=True)
        )
        fell = any(
            new < old - SHARE_NOISE_POINTS for new, old in zip(shares, old_shares, strict=False)
        )
        if rose or fell or row[1] != then[1]:
            yield f"{row[0]}: {' | '.join(row[1:])}, where the page has {' | '.join(then[1:])}"


def print_table(headings: str, rows: list[Cells]) -> None:
    for row in (headings.split("|"), ["---"] * len(rows[0]), *rows):
        print_row(*row)
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="folder with measurements/")
    args = parser.parse_args()
    if not (args.reference / "measurements").is_dir():
        parser.error(f"{args.reference} holds no measurements/. Name the reference folder")
    with tempfile.TemporaryDirectory() as folder:
        table = write_table(args.reference / "measurements", Path(folder))
        command = [str(ROOT / "build/advisor-fit"), "score", folder, str(FOLDS)]
        steps = rows_in(
            subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        )
        observations = read_table(table)
        language = language_runs.score(language_runs.predicted(observations, Path(folder)))
    whole = whole_runs.score(observations)
    jobs = whole_jobs.score(observations, args.reference / "measurements")
    workers = loader_scaling.score(args.reference / "measurements")
    print_table("Case|Count|Error: median / p90|Linear scaling|Inside the range", whole)
    for rows in (jobs, workers, steps, language):
        print_table("Case|Count|Error: median / p90|Bias", rows)
    page = (ROOT / "docs/how-it-works/accuracy.md").read_text(encoding="utf-8")
    if found := list(faults(whole + jobs + workers + steps + language, page)):
        sys.exit(
            "\n".join(["These differ from docs/how-it-works/accuracy.md for the worse:", *found])
        )


if __name__ == "__main__":
    main()
