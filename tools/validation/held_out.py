"""What the replays share: constants that were fitted without some runs, and rows of errors."""

import json
import shutil
from pathlib import Path
from statistics import median, quantiles

from common.jsonfile import write_json
from common.tables import Record
from loaders.bench import ROOT

FOLDS = Path(__file__).with_name("folds")  # written by tools/refit
OVERLAP = ROOT / "profiles/calibration/overlap.json"


def without_fold(part: str, fold: str, calibration: Path) -> None:
    """Swaps in the constants of that fold, if there is one. A GPU that it lacks becomes unseen."""
    folds = json.loads((FOLDS / f"{part}.json").read_text())
    if fold not in folds["folds"]:
        return
    pairs = zip(folds["constants"].split(), folds["folds"][fold].split(), strict=True)
    constants = {name: float(value) for name, value in pairs if value != "-"}
    fitted = json.loads((calibration / f"{part}.json").read_text())
    for key, pattern in (
        ("measured_in_fp32", "gpu.{}.fp32"),
        ("measured_in_mixed", "gpu.{}.mixed"),
        ("architectures", "architecture.{}.memory"),
    ):
        if key in fitted:
            fitted[key] = [each for each in fitted[key] if pattern.format(each) in constants]
    write_json(calibration / f"{part}.json", {**fitted, "constants": constants})


def data_with_folds(
    folds: dict[str, str], folder: Path, overlap: Record | None = None
) -> dict[str, str]:
    """The environment of a copy of the shipped data, with that fold of each part's constants."""
    shutil.copytree(ROOT / "profiles", folder / "profiles")
    (folder / "catalogs").symlink_to(ROOT / "catalogs")
    calibration = folder / "profiles/calibration"
    write_json(calibration / "overlap.json", json.loads(OVERLAP.read_text()) | (overlap or {}))
    for part, fold in folds.items():
        without_fold(part, fold, calibration)
    return {"ADVISOR_DATA_DIR": str(folder)}


def errors_phrase(ratios: list[float]) -> str:
    errors = [abs(ratio - 1) for ratio in ratios]
    return f"{median(errors):.1%} / {quantiles(errors, n=10, method='inclusive')[-1]:.1%}"


def errors_row(name: str, ratios: list[float]) -> list[str]:
    return [name, str(len(ratios)), errors_phrase(ratios), f"{median(ratios) - 1:+.1%}"]


def share_row(name: str, hits: list[bool]) -> list[str]:
    return [name, str(len(hits)), f"{sum(hits) / len(hits):.0%} of them", ""]
