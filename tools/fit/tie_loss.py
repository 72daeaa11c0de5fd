"""Fits the rate that is lost at a tie between CPUs and GPUs, to the published whole runs; and how
far their loaders, which nobody timed, lie from the shipped ones that stand for them."""

import argparse
import json
import math
from pathlib import Path

from common.jsonfile import write_json
from common.tables import Record, Row, read_table
from validation.held_out import FOLDS, OVERLAP
from validation.whole_runs import Result, predict_all

from .source_weights import weighted_quantile

# From 0.2 on, a faster CPU could lower the rate; and the fit would soak up errors of sync as well.
TIE_LOSSES = (0.0, 0.03, 0.06, 0.09, 0.12, 0.15)
SOURCE = "fitted by tools/refit"


def predict_with(table: list[Row], loss: float) -> list[Result]:
    return predict_all(table, lambda _: {"tie_loss": loss, "untimed_spread": None})


def lacking(miss: float, width: float) -> float:
    """The spread that, combined with a range of this width, reaches the run. All in logs."""
    return math.sqrt(miss**2 - width**2) if miss > width else 0


def untimed_spread(results: list[Result]) -> Record:
    """Leaves a tenth of the runs that the loader is predicted to limit outside each end."""
    # On slower storage, a miss could as well be the storage's.
    from_ram = [r for r in results if r.row["storage"] == "ram" and r.row["placement"] == "cpu"]
    limited = [r for r in from_ram if r.bottleneck == "cpu"]
    ends = {
        "below": [lacking(math.log(r.mid), math.log(r.mid / r.low)) for r in limited],
        "above": [lacking(-math.log(r.mid), math.log(r.high / r.mid)) for r in limited],
    }
    sources = [r.row["source"] for r in limited]
    return {
        end: round(weighted_quantile(list(zip(sources, sizes, strict=True)), 0.9), 3)
        for end, sizes in ends.items()
    }


def fit(by_loss: dict[float, list[Result]], without: str = "") -> Record:
    seen = {loss: [r for r in by_loss[loss] if r.row["source"] != without] for loss in by_loss}
    best = min(seen, key=lambda loss: sum(abs(math.log(r.mid)) for r in seen[loss]))
    return {"tie_loss": best, "untimed_spread": untimed_spread(seen[best])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="of observations")
    table = read_table(parser.parse_args().table)
    by_loss = {loss: predict_with(table, loss) for loss in TIE_LOSSES}
    series = sorted({result.row["source"] for result in by_loss[TIE_LOSSES[0]]})
    without = {name: fit(by_loss, name) for name in series}
    write_json(FOLDS / "tie_loss.json", {"source": SOURCE, "without": without})
    write_json(OVERLAP, json.loads(OVERLAP.read_text()) | {"source": SOURCE, **fit(by_loss)})


if __name__ == "__main__":
    main()
