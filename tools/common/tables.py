"""Reading the reference tables, where an empty cell is unknown and never zero."""

import csv
from pathlib import Path
from typing import Any

Row = dict[str, str]
Record = dict[str, Any]

MIB_PER_MB = 1e6 / 2**20
GIB_PER_GB = 1e9 / 2**30


def read_table(path: Path) -> list[Row]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def number(cell: str) -> float | None:
    if not cell:
        return None
    value = float(cell)
    return int(value) if value.is_integer() else value


def price(cell: str) -> float | None:
    """Feeds write zero for "no price"."""
    return number(cell) or None


def without_blanks(record: Record) -> Record:
    return {key: value for key, value in record.items() if value not in (None, "", [], {})}
