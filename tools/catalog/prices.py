"""Price rows: [region, on-demand, its origin, spot, its origin, interruption band]."""

from typing import Any

from common.tables import Record, Row, price

from .sources import newest_date

SPOT_ONLY_SOURCES = ("aws-spot", "aws-advisor")


class Origins:
    """Thousands of prices share a few sources and dates, so a row holds an index."""

    def __init__(self) -> None:
        self.records: list[Record] = []

    def index(self, source: str, as_of: str) -> int:
        newest_date(source)  # refuses a source without credit
        record = {"source": source, "as_of": as_of}
        if record not in self.records:
            self.records.append(record)
        return self.records.index(record)


def price_row(row: Row, origins: Origins, spot_only: bool) -> list[Any]:
    keys = row["source"].split(";")
    listed = ";".join(key for key in keys if key not in SPOT_ONLY_SOURCES)
    spot_source = ";".join(key for key in keys if key in SPOT_ONLY_SOURCES) or listed
    on_demand = None if spot_only else price(row["on_demand_usd_h"])
    spot = price(row["spot_usd_h"])
    # A price that was corrected has an origin of its own.
    on_demand_origin = row.get("on_demand_origin", "").split() or [listed, row["as_of"]]
    spot_origin = row.get("spot_origin", "").split() or [
        spot_source,
        row["spot_as_of"] or row["as_of"],
    ]
    return [
        row["region"],
        on_demand,
        origins.index(*on_demand_origin) if on_demand else None,
        spot,
        origins.index(*spot_origin) if spot else None,
        row["spot_interruption_band"] or None,
    ]


def with_attached_gpus(host: Row, gpu: Row, count: float) -> Row:
    """A market is priced only where both the host and the GPU are."""
    row = {**host, "source": f"{host['source']};{gpu['source']}"}
    row["as_of"] = row["spot_as_of"] = min(host["as_of"], gpu["as_of"])
    for column in ("on_demand_usd_h", "spot_usd_h"):
        host_usd, gpu_usd = price(host[column]), price(gpu[column])
        row[column] = f"{host_usd + count * gpu_usd:.6f}" if host_usd and gpu_usd else ""
    return row
