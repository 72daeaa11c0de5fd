"""Refits what moving preprocessing costs: to the GPU from published runs, to other machines by
timing tf.data service here. Use an idle machine. Needs Pillow.
"""

import argparse
import json
import math
import re
import subprocess
from datetime import date
from pathlib import Path
from statistics import geometric_mean, median

from common.jsonfile import write_json
from common.tables import Record, Row, read_table
from loaders.bench import ROOT, advisor, python_for

CALIBRATION = ROOT / "profiles/calibration"
TWINS = {
    "dlperf-030": "dlperf-syn-001",
    "dlperf-031": "dlperf-syn-002",
    "dlperf-032": "dlperf-syn-003",
}
TWIN_GPU = "v100-sxm2-16gb"
ENGINES = {"A100": 5, "RTX 3500 Ada": 4}
# As src/perf/preprocessing.cpp counts them: decoding and augmenting, and the output.
BYTES_PER_SOURCE_PIXEL, BYTES_PER_OUTPUT_PIXEL = 12, 18


def middle_and_spread(values: list[float]) -> tuple[float, Record]:
    """A handful of runs gives no percentiles, so the range reaches to the extremes."""
    middle = median(values)
    spread = {"below": math.log(middle / min(values)), "above": math.log(max(values) / middle)}
    return float(f"{middle:.4g}"), {end: round(value, 3) for end, value in spread.items()}


def bandwidth_shares(runs: dict[str, Row], pixels: float) -> list[float]:
    """From the time that DALI adds to a step, against the same job on synthetic input."""
    gpus = json.loads((ROOT / "catalogs/gpus.json").read_text())["gpus"]
    bytes_per_s = 1e9 * next(gpu["memory_gb_s"] for gpu in gpus if gpu["id"] == TWIN_GPU)
    moved = BYTES_PER_SOURCE_PIXEL * pixels + BYTES_PER_OUTPUT_PIXEL * 224**2

    def seconds(name: str) -> float:
        return float(runs[name]["gpus_per_node"]) / float(runs[name]["samples_per_s"])

    return [moved / bytes_per_s / (seconds(real) - seconds(twin)) for real, twin in TWINS.items()]


def engine_rates(rows: list[Row], pixels: float) -> list[float]:
    """Megapixels a second of one JPEG engine. Images of no stated size count as ImageNet's."""
    rates = []
    for row in rows:
        engines = next((n for name, n in ENGINES.items() if row["device"].startswith(name)), None)
        if engines and "hybrid" not in row["operation"]:
            size = re.search(r"(\d+)x(\d+)", row["image_set"])
            each = int(size[1]) * int(size[2]) if size else pixels
            rates.append(float(row["images_per_s"]) * each / 1e6 / engines)
    return rates


def time_shipping(photos: Path, rounds: int) -> Record:
    """In milliseconds of the reference CPU."""
    reference_ms = json.loads((CALIBRATION / "native.json").read_text())["reference_ms"]["decode"]
    runs, speeds = [], []
    for _ in range(rounds):
        probe = advisor("profile", "--data", photos, "--time-limit", "4s")["cpu_probe"]
        speeds.append(reference_ms / probe["reference_ms"]["decode"])
        command = [python_for("tf-data"), "-P", str(ROOT / "tools/loaders/remote.py")]
        runs.append(json.loads(subprocess.run(command, check=True, capture_output=True).stdout))
    speed = geometric_mean(speeds)
    return {
        f"{end}_ms_per_mib": round(speed * median(run[end] for run in runs), 3) for end in runs[0]
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="folder with measurements/ and datasets/")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    measurements = args.reference / "measurements"
    pixels = json.loads((ROOT / "profiles/datasets/imagenet-1k.json").read_text())["mean_pixels"]
    runs = {row["id"]: row for row in read_table(measurements / "end_to_end.csv")}
    share, share_spread = middle_and_spread(bandwidth_shares(runs, pixels))
    decodes = read_table(measurements / "decode_rates.csv")
    engine, engine_spread = middle_and_spread(engine_rates(decodes, pixels))
    content = {
        "source": "tools/py fit.placements: runs credited in profiles/NOTICE, and tf.data service",
        "as_of": date.today().isoformat(),
        "bandwidth_share": share,
        "bandwidth_share_spread": share_spread,
        "engine_megapixels_per_s": engine,
        "engine_spread": engine_spread,
        **time_shipping(args.reference / "datasets/imagenet-sample", args.rounds),
    }
    write_json(CALIBRATION / "placements.json", content)


if __name__ == "__main__":
    main()
