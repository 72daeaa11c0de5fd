"""The runs that the bundle of tools/gpu-check has measured, for the table of observations."""

import shutil
import sys
from pathlib import Path

from common.tables import Record, read_table

from .gpu.rows import SOURCE

MEASURED = Path(__file__).with_name("measured")  # with a folder of results for each run of it


def own_runs(measured: Path, configs: Path) -> list[Record]:
    """Copies their models to `configs`. Of two runs of one case on one GPU, the later name wins."""
    runs: dict[tuple[str, str], Record] = {}
    for table in sorted(measured.glob("*/observations.csv")):
        for row in read_table(table):
            if row["source"] != SOURCE:
                sys.exit(f"{table} is of a {row['source']}, and not of a GPU. Remove its folder.")
            runs[row["id"], row["kind"]] = row
        if table.with_name("configs").is_dir():
            shutil.copytree(table.with_name("configs"), configs, dirs_exist_ok=True)
    return list(runs.values())
