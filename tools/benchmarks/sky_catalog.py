"""Our machines and prices as SkyPilot's offline catalog, and its optimizer run over them."""

import csv
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from loaders.bench import ROOT

from .search import Run, timed_command

RESOLD = {"hyperstack": "shadeform", "crusoe": "shadeform"}  # it has no other way to these
ZONED = ("aws", "gcp", "oci", "runpod")
COLUMNS = [
    "InstanceType",
    "AcceleratorName",
    "AcceleratorCount",
    "vCPUs",
    "MemoryGiB",
    "GpuInfo",
    "Price",
    "SpotPrice",
    "Region",
    "AvailabilityZone",
    "Generation",
    "Arch",
    "LocalDiskType",
    "NVMeSupported",
    "LocalDiskSize",
    "LocalDiskCount",
]
IDENTITY = ("InstanceType", "AcceleratorName", "AcceleratorCount", "Region")


def sky_name(gpu: str) -> str:
    if gpu.startswith("rtx-pro"):
        return gpu.replace("-", "").upper()
    name = gpu.removeprefix("rtx-").removeprefix("quadro-").split("-")[0].upper()
    return name + "-80GB" if name == "A100" and "80gb" in gpu else name


def _is_offered(machine: dict[str, Any]) -> bool:
    """By a default search, so that SkyPilot is not handed a machine that we would not name."""
    return not any(machine.get(key) for key in ("marketplace", "unavailable", "sold_out_on"))


def _rows(cloud: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """One zone a region. On GCP, SkyPilot wants a row for the host and another for its GPUs."""
    gcp = cloud["cloud"] == "gcp"
    hosts = {m["name"]: {row[0]: row for row in m.get("prices", [])} for m in cloud["instances"]}
    for machine in filter(_is_offered, cloud["instances"]):
        gpus = (
            {"AcceleratorName": sky_name(machine["gpu"]), "AcceleratorCount": machine["gpus"]}
            if machine.get("gpu")
            else {}
        )
        for region, on_demand, _, spot, *_ in machine.get("prices", []):
            place = {"Region": "us-east-1" if region == "any" else region}
            if cloud["cloud"] in ZONED:
                place["AvailabilityZone"] = place["Region"] + ("-a" if gcp else "a")
            host = {
                "InstanceType": machine["name"],
                "vCPUs": machine["vcpus"],
                "MemoryGiB": machine["ram_gib"],
                "Price": on_demand,
                "SpotPrice": spot,
                "Generation": "V2",
                "Arch": machine.get("architecture"),
                **place,
            }
            if not gcp or not gpus:
                yield host | gpus
            elif "+" not in machine["name"]:
                yield from (host, gpus | place | {"Price": 0, "SpotPrice": 0})
            elif alone := hosts[machine["machine_type"]].get(region):
                prices = {"Price": (on_demand, alone[1]), "SpotPrice": (spot, alone[3])}
                yield (
                    gpus | place | {k: a and b and round(a - b, 3) for k, (a, b) in prices.items()}
                )


def write_catalog(home: Path) -> list[str]:
    """Returns each model of GPU, at the smallest count that is sold."""
    tables: dict[str, dict[tuple[Any, ...], dict[str, Any]]] = {}
    for path in sorted((ROOT / "catalogs/clouds").iterdir()):
        for row in _rows(json.loads(path.read_text())):
            table = tables.setdefault(RESOLD.get(path.stem, path.stem), {})
            table[tuple(row.get(key) for key in IDENTITY)] = row
    folder = home / ".sky/catalogs/v8"
    counts: dict[str, int] = {}
    for cloud, rows in tables.items():
        (folder / cloud).mkdir(parents=True, exist_ok=True)
        with (folder / cloud / "vms.csv").open("w", newline="") as file:
            # It would drop each row whose zone is blank.
            columns = [c for c in COLUMNS if c != "AvailabilityZone" or cloud in ZONED]
            writer = csv.DictWriter(file, columns)
            writer.writeheader()
            writer.writerows(rows.values())
        for row in rows.values():
            if row.get("AcceleratorCount", 0) >= 1:
                name = row["AcceleratorName"]
                counts[name] = min(counts.get(name, 8), int(row["AcceleratorCount"]))
    (folder / "oci/images.csv").write_text("Tag,Region,ImageId\n")
    (folder / "common").mkdir(exist_ok=True)
    (folder / "common/accelerators.csv").write_text(
        "AcceleratorName,Clouds\n"
        + "".join(f"{name},\"['AWS', 'Azure', 'GCP', 'Lambda']\"\n" for name in counts)
    )
    return [f"{name}:{count}" for name, count in sorted(counts.items())]


def python() -> str:
    folder = subprocess.check_output([ROOT / "tools/python-env", "consumers"], text=True)
    return folder.strip() + "/bin/python"


def choose(interpreter: str, home: Path, gpus: list[str], nodes: int = 1) -> Run:
    program = Path(__file__).with_name("sky_choose.py")
    env = {"HOME": str(home), "PATH": "/usr/bin:/bin", "SKYPILOT_DISABLE_USAGE_COLLECTION": "1"}
    return timed_command([interpreter, str(program), str(nodes), *gpus], env)
