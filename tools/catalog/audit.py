"""Later prices than the main table's, and how far prices were seen to move."""

import datetime
import json
import math
import re
from pathlib import Path
from statistics import fmean, quantiles

from common.tables import Record, Row

DATE = "2026-11-28"
SOURCE = "gpu-price-index"
# On demand and on spot. None leaves the table's figure as it is.
CORRECTED = {
    ("aws", "p5e.48xlarge", "us-east-2"): (63.296, None),
    ("azure", "Standard_ND96asr_v4", "eastus"): (None, 5.904),
    ("gcp", "a2-highgpu-1g", "us-central1"): (None, 2.204),
    ("gcp", "a2-ultragpu-1g", "us-central1"): (None, 3.041),
    ("gcp", "a2-ultragpu-8g", "us-central1"): (None, 24.33),  # eight times the above
    ("gcp", "a3-highgpu-8g", "us-central1"): (None, 52.7),
    ("gcp", "a3-megagpu-8g", "us-central1"): (93.4, 55.89),
    ("gcp", "a3-ultragpu-8g", "us-central1"): (84.81, 50.87),
    ("gcp", "a4-highgpu-8g", "us-central1"): (None, 43.6),
}
UNCHANGED = 17  # of the large clouds' prices that were checked on that day
LARGE_CLOUDS_DAYS = 115  # since those were shipped

PriceRows = dict[tuple[str, str], list[Row]]


def correct_large_clouds(instances: list[Row], prices: PriceRows) -> Record:
    """Returns their drift. Only spot prices had moved, so no handicap falls on the others."""
    moves = [0.0] * UNCHANGED
    blank = dict.fromkeys(next(iter(prices.values()))[0], "")
    for (cloud, name, region), figures in CORRECTED.items():
        rows = prices[cloud, name]
        if not any(row["region"] == region for row in rows):
            rows.append(blank | {"region": region})
        row = next(row for row in rows if row["region"] == region)
        for market, usd_h in zip(("on_demand", "spot"), figures, strict=True):
            if usd_h and row[f"{market}_usd_h"]:
                moves.append(math.log(usd_h / float(row[f"{market}_usd_h"])))
            if usd_h:
                row |= {f"{market}_usd_h": str(usd_h), f"{market}_origin": f"{SOURCE} {DATE}"}
    for row in instances:
        if CORRECTED.get((row["cloud"], row["name"], "us-central1"), (None,))[0]:
            row["notes"] = ""  # which said that it is not sold on demand
    return drift(moves, LARGE_CLOUDS_DAYS) | {"mean": 0}


def correct_lambda(instances: list[Row], prices: PriceRows, rates: list[Row]) -> None:
    listed = {row["instance"]: row for row in rates if row["cloud"] == "lambda"}
    for row in (row for row in instances if row["cloud"] == "lambda" and row["gpu_model"]):
        if rate := listed.get(row["name"]):
            row["local_nvme_gb"] = rate["local_disk_gb"]
            row["source"] += ";gpurentalprices"
            origin = f"gpurentalprices {rate['as_of']}"
            for price in prices["lambda", row["name"]]:
                price |= {"on_demand_usd_h": rate["usd_per_hour"], "on_demand_origin": origin}
        else:
            row["notes"] = "retired"  # it is no longer on Lambda's price page


def drift(moves: list[float], days: int) -> Record:
    """The size of a move in 100 days, as in a random walk."""
    sizes = [abs(move) * math.sqrt(100 / days) for move in moves]
    p90 = quantiles(sizes, n=10)[-1]
    return {"mean": round(fmean(sizes), 3), "p90": round(p90, 3), "prices_compared": len(moves)}


def sellers_drift(market: Path, rates: list[Row], gpus: list[Record]) -> Record:
    """From each seller's lowest on-demand rate for a GPU, in two snapshots of one feed."""
    earlier = json.loads((market / "feeds/gpurentalprices_2026-08-22.json").read_text("utf-8"))

    def fold(name: str) -> str:
        return re.sub(r"[^a-z0-9]|gb$", "", name)

    moves = []
    for offer in earlier["offers"]:
        seller = offer["provider"].replace("datacrunch", "verda")
        names = {g["id"]: [g["id"], *g.get("aliases", [])] for g in gpus}
        ids = [gpu for gpu in names if fold(offer["gpu"]) in map(fold, names[gpu])]
        later = {
            (row["gpu"], round(float(row["usd_per_hour"]) / int(row["gpus"]), 3))
            for row in rates
            if (row["cloud"], row["as_of"]) == (seller, DATE)
            and row["gpu"] in ids
            and row["usd_per_hour"]
        }
        if offer["kind"] in ("on-demand", "secure") and len({gpu for gpu, _ in later}) == 1:
            moves.append(math.log(min(later)[1] / offer["usd_hr"]))
    days = datetime.date.fromisoformat(DATE) - datetime.date.fromisoformat(earlier["date"])
    return drift(moves, days.days)
