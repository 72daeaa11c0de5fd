"""The terms of each market, and the prices of those that are not on demand or spot."""

import json
from collections.abc import Iterator
from pathlib import Path

from common.tables import Record

from .prices import Origins

DAY_S = 86400
BLOCK = {"billed_by_s": DAY_S, "prepaid": True}


def billed_by(seconds: int | None) -> Record:
    """An unpublished unit is an hour. One of a second changes no bill, and is left out."""
    terms = {"billed_by_s": seconds} if seconds else {"billed_by_s": 3600, "unit_assumed": True}
    return {} if seconds == 1 else {"on-demand": terms, "spot": terms}


TERMS: dict[str, Record] = {
    "aws": {
        "terms": {
            # A block starts at a fixed time of day, if one is free at all.
            "block": {
                **BLOCK,
                **{"weeks_after_hours": 14 * 24, "longest_hours": 182 * 24},
                **{"ends_early_hours": 0.5, "least_wait_hours": 0.5, "most_wait_hours": 24},
            }
        }
    },
    "gcp": {
        "terms": {
            "flex": {"longest_hours": 7 * 24, "most_wait_hours": 2},
            # It must be booked 87 hours ahead. The day beyond that is assumed.
            "block": {
                **BLOCK,
                **{"longest_hours": 90 * 24, "least_wait_hours": 87, "most_wait_hours": 87 + 24},
            },
        },
        "sustained_use": {"families": ["n1"], "shares": [1, 0.8, 0.6, 0.4]},
    },
    "azure": {},
    "lambda": {"terms": billed_by(60), "feeds": {"gpurentalprices": ["lambda"]}},
}

# Flex-start and calendar mode, in USD an hour for each GPU. Google lists one size of each series.
GCP_RATES = {
    "a2-highgpu": (2.0, None),
    "a2-ultragpu": (2.4, None),
    "a3-highgpu": (38.32 / 8, 41.6 / 8),
    "a3-megagpu": (40.32 / 8, 44 / 8),
    "a3-ultragpu": (42.4 / 8, 59.36 / 8),
    "a4-highgpu": (64.44 / 8, 90.22 / 8),
}
GCP_PAGE = ("gcp-price-page", "2026-09-01")
FLEX_CELL, BLOCK_CELL = 6, 8  # of a price row

Reserved = tuple[str, str, int, float, tuple[str, str]]  # machine, region, cell, price and origin


def _gcp_prices(records: list[Record]) -> Iterator[Reserved]:
    for record in records:
        name, gpus = record["name"], record.get("gpus", 0)
        flex, block = GCP_RATES.get(name.rpartition("-")[0], (None, None))
        if flex:
            yield name, "us-central1", FLEX_CELL, flex * gpus, GCP_PAGE
        if block and gpus == 8:  # calendar mode takes whole nodes alone
            yield name, "us-central1", BLOCK_CELL, block * gpus, GCP_PAGE


def _aws_prices(market: Path, regions: list[str]) -> Iterator[Reserved]:
    feed = json.loads((market / "feeds/aws_capacity_blocks.json").read_text(encoding="utf-8"))
    origin = ("aws-blocks", feed["metadata"]["last_updated"][:10])
    for name, machine in feed["instance_types"].items():
        for price in machine["pricing"]:
            if price["region_code"] in regions:
                yield name, price["region_code"], BLOCK_CELL, price["hourly_rate_usd"], origin


def add_reserved_prices(
    cloud: str, records: list[Record], origins: Origins, market: Path, regions: list[str]
) -> None:
    by_name = {record["name"]: record for record in records}
    found = {"gcp": _gcp_prices(records), "aws": _aws_prices(market, regions)}
    for name, region, cell, usd_h, origin in found.get(cloud, ()):
        if name in by_name:
            rows = by_name[name]["prices"]
            if not any(row[0] == region for row in rows):
                rows.append([region])
            row = next(row for row in rows if row[0] == region)
            row += [None] * (cell + 2 - len(row))
            row[cell : cell + 2] = round(usd_h, 4), origins.index(*origin)
