"""The Node that a seller's Kubernetes registers for a machine, by the rules that it publishes.

Nothing here looks at what an exported pod asks for.
"""

import functools
import math
import re
from dataclasses import dataclass

from conftest import ROOT, load

TYPE = "node.kubernetes.io/instance-type"
ZONE = "topology.kubernetes.io/zone"
EFA = "vpc.amazonaws.com/efa"
# The sellers whose managed Kubernetes is known to label a node with its type.
MANAGED = ("aws", "azure", "crusoe", "gcp", "nebius", "oci")
# Millicpus and MiB that the daemon pods of a GPU node ask for, in a cluster with the usual add-ons.
DAEMONS = {
    "aws": {"aws-node": (50, 0), "kube-proxy": (100, 0), "ebs-csi": (30, 120), "efa": (10, 20)},
    "azure": {
        "kube-proxy": (100, 0),
        "ip-masq-agent": (100, 50),
        "cloud-node-manager": (50, 50),
        "cns": (40, 250),
        "csi-azuredisk": (30, 60),
        "csi-azurefile": (30, 60),
    },
    "gcp": {
        "kube-proxy": (100, 0),
        "fluentbit": (105, 230),
        "gpu-device-plugin": (150, 80),
        "metadata-server": (100, 100),
        "metrics-agent": (20, 110),
        "pdcsi": (10, 20),
    },
}
OTHER_DAEMONS = {"kube-proxy": (100, 0), "network": (100, 100), "storage": (30, 120)}
EKS_PODS = {2: 29, 8: 58, 48: 234, math.inf: 737}  # by vCPUs, for the machines without a GPU
AKS_MILLICPUS = {1: 60, 2: 100, 4: 140, 8: 180, 16: 260, 32: 420, 64: 740}


@dataclass(frozen=True)
class Machine:
    cloud: str
    region: str
    market: str
    type: str
    vcpus: float
    ram_gib: float
    gpu: str | None = None
    gpus: int = 0
    arm: bool = False
    disk_gib: float = 100
    on_local_disk: bool = False
    efa: int = 0


@functools.cache
def listed(cloud):
    path = ROOT / f"catalogs/clouds/{cloud}.json"
    return {each["name"]: each for each in load(path)["instances"]} if path.exists() else {}


def max_pods(machine):
    if machine.cloud == "aws":
        usual = next(pods for vcpus, pods in EKS_PODS.items() if machine.vcpus <= vcpus)
        return listed("aws")[machine.type].get("max_pods", usual)
    return 250 if machine.cloud == "azure" else 110


def in_bands(amount, *bands):
    """Each band is a width, and the share of it that is reserved."""
    reserved = 0
    for width, share in bands:
        reserved += share * min(amount, width)
        amount = max(amount - width, 0)
    return reserved


def allocatable_millicpus(machine):
    if machine.cloud == "azure":
        cores = max(size for size in AKS_MILLICPUS if size <= machine.vcpus)
        reserved = AKS_MILLICPUS[cores] + (machine.vcpus - cores) * (10 if cores >= 4 else 20)
    else:
        reserved = in_bands(machine.vcpus, (1, 60), (1, 10), (2, 5), (math.inf, 2.5))
    return math.floor(1000 * machine.vcpus - reserved)


def allocatable_mib(machine):
    nominal, eviction = 1024 * machine.ram_gib, 100
    if machine.cloud == "aws":  # as Karpenter reckons it before it launches a node
        capacity = math.floor(0.925 * (nominal - 64 * machine.arm))
        return capacity - (11 * max_pods(machine) + 255) - eviction
    if machine.cloud == "azure":
        reserved = min(20 * max_pods(machine) + 50, nominal / 4)
    else:  # GKE's rule, which also stands in for sellers that publish none
        bands = ((4, 0.25), (4, 0.2), (8, 0.1), (112, 0.06), (math.inf, 0.02))
        reserved = 1024 * in_bands(machine.ram_gib, *bands)
    return math.floor(0.95 * nominal - reserved - eviction)  # the kernel keeps 2% to 5%


def allocatable_disk_gib(machine):
    size, reserved = machine.disk_gib, 1
    if machine.cloud == "gcp" and machine.on_local_disk:
        reserved = {1: 50, 2: 75}.get(round(size / 375), 100)
    elif machine.cloud == "gcp":
        reserved = min(size / 2, 0.35 * size + 6, 100)
    return 0.9 * size - reserved


def gpu_resource(machine):
    return "amd.com/gpu" if machine.gpu.startswith("mi") else "nvidia.com/gpu"


def gke_accelerator(gpu):
    family = gpu.split("-")[0]
    older = family in ("k80", "p4", "p100", "t4", "v100")
    return f"nvidia-tesla-{family}" if older else f"nvidia-{family}"


def zones(machine):
    """Two of its region. The other sellers' clusters are in one place, and have no such label."""
    ends = {
        "aws": ("a", "b"),
        "azure": ("-1", "-2"),
        "gcp": ("-a", "-b"),
        "oci": ("-AD-1", "-AD-2"),
    }
    return [machine.region + end for end in ends.get(machine.cloud, ())] or [None, None]


def labels(machine, zone):
    spot = machine.market == "spot"
    found = {
        TYPE: machine.type,
        ZONE: zone,
        "topology.kubernetes.io/region": machine.region.replace("any", "somewhere"),
        "kubernetes.io/arch": "arm64" if machine.arm else "amd64",
        "kubernetes.io/os": "linux",
    }
    if machine.cloud == "aws":
        found["karpenter.sh/capacity-type"] = machine.market
    elif machine.cloud == "azure":
        found["kubernetes.azure.com/scalesetpriority"] = "spot" if spot else None
    elif machine.cloud == "gcp":
        found[TYPE] = re.sub("^n1-custom", "custom", machine.type)  # as Compute Engine names it
        found["cloud.google.com/gke-accelerator"] = machine.gpu and gke_accelerator(machine.gpu)
        found["cloud.google.com/gke-spot"] = "true" if spot else None
    elif machine.cloud == "nebius":
        found[TYPE], found["nebius.com/resource-preset"] = machine.type.split("_")
    return {key: value for key, value in found.items() if value}


def taints(machine):
    found = {gpu_resource(machine): "present"} if machine.gpu else {}
    if machine.cloud == "azure" and machine.gpu:
        found["sku"] = "gpu"  # which AKS's guide to GPU pools sets
    if machine.cloud == "azure" and machine.market == "spot":
        found["kubernetes.azure.com/scalesetpriority"] = "spot"
    return [{"key": key, "value": value, "effect": "NoSchedule"} for key, value in found.items()]


def node(machine, name, zone, pool):
    resources = {
        "cpu": f"{allocatable_millicpus(machine)}m",
        "memory": f"{allocatable_mib(machine)}Mi",
        "ephemeral-storage": f"{math.floor(1024 * allocatable_disk_gib(machine))}Mi",
        "pods": str(max_pods(machine)),
        **({gpu_resource(machine): str(machine.gpus)} if machine.gpu else {}),
        **({EFA: str(machine.efa)} if machine.efa else {}),
    }
    own = {"kubernetes.io/hostname": name, "pool": pool}
    return {
        "metadata": {"name": name, "labels": labels(machine, zone) | own},
        "spec": {"taints": taints(machine)},
        "status": {"capacity": resources, "allocatable": resources},
    }


def daemons(machine, node_name):
    """All of a node's daemons as one pod, which takes the same room."""
    containers = [
        {
            "name": name,
            "image": name,
            "resources": {"requests": {"cpu": f"{millicpus}m", "memory": f"{mib}Mi"}},
        }
        for name, (millicpus, mib) in DAEMONS.get(machine.cloud, OTHER_DAEMONS).items()
    ]
    spec = {
        "nodeName": node_name,
        "containers": containers,
        "tolerations": [{"operator": "Exists"}],
    }
    return {"metadata": {"name": node_name}, "spec": spec}
