"""What comes back: a report to read, the table's rows, and one archive of the whole folder."""

import csv
import io
import tarfile
from pathlib import Path

from .runner import Result, write_whole

LEGEND = "Each figure is ours / the real one, and then our error."
DRY_RUN_WARNING = (
    "A DRY RUN: tiny jobs on the CPU, beside a simulated GPU. No figure here is a GPU's,"
    " and no error means anything."
)


def heading(gpu: str, dry_run: bool) -> str:
    return f"{DRY_RUN_WARNING if dry_run else f'advisor on {gpu}.'} {LEGEND}\n"


def paragraph(result: Result) -> str:
    if result.status == "skipped":
        return f"{result.name}: skipped, for want of time"
    figures = "; ".join(
        f"{each['what']} {each['ours']:.4g} / {each['real']:.4g} {each['error']:+.1%}"
        for each in result.comparisons
    )
    lines = [figures, *result.notes, *(f"FAILED: {failure}" for failure in result.failures)]
    first = f"{result.name}: {result.status} after {result.seconds:.0f} s"
    return "\n  ".join([first, *filter(None, lines)])


def verdict(results: list[Result], seconds: float) -> str:
    others = [result.name for result in results if result.status != "passed"]
    passed = f"{len(results) - len(others)} of {len(results)} parts passed in {seconds:.0f} s."
    return (
        f"\n{passed} To run the others again: --parts {' '.join(others)}"
        if others
        else f"\n{passed}"
    )


def write_table(results: list[Result], path: Path) -> None:
    rows = [row for result in results for row in result.data.get("rows", [])]
    text = io.StringIO()
    table = csv.DictWriter(text, list({key: 0 for row in rows for key in row}), lineterminator="\n")
    table.writeheader()
    for row in rows:
        table.writerow(
            {key: str(v).lower() if isinstance(v, bool) else v for key, v in row.items()}
        )
    write_whole(path, text.getvalue())


def save(results: list[Result], lines: list[str], folder: Path, archive: Path) -> None:
    write_whole(folder / "report.txt", "\n".join(lines) + "\n")
    write_table(results, folder / "observations.csv")
    archive.parent.mkdir(parents=True, exist_ok=True)
    draft = archive.with_name(archive.name + ".draft")
    with tarfile.open(draft, "w:gz", compresslevel=3) as packed:
        packed.add(folder, folder.name)
    draft.replace(archive)
