"""What exports need beyond shapes and prices: zones, network interfaces and SageMaker."""

import json
from collections import defaultdict
from pathlib import Path

from common.tables import Record, Row, read_table, without_blanks

from .gpus import gpu_id_of

# Model-labelled, and in no table that we hold. Azure's other regions have no zones.
AZURE_ZONED = """australiaeast brazilsouth canadacentral centralindia centralus eastasia eastus
eastus2 francecentral germanywestcentral italynorth japaneast koreacentral northeurope norwayeast
polandcentral southafricanorth southcentralus southeastasia spaincentral swedencentral
switzerlandnorth uaenorth uksouth westeurope westus2 westus3"""

# The GPU families of CreateTrainingJob in botocore 1.45, which has every size of them but metal.
SAGEMAKER_FAMILIES = "g4dn g5 g6 g6e g7 g7e p3 p3dn p4d p4de p5 p5e p5en p6-b200 p6-b300"


def sagemaker_terms(records: list[Record]) -> Record:
    """Five prices are known: of p5, p4d, g5 and two of g4dn. The others follow their pattern."""
    shares = {}
    for record in records:
        family, _, size = record["name"].partition(".")
        if family in SAGEMAKER_FAMILIES.split() and size != "metal":
            on_g = 0.4 if size == "xlarge" else 0.25
            shares[record["name"]] = 0.15 if family.startswith("p") else on_g
    return {"sagemaker": {"source": "unverified", "surcharge_share": shares}} if shares else {}


def aws_interfaces(cloud_folder: Path) -> dict[str, Record]:
    """EKS gives each pod an address of the first network card, and two pods use the host's."""
    path = cloud_folder / "feeds/aws_describe_instance_types_gpu.json"
    records = {}
    for machine in json.loads(path.read_text(encoding="utf-8"))["InstanceTypes"]:
        network = machine["NetworkInfo"]
        card = network["NetworkCards"][network["DefaultNetworkCardIndex"]]
        addresses = card["MaximumNetworkInterfaces"] * (network["Ipv4AddressesPerInterface"] - 1)
        records[machine["InstanceType"]] = without_blanks(
            {
                "max_pods": addresses + 2,
                "rdma_interfaces": network.get("EfaInfo", {}).get("MaximumEfaInterfaces"),
            }
        )
    return records


def _gcp_zones(cloud_folder: Path, instances: list[Row]) -> list[Record]:
    """For each GPU, the first zone of each region that sells it."""
    sold = defaultdict(set)
    for row in read_table(cloud_folder / "feeds/skypilot_gcp_vms.csv"):
        sold[row["InstanceType"] or row["AcceleratorName"]].add(row["AvailabilityZone"])
    by_gpu = defaultdict(set, {"": set().union(*sold.values())})
    for row in instances:
        if row["cloud"] == "gcp" and row["gpu_model"]:
            attached = "machine_type" in row
            by_gpu[gpu_id_of(row)] |= sold[row["gpu_model"] if attached else row["name"]]
    return [
        without_blanks({"gpu": gpu, "by_region": dict(sorted(first.items()))})
        for gpu, zones in sorted(by_gpu.items())
        if (first := {zone[:-2]: zone for zone in sorted(filter(None, zones), reverse=True)})
    ]


def zones_of(cloud: str, regions: list[str], folder: Path, instances: list[Row]) -> list[Record]:
    if cloud == "gcp":
        known = _gcp_zones(folder, instances)
        # Every region has a zone b, which is all that we know of most.
        known[0]["by_region"] = {r: f"{r}-b" for r in regions} | known[0]["by_region"]
        return known
    if cloud == "aws":  # accounts do not agree on which zone a letter means, so any is as good
        return [{"by_region": {region: f"{region}a" for region in regions}}]
    if cloud == "azure":
        return [{"by_region": {r: "1" for r in regions if r in AZURE_ZONED.split()}}]
    return []
