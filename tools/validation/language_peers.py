"""Scores other estimators beside us on the published language runs, for docs/how-it-works/peers.md.

Each is scored on the runs that it can describe, and our held-out figures on exactly those.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from common.tables import Record, Row, read_table
from loaders.bench import ROOT

from .language_runs import PEAKS, Cells, Scored, each, errors_phrase, mean, predicted
from .observations import write_table
from .replay import print_table

RATE = "tokens_per_gpu_s"
HEADINGS = (
    "Tool|Runs, from sources|Peak memory error|Runs that ran, accepted|Out of memory, refused"
    "|Tokens a second error"
)


def questions(rows: list[Row], published: list[Row], configs: Path) -> list[Record]:
    """Each run with its model's config, its GPU's figures and its row in the source's table."""
    catalog = json.loads((ROOT / "catalogs/gpus.json").read_text(encoding="utf-8"))
    sheets = {gpu["id"]: gpu for gpu in catalog["gpus"]}
    originals = {row["id"]: row for row in published}

    def sheet(row: Row) -> Record:
        stated = {key: row[f"gpu_{key}"] for key in ("memory_gib", "memory_gb_s")}
        return {**sheets[row["gpu"]], **{key: float(cell) for key, cell in stated.items() if cell}}

    return [
        {
            **row,
            "config": json.loads((configs / row["model"]).read_text(encoding="utf-8")),
            "sheet": sheet(row),
            "published": originals[row["id"]],
        }
        for row in rows
    ]


def ask_peers(runs: list[Record], folder: Path) -> dict[str, dict[str, Record]]:
    """Each tool's answers, by the id of the run."""

    def prepared(tool: str, name: str) -> Path:
        return Path(subprocess.check_output([ROOT / "tools" / tool, name], text=True).strip())

    packages = [path for path in prepared("unpack-packages", "peers").iterdir() if path.is_dir()]
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(map(str, [ROOT / "tools", *packages])),
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_CACHE": str(folder / "hub"),
    }
    python = prepared("python-env", "torch") / "bin/python"
    command = [str(python), "-B", "-m", "validation.peer_estimates"]
    done = subprocess.run(
        command, input=json.dumps(runs), env=environment, capture_output=True, text=True
    )
    if done.returncode:  # otherwise its stderr holds only the tools' advice, once for each run
        sys.exit(done.stderr)
    answers: dict[str, dict[str, Record]] = json.loads(done.stdout)
    return answers


def with_answer(row: Row, answer: Record) -> Row:
    """Adds the figures under keys that start with `their_`.

    A tool that counts only tensors is held to the allocated peak, or else to the nearest one.
    """
    measured = [key for key in PEAKS if row[key]]
    if measured and not any(key in answer for key in measured):
        answer = {**answer, measured[0]: answer["allocated_gib"]}
    return {**row, **{f"their_{key}": str(value).lower() for key, value in answer.items()}}


def compared(rows: list[Row], keys: tuple[str, ...], whose: str) -> Scored:
    """Ratios to the measurements that the other tool has a figure for."""
    return [
        (row["source"], float(row[f"{whose}_{key}"]) / float(row[key]))
        for row in rows
        for key in keys
        if row[key] and f"their_{key}" in row
    ]


def counted(scored: Scored) -> str:
    return f"{len(scored)} from {len({source for source, _ in scored})}"


def score(name: str, rows: list[Row], whose: str) -> Cells:
    def errors(*keys: str) -> str:
        ratios = compared(rows, keys, whose)
        return f"{errors_phrase(ratios)} ({counted(ratios)})" if ratios else "-"

    def right(out_of_memory: str) -> str:
        verdicts = each(
            (row for row in rows if row["out_of_memory"] == out_of_memory),
            lambda row: row[f"{whose}_fits"] != out_of_memory,
        )
        return f"{mean(verdicts):.1%} ({counted(verdicts)})" if verdicts else "-"

    described = counted(each(rows, lambda _: 1))
    return [name, described, errors(*PEAKS), right("false"), right("true"), errors(RATE)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="folder with measurements/")
    parser.add_argument("--by-source", action="store_true", help="score each source on its own")
    args = parser.parse_args()
    measurements = args.reference / "measurements"
    if not measurements.is_dir():
        parser.error(f"{args.reference} holds no measurements/. Name the reference folder")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = predicted(read_table(write_table(measurements, folder)), folder)
        published = read_table(measurements / "llm/llm_runs.csv")
        peers = ask_peers(questions(rows, published, folder / "configs"), folder)
    table = []
    for peer, answers in peers.items():
        groups: dict[str, list[Row]] = {}
        for row in rows:
            if row["id"] in answers:
                title = f"{peer}: {row['source']}" if args.by_source else peer
                groups.setdefault(title, []).append(with_answer(row, answers[row["id"]]))
        for title, runs in groups.items():
            table += [score(title, runs, "their"), score("advisor, on the same", runs, "our")]
    print_table(HEADINGS, table)
    print(f"Runs that advisor describes: {counted(each(rows, lambda _: 1))} sources.")


if __name__ == "__main__":
    main()
