"""The clouds that sell little but GPUs. None has an object store in the tables."""

import dataclasses
from collections.abc import Callable, Iterator

from common.tables import Record, Row, number, without_blanks

from . import seller_shapes as shapes
from .instances import InstanceBuilder
from .prices import Origins
from .seller_shapes import Shape
from .terms import billed_by

SOURCE_KEYS = {"grp-1128": "gpurentalprices", "gpi-1128": "gpu-price-index", "oracle": "oracle"}
DEAREST_USD_GIB_MONTH = 0.2  # that any of them with a fixed price publishes for a disk
DISK = "disk"


@dataclasses.dataclass(frozen=True)
class Seller:
    shapes: Callable[[list[Row]], Iterator[Shape]]
    feeds: Record
    billed_by_s: int | None = None  # like the disk's price, None where it was not published
    disk_usd_gib_month: float | None = None
    joins_nodes: bool = False  # only where a launcher or its own manual says so
    has_regions: bool = False
    includes_disk: bool = False
    more: Record = dataclasses.field(default_factory=dict)


def _scraped(*names: str) -> Record:
    return {"gpurentalprices": list(names)}


SPENDING_LIMIT = {"name": "spending", "title": "its spending limit", "unit": "usd-per-hour"}
SELLERS = {
    "runpod": Seller(
        *(shapes.runpod, _scraped("runpod"), 1, 0.1),
        more={"quotas": [{**SPENDING_LIMIT, "usual": 80}]},
    ),
    "hyperstack": Seller(shapes.hyperstack, _scraped("hyperstack"), 60, includes_disk=True),
    "nebius": Seller(shapes.nebius, _scraped("nebius"), 1, joins_nodes=True, has_regions=True),
    "verda": Seller(shapes.verda, _scraped("verda", "datacrunch")),
    "crusoe": Seller(shapes.crusoe, _scraped("crusoe"), joins_nodes=True),
    "oci": Seller(shapes.oci, {"oracle": ["oracle"]}, joins_nodes=True),
    # Each host sets its own fees. These are the dearest in a recording of its offers.
    "vast": Seller(shapes.vast, {"vast": ["vast"]}, 1, 0.52, more={"ingress_usd_gib": 0.0044}),
}


def _disk(seller: Seller, regions: list[str]) -> Record:
    why = "not published: those of AWS's plainest SSD"
    usd = seller.disk_usd_gib_month
    return {
        **{"name": DISK, "kind": "block", "latency_ms": 1, "max_iops": 3000, "max_mib_s": 125},
        "max_gib": 4096,
        "source": "seller-docs" if usd else "unverified",
        "unverified": [] if usd else ["usd_gb_month"],
        "assumed": dict.fromkeys(("max_iops", "max_mib_s"), why),
        "prices": [{"usd_gib_month": usd or DEAREST_USD_GIB_MONTH, "regions": regions}],
    }


def _least_per_gpu(known: list[tuple[str, float, float]], gpu: str) -> tuple[float, float]:
    alike = [entry for entry in known if entry[0] == gpu] or known
    return min(entry[1] for entry in alike), min(entry[2] for entry in alike)


def _record(
    cloud: str, shape: Shape, builder: InstanceBuilder, known: list[tuple[str, float, float]]
) -> Record:
    gpu, assumed = shape.rate["gpu"], dict(shape.assumed)
    vcpus, ram_gib = shape.vcpus, shape.ram_gib
    if not vcpus or not ram_gib:
        vcpus, ram_gib = (int(shape.gpus * each) for each in _least_per_gpu(known, gpu))
        assumed |= dict.fromkeys(
            ("vcpus", "ram_gib"), "not published: the least sold with this GPU"
        )
    on_board = "sxm" in gpu or gpu in ("b300", "mi300x")
    sources = [_source_of(shape.rate), *filter(None, shape.source.split(";"))]
    row = dict.fromkeys(builder.rows[0], "") | {
        **{"cloud": cloud, "name": shape.name, "family": gpu, "arch": "x86_64"},
        **{"vcpus": str(vcpus), "ram_gib": str(ram_gib), "local_nvme_gb": str(shape.disk_gb)},
        **{"gpu_id": gpu, "gpu_model": gpu.split("-")[0].upper(), "gpu_count": str(shape.gpus)},
        "gpu_interconnect": "nvswitch" if on_board and shape.gpus > 1 else "none",
        "source": ";".join(sources),
    }
    record = builder.record(row) | shape.fields
    record["assumed"] |= assumed
    return record if SELLERS[cloud].joins_nodes else {**record, "max_nodes": 1}


def _source_of(rate: Row) -> str:
    return SOURCE_KEYS[rate["source"].split(";")[0]]


def _prices(shape: Shape, seller: Seller, origins: Origins) -> list[list[object]]:
    rate = shape.rate
    row: list[object] = [rate["region"] if seller.has_regions else "any"]
    for column in ("usd_per_hour", "spot_usd_per_hour"):
        usd_h = number(rate[column])
        origin = origins.index(_source_of(rate), rate["as_of"]) if usd_h else None
        row += [usd_h and round(usd_h * shape.gpus / int(rate["gpus"]), 4), origin]
    return [row]


def seller_clouds(
    rates: list[Row], builder: InstanceBuilder, others: list[Record], local_disk: Record
) -> Iterator[Record]:
    """`others` are the large clouds' machines, and `local_disk` the tier that comes with them."""
    sold = {
        cloud: list(seller.shapes([row for row in rates if row["cloud"].split("-")[0] == cloud]))
        for cloud, seller in SELLERS.items()
    }
    sizes = [
        (m["gpu"], m["gpus"], m["vcpus"], m["ram_gib"]) for m in others if m.get("gpus", 0) >= 1
    ]
    sizes += [(s.rate["gpu"], s.gpus, s.vcpus, s.ram_gib) for all in sold.values() for s in all]
    known = [(gpu, vcpus / gpus, gib / gpus) for gpu, gpus, vcpus, gib in sizes if vcpus]
    for cloud, seller in SELLERS.items():
        origins = Origins()
        records = [
            {**_record(cloud, shape, builder, known), "prices": _prices(shape, seller, origins)}
            for shape in sold[cloud]
        ]
        regions = sorted({"any"} | {record["prices"][0][0] for record in records})
        local = [{**local_disk, "prices": [{"regions": regions}]}] if seller.includes_disk else []
        yield without_blanks(
            {
                **{"cloud": cloud, "default_region": "any", "gives_way": True},
                **{"not_in_skypilot": True, "feeds": seller.feeds, "data_from": "aws"},
                "boot_disk": None if seller.includes_disk else DISK,
                "terms": billed_by(seller.billed_by_s),
                **seller.more,
                "price_origins": origins.records,
                "storage": [*local, _disk(seller, regions)],
                "instances": records,
            }
        )
