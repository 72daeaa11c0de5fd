"""Runs a user's loader in their interpreter, and reports each batch in advisor's line protocol.

It needs only the standard library of Python 3.8 or later.
usage: run_loader.py FILE FUNC WORKERS BATCH_SIZE units|samples

"""

from __future__ import annotations

import faulthandler
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from advisor_helper.batches import batches_of, bytes_in, length_of, samples_in, units_in
from advisor_helper.user_code import UsageError, load_function, run_reporting


def run(function: Any, workers: int, batch_size: int, counts_units: bool, report: TextIO) -> None:
    loader = function(workers, batch_size)
    total = length_of(getattr(loader, "dataset", getattr(loader, "_dataset", None)))
    if total:
        print(f"total {total}", file=report, flush=True)
    while True:
        empty = True
        for batch in batches_of(loader):
            empty = False
            samples = samples_in(batch, batch_size)
            units = units_in(batch) if counts_units else None
            counted = samples if units is None else units
            print(f"batch {counted} {bytes_in(batch)} {samples}", file=report, flush=True)
        if empty:
            raise UsageError("the loader yields no batches")
        print("restart", file=report, flush=True)
        if isinstance(loader, Iterator):  # used up
            loader = function(workers, batch_size)


def main() -> None:
    file, name, workers, batch_size, counted = sys.argv[1:]
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR1)  # so that advisor can ask where it hangs
    run_reporting(
        lambda report: run(
            load_function(Path(file), name),
            int(workers),
            int(batch_size),
            counted == "units",
            report,
        )
    )


if __name__ == "__main__":
    main()
