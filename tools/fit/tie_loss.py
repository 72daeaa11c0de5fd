"""Fits the rate that is lost at a tie between CPUs and GPUs, to the published whole runs."""

import argparse
import math
from pathlib import Path

from common.jsonfile import write_json
from common.tables import Row, read_table
from loaders.bench import ROOT
from validation.whole_runs import FOLDS, Result, predict_all

# From 0.2 on, a faster CPU could lower the rate; and the fit would soak up errors of sync as well.
TIE_LOSSES = (0.0, 0.03, 0.06, 0.09, 0.12, 0.15)
SOURCE = "fitted by tools/refit"


def predict_with(table: list[Row], loss: float) -> list[Result]:
    return predict_all(table, lambda _: loss)


def best_loss(by_loss: dict[float, list[Result]], without: str = "") -> float:
    def error(loss: float) -> float:
        return sum(abs(math.log(r.mid)) for r in by_loss[loss] if r.row["source"] != without)

    return min(by_loss, key=error)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="of observations")
    table = read_table(parser.parse_args().table)
    by_loss = {loss: predict_with(table, loss) for loss in TIE_LOSSES}
    series = sorted({result.row["source"] for result in by_loss[0]})
    without = {name: best_loss(by_loss, name) for name in series}
    write_json(FOLDS / "tie_loss.json", {"source": SOURCE, "without": without})
    fitted = {"source": SOURCE, "tie_loss": best_loss(by_loss)}
    write_json(ROOT / "profiles/calibration/overlap.json", fitted)


if __name__ == "__main__":
    main()
