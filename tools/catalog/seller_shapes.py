"""The machines of the GPU sellers, most of which price one GPU and sell it in several counts."""

import dataclasses
from collections.abc import Iterator

from common.tables import Record, Row, number

COUNTS = (1, 2, 4, 8)
NOT_IN_SKYPILOT = ""


@dataclasses.dataclass(frozen=True)
class Shape:
    """`rate` is the row that prices it. What is None was not published."""

    name: str
    rate: Row
    gpus: int
    vcpus: float | None = None
    ram_gib: float | None = None
    disk_gb: float = 0
    source: str = ""
    fields: Record = dataclasses.field(default_factory=dict)  # of its record, as they stand
    assumed: Record = dataclasses.field(default_factory=dict)


def _as_listed(row: Row, name: str, source: str, **fields: object) -> Shape:
    sizes = (number(row["vcpus"]), number(row["ram_gib"]))
    return Shape(name, row, int(row["gpus"]), *sizes, source=source, fields=fields)


# SkyPilot's name for each GPU, and the vCPUs and RAM of its smallest pod that SkyPilot has seen.
RUNPOD = {
    "a100-pcie-80gb": ("A100-80GB", 8, 117),
    "a100-sxm4-80gb": ("A100-80GB-SXM", 16, 117),
    "a40": ("A40", 9, 48),
    "b200-sxm-180gb": ("B200", 28, 180),
    "b300": ("B300", None, None),
    "h100-nvl": ("H100-NVL", 16, 94),
    "h100-pcie-80gb": ("H100", 16, 176),
    "h100-sxm5-80gb": ("H100-SXM", 20, 125),
    "h200-sxm-141gb": ("H200-SXM", 12, 188),
    "l4": ("L4", 8, 45),
    "l40": ("L40", 8, 94),
    "l40s": ("L40S", 12, 62),
    "mi300x": ("MI300X", 24, 283),
    "rtx-a4000": ("RTXA4000", 6, 35),
    "rtx-a5000": ("RTXA5000", 3, 25),
    "rtx-a6000": ("RTXA6000", 8, 50),
    "rtx-pro-4500": ("RTXPRO4500", None, None),
    "rtx-pro-6000": ("RTXPRO6000", 14, 125),
    "rtx3090": ("RTX3090", 4, 25),
    "rtx4090": ("RTX4090", 5, 29),
    "rtx5090": ("RTX5090", 6, 35),
    "rtx6000-ada": ("RTX6000-Ada", 10, 62),
    "v100-sxm2-16gb": ("V100-SXM2", 10, 62),
}
RUNPOD_MOST_GPUS = {"rtx-pro-4500": 2}
SLOWEST_HOST_GBPS = 0.41  # of the third parties' hosts in a recording of Vast's offers
SLOW_HOST = {"network_gbps": "it varies by host: the slowest that was recorded"}


def _times(count: int, each: float | None) -> float | None:
    return each and count * each


def runpod(rows: list[Row]) -> Iterator[Shape]:
    for row in (row for row in rows if row["gpu"] in RUNPOD):
        gpu, least_vcpus, least_gib = RUNPOD[row["gpu"]]
        vcpus, ram_gib = number(row["vcpus"]) or least_vcpus, number(row["ram_gib"]) or least_gib
        is_community = row["cloud"] == "runpod-community"
        fields: Record = {"sold_out_on": row["as_of"]} if row["stock"] == "none" else {}
        assumed = dict.fromkeys(() if row["vcpus"] else ("vcpus", "ram_gib"), "its smallest pod's")
        if is_community:
            fields |= {"marketplace": True, "in_skypilot_as": NOT_IN_SKYPILOT}
            fields["network_gbps"] = SLOWEST_HOST_GBPS
            assumed |= SLOW_HOST
        for count in (n for n in COUNTS if n <= RUNPOD_MOST_GPUS.get(row["gpu"], 8)):
            name = f"{count}x_{gpu}_{'COMMUNITY' if is_community else 'SECURE'}"
            sizes = (_times(count, vcpus), _times(count, ram_gib))
            yield Shape(name, row, count, *sizes, 0, "skypilot-src", fields, assumed)


# Of each GPU: its flavors' stem, Shadeform's, and by count the vCPUs, RAM and ephemeral disk.
HYPERSTACK: dict[str, tuple[str, str, dict[int, tuple[int, int, int | None]]]] = {
    "rtx-a6000": (
        "RTX-A6000",
        "A6000",
        {1: (28, 58, 0), 2: (60, 116, 200), 4: (124, 232, 650), 8: (252, 464, 1400)},
    ),
    "l40": (
        "L40",
        "L40",
        {1: (28, 58, 725), 2: (60, 116, 1550), 4: (124, 232, 3200), 8: (252, 464, 6500)},
    ),
    "a100-pcie-80gb": (
        "A100",
        "A100-80GB",
        {1: (28, 120, 750), 2: (60, 240, 1500), 4: (124, 480, 3200), 8: (252, 960, 6500)},
    ),
    "h100-pcie-80gb": (
        "H100",
        "H100",
        {1: (28, 180, 750), 2: (60, 360, None), 4: (124, 720, None), 8: (252, 1440, 6500)},
    ),
    "rtx-pro-6000": ("RTX-PRO6000-SE", "", {1: (28, 180, None)}),
    "a100-sxm4-80gb": ("A100-SXM4", "", {8: (192, 960, None)}),
    "h100-sxm5-80gb": ("H100-SXM5", "", {8: (192, 960, 20000)}),
    "h200-sxm-141gb": ("H200-SXM5", "", {8: (176, 1800, None)}),
    "b200-sxm-180gb": ("B200-SXM6", "", {8: (248, 2048, None)}),
    "b300": ("B300-SXM6", "", {8: (224, 1920, None)}),
}
HYPERSTACK_ROOT_GB = 100


def hyperstack(rows: list[Row]) -> Iterator[Shape]:
    for row in (row for row in rows if row["as_of"] and row["gpu"] in HYPERSTACK):
        stem, resold_as, sizes = HYPERSTACK[row["gpu"]]
        for count, (vcpus, ram_gib, disk_gb) in sizes.items():
            disks = (flavors.get(count, (0, 0, None))[2] for *_, flavors in HYPERSTACK.values())
            least_gb = min(gb for gb in disks if gb is not None)
            resold = f"shadeform/hyperstack_{resold_as}{f'x{count}' if count > 1 else ''}"
            why = "not published: the smallest of its machines with as many GPUs"
            yield Shape(
                f"n3-{stem}x{count}",
                *(row, count, vcpus, ram_gib),
                HYPERSTACK_ROOT_GB + (least_gb if disk_gb is None else disk_gb),
                "seller-docs",
                {"in_skypilot_as": resold if resold_as else NOT_IN_SKYPILOT},
                {"local_nvme_gib": why} if disk_gb is None else {},
            )


NEBIUS_L40S_USD_H = 1.35  # without the host, which it prices apart for this GPU alone
NEBIUS_DATE = "2026-11-28"
INFINIBAND_GBPS = {"a100": 1600, "h100": 3200, "h200": 3200, "b200": 3200}  # of eight GPUs


def _infiniband(row: Row, gpus: int) -> Record:
    gbps = INFINIBAND_GBPS.get(row["gpu"][:4])
    return {"rdma_gbps": gbps} if gbps and gpus == 8 else {}


def nebius(rows: list[Row]) -> Iterator[Shape]:
    for row in (row for row in rows if row["vcpus"]):
        fields = _infiniband(row, int(row["gpus"]))
        if row["gpu"] == "l40s":
            host_usd_h = float(row["usd_per_hour"]) - int(row["gpus"]) * NEBIUS_L40S_USD_H
            fields["host_usd_h"] = round(host_usd_h, 4)
            row = row | {"as_of": NEBIUS_DATE, "source": "grp-1128", "spot_usd_per_hour": ""}
        yield _as_listed(row, row["instance"], "sky-sellers;seller-docs", **fields)


# Beyond those of the table: each GPU's name, count, vCPUs and RAM.
VERDA = (
    ("b300", "2B300.60V", 2, 60, 550),
    ("b300", "4B300.120V", 4, 120, 1100),
    ("b200-sxm-180gb", "2B200.60V", 2, 60, 368),
    ("b200-sxm-180gb", "4B200.120V", 4, 120, 736),
    ("h200-sxm-141gb", "2H200.141S.88V", 2, 88, 370),
    ("rtx-pro-6000", "2RTXPRO6000.60V", 2, 60, 180),
    ("rtx-pro-6000", "4RTXPRO6000.120V", 4, 120, 360),
    ("rtx6000-ada", "2RTX6000ADA.20V", 2, 20, 120),
)


def verda(rows: list[Row]) -> Iterator[Shape]:
    shaped = [row for row in rows if row["vcpus"]]
    yield from (_as_listed(row, row["instance"], "sky-sellers") for row in shaped)
    for gpu, name, gpus, vcpus, ram_gib in VERDA:
        rate = next(row for row in shaped if row["gpu"] == gpu)
        yield Shape(name, rate, gpus, vcpus, ram_gib, source="sky-sellers")


CRUSOE = {
    "a100-pcie-80gb": "a100-80gb",
    "a100-sxm4-80gb": "a100-80gb-sxm-ib",
    "l40s": "l40s-48gb",
    "h100-sxm5-80gb": "h100-80gb-sxm-ib",
    "h200-sxm-141gb": "h200-141gb-sxm-ib",
    "mi300x": "mi300x-192gb-ib",
}


def crusoe(rows: list[Row]) -> Iterator[Shape]:
    for row in (row for row in rows if row["gpu"] in CRUSOE):
        gpus = int(row["gpus"]) if row["vcpus"] else 8  # the others come only as whole nodes
        resold = f"shadeform/{row['instance']}" if row["vcpus"] else NOT_IN_SKYPILOT
        fields = {"in_skypilot_as": resold, **_infiniband(row, gpus)}
        shape = _as_listed(
            row, f"{CRUSOE[row['gpu']]}.{gpus}x", "sky-sellers;seller-docs", **fields
        )
        yield dataclasses.replace(shape, gpus=gpus)


ORACLE_A10 = {"as_of": "2026-10-01", "source": "oracle"}  # where its own list confirms the price


def oci(rows: list[Row]) -> Iterator[Shape]:
    for row in rows:
        row = row | ORACLE_A10 if row["gpu"] == "a10" else row
        if row["as_of"]:
            listed_as = row["instance"].split(".")[2]
            yield _as_listed(row, row["instance"], "sky-sellers", listed_as=listed_as)


VAST = {
    "a100-sxm4-80gb": "A100 SXM4",
    "a100-pcie-80gb": "A100 PCIE",
    "b200-sxm-180gb": "B200",
    "h100-sxm5-80gb": "H100 SXM",
    "h200-sxm-141gb": "H200",
    "l40s": "L40S",
}


def vast(rows: list[Row]) -> Iterator[Shape]:
    for row in (row for row in rows if row["gpu"] in VAST):
        fields: Record = {"marketplace": True, "network_gbps": SLOWEST_HOST_GBPS}
        fields |= {"listed_as": VAST[row["gpu"]], "in_skypilot_as": NOT_IN_SKYPILOT}
        for count in COUNTS:
            name = f"{count}x-{VAST[row['gpu']].replace(' ', '_')}"
            yield Shape(name, row, count, fields=fields, assumed=SLOW_HOST)
