"""Storage tiers: limits, and a price for every region that has machines."""

import re
from collections import defaultdict

from common.tables import Record, Row, number, without_blanks

from .sources import newest_date

# The tables write MB/s and GB for what AWS and GCP bill as MiB/s and GiB.
LIMITS = {
    "latency_ms": "latency_ms",
    "min_size_gib": "min_gib",
    "max_size_gib": "max_gib",
    "size_step_gib": "step_gib",
    "base_iops": "base_iops",
    "free_iops": "base_iops",
    "read_iops_per_gib": "iops_per_gib",
    "max_iops": "max_iops",
    "get_rps_per_prefix": "max_iops",
    "get_rps_per_bucket_initial": "max_iops",
    "max_iops_per_gib": "max_iops_per_gib",
    "base_mbps": "base_mib_s",
    "free_mbps": "base_mib_s",
    "mbps_per_gib": "mib_s_per_gib",
    "min_mbps": "min_mib_s",
    "max_mbps": "max_mib_s",
    "max_mbps_per_client": "max_mib_s",
    "max_mbps_per_iops": "max_mib_s_per_iops",
    "mbps_per_connection": "mib_s_per_reader",
}
PER_SIZE = {
    "mbps_per_tib": ("mib_s_per_gib", 1024),
    "read_iops_per_tib": ("iops_per_gib", 1024),
    "read_mbps_per_disk": ("mib_s_per_gib", 375),
    "read_iops_per_disk": ("iops_per_gib", 375),
}
PRICES = {
    "usd_gb_month": "usd_gib_month",
    "usd_month": "usd_month",
    "usd_iops_month": "usd_iops_month",
    "usd_mbps_month": "usd_mib_s_month",
    "usd_gb_read": "usd_gib_read",
    "usd_gb_write": "usd_gib_write",
    "usd_per_1k_get": "usd_per_1k_reads",
    "usd_per_1k_put": "usd_per_1k_writes",
}
ELASTIC_EFS = {"latency_ms", "max_mbps_per_client", "usd_gb_read", "usd_gb_write"}
ROLES = {
    "aws": {"object_store": "s3-standard", "boot_disk": "ebs-gp3"},
    "gcp": {"object_store": "gcs-standard", "boot_disk": "pd-balanced"},
    "azure": {"object_store": "blob-hot", "boot_disk": "premium-ssd-p10"},
    "lambda": {"data_from": "aws"},  # it has no object store in the tables
}
# Which series take which disk is in no table. These lists err towards refusing.
GCP_HOSTS = ["c2", "c2d", "c3", "c3d", "e2", "n2", "n2d", "t2d"]  # c4 and n4 take only Hyperdisk
GCP_FAMILIES = {
    "pd-standard": ["n1", "a2"],
    "pd-balanced": ["n1", "g2", "a2", "a3", *GCP_HOSTS],
    "pd-ssd": ["n1", "g2", "a2", "a3", *GCP_HOSTS],
    "local-ssd": ["n1", "g2", "a2", "a3", "a3-ultra", "a4", "g4"],
    "hyperdisk-balanced": ["a3", "a3-ultra", "a4", "g4"],
    "hyperdisk-extreme": ["a3", "a3-ultra", "a4", "g4"],
    "hyperdisk-throughput": ["a3", "g4"],
    "hyperdisk-ml": ["a2", "a3", "a3-ultra", "g2"],
}
AREAS = {
    "north-america": r"^(us|ca|mx|northamerica)-|us\d?$|^canada|^mexico",
    "europe": r"^eu|europe$|^(uk|france|germany|italy|norway|poland|spain|sweden|switz|austria)",
    "asia": r"^(ap|asia|australia)|asia$|india$|^(japan|korea|indonesia|malaysia|newzealand)",
}


def _area(region: str) -> str:
    return next((area for area, pattern in AREAS.items() if re.search(pattern, region)), region)


def _price_in(region: str, listed: dict[str, float]) -> float:
    """Its own price; else the dearest in its part of the world; else the dearest anywhere."""
    if region in listed:
        return listed[region]
    near = [usd for other, usd in listed.items() if _area(other) == _area(region)]
    return max(near or listed.values())


def _prices(rows: list[Row], regions: list[str]) -> list[Record]:
    listed: dict[str, dict[str, float]] = defaultdict(dict)
    for row in rows:
        if row["parameter"] in PRICES:
            listed[PRICES[row["parameter"]]][row["region"]] = float(row["value"])
    groups: dict[str, Record] = {}
    for region in regions:
        entry: Record = {key: _price_in(region, usd) for key, usd in listed.items()}
        entry["borrowed"] = any(region not in usd for usd in listed.values())
        groups.setdefault(repr(entry), {**entry, "regions": []})["regions"].append(region)
    return list(groups.values())


def _limits(rows: list[Row]) -> Record:
    limits: Record = {}
    for row in rows:
        parameter = row["parameter"]
        if parameter in LIMITS:
            limits[LIMITS[parameter]] = number(row["value"])
        elif parameter in PER_SIZE:
            key, gib = PER_SIZE[parameter]
            limits[key] = round(float(row["value"]) / gib, 5)
        elif parameter == "size_gib":
            limits["min_gib"] = limits["max_gib"] = number(row["value"])
    return limits


def _tier(rows: list[Row], regions: list[str]) -> Record:
    name = rows[0]["tier"]
    if name == "efs-standard":  # three billing modes share the table; this is elastic throughput
        rows = [row for row in rows if row["parameter"] not in ("mbps_per_tib", "usd_mbps_month")]
    source = ";".join(sorted({row["source"] for row in rows}))
    dates = [row["as_of"] for row in rows if row["as_of"] and row["parameter"] in PRICES]
    used = [row for row in rows if row["parameter"] in {*LIMITS, *PER_SIZE, *PRICES}]
    return {
        "name": name,
        "kind": rows[0]["kind"],
        "families": GCP_FAMILIES.get(name),
        **_limits(rows),
        "source": source,
        "as_of": min(dates, default=newest_date(source)),
        "unverified": sorted({r["parameter"] for r in used if r["verified"] == "unverified"}),
        "assumed": {},
        "prices": _prices(rows, regions),
    }


def _fill_blanks(tiers: list[Record]) -> None:
    """A missing limit takes the worst that any tier of the same kind lists."""
    for tier in tiers:
        peers = [other for other in tiers if other["kind"] == tier["kind"]]
        needed = {"latency_ms": max}
        if tier["kind"] == "object":
            needed |= {"max_iops": min, "mib_s_per_reader": min}
        elif tier["kind"] == "file" and not {"max_mib_s", "mib_s_per_gib"} & tier.keys():
            needed |= {"mib_s_per_gib": min}
        if tier["kind"] == "block" and tier["name"] != "hyperdisk-throughput":
            # Spinning disks are no guide to an SSD's latency.
            peers = [other for other in peers if other["name"] not in ("ebs-st1", "pd-standard")]
            peers = [other for other in peers if "latency_ms" not in other["assumed"]]
        for key, worst in needed.items():
            if key not in tier:
                tier[key] = worst(other[key] for other in peers if key in other)
                tier["assumed"][key] = f"not published: the worst of any {tier['kind']} tier"


def _tie_rates(tier: Record) -> None:
    """A volume that sells only one of its two rates must not get the other for nothing."""
    sells_iops, sells_mib_s = (
        key in tier["prices"][0] for key in ("usd_iops_month", "usd_mib_s_month")
    )
    tier["sells_iops"], tier["sells_mib_s"] = sells_iops or None, sells_mib_s or None
    if sells_iops != sells_mib_s and "max_mib_s_per_iops" not in tier:
        tier["max_mib_s_per_iops"] = 0.25
        tier["assumed"]["max_mib_s_per_iops"] = "not published: 256 KiB a request"


def _label(tier: Record) -> None:
    """Latency decides the rate only of remote stores; a disk's is a small correction."""
    doubtful = {*tier.get("unverified", []), *tier["assumed"]} - {*PRICES, "usd_gib_read"}
    if tier["kind"] in ("block", "local"):
        doubtful.discard("latency_ms")
    tier["limits_verified"] = not doubtful


def _bundled_nvme(gcp_local: Record, regions: list[str]) -> Record:
    rates = ("mib_s_per_gib", "iops_per_gib", "max_mib_s")
    return {
        "name": "instance-nvme",
        "kind": "local",
        "bundled": True,
        "latency_ms": gcp_local["latency_ms"],
        **{key: gcp_local[key] / 2 for key in rates},
        "source": "unverified",
        "assumed": dict.fromkeys(rates, "not published: half of GCP's local SSD"),
        "prices": [{"borrowed": False, "regions": regions}],
    }


def egress_of(rows: list[Row], cloud: str) -> Record:
    """The tables price it for one region, and by volume; the dearest rate stands for all."""
    own = [row for row in rows if (row["cloud"], row["kind"]) == (cloud, "egress")]
    if not own:
        return {}
    rates = {
        f"{name}_usd_gib": max(float(row["value"]) for row in own if name in row["parameter"])
        for name in ("inter_region", "internet")
    }
    sources = sorted({key for row in own for key in row["source"].split(";")})
    return {"egress": {**rates, "source": ";".join(sources)}}


def storage_tiers(rows: list[Row], regions: dict[str, list[str]]) -> dict[str, list[Record]]:
    """Tiers by cloud. `regions` lists, by cloud, where machines are priced."""
    grouped: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in rows:
        if row["kind"] != "egress" and row["tier"] != "instance-nvme":
            grouped[row["cloud"], row["tier"]].append(row)
    # The tables give One Zone only its price by size. It is sold with the same elastic throughput.
    grouped["aws", "efs-one-zone"] += [
        row for row in grouped["aws", "efs-standard"] if row["parameter"] in ELASTIC_EFS
    ]
    tiers = {key: _tier(group, regions[key[0]]) for key, group in grouped.items()}
    _fill_blanks(list(tiers.values()))
    for cloud in ("aws", "azure", "lambda"):
        tiers[cloud, "instance-nvme"] = _bundled_nvme(tiers["gcp", "local-ssd"], regions[cloud])
    for tier in tiers.values():
        _tie_rates(tier)
        _label(tier)
    return {
        cloud: [without_blanks(tier) for (owner, _), tier in tiers.items() if owner == cloud]
        for cloud in regions
    }
