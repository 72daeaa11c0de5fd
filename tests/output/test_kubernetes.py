"""Exports, applied by kubectl to a real API server and placed by the real scheduler."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace

import pytest
import yaml

from conftest import IMAGENET, load, require, run, run_json
from control_plane import ControlPlane
from kubernetes_nodes import (
    MANAGED,
    TYPE,
    ZONE,
    Machine,
    allocatable_mib,
    allocatable_millicpus,
    daemons,
    listed,
    node,
    zones,
)

# What only the user can supply.
SUPPLIED = (
    *("--name", "train", "--image", "example/train:1", "--command", "python train.py"),
    *("--results", "s3://example/results", "--cluster", "example", "--role", "example"),
)

# These rent out containers, in which no kubelet can run.
CONTAINERS_ONLY = ("runpod", "vast")
BIG_CLOUDS = ("aws", "azure", "gcp")
ONE_NODE = "--model resnet50 --max-nodes 1"
# Short of CPUs, the job is faster on two nodes whatever their network.
TWO_NODES = "--model resnet18 --cpu-ms 200 --minimize time --max-nodes 2 --max-global-batch 65536"
VARIANTS = {
    "aws": f"{ONE_NODE} --instance g6.4xlarge",
    "aws-spot": f"{ONE_NODE} --instance g6.4xlarge --market spot",
    "azure": f"{ONE_NODE} --instance Standard_NC24ads_A100_v4",
    "azure-spot": f"{ONE_NODE} --instance Standard_NC24ads_A100_v4 --market spot",
    "gcp": f"{ONE_NODE} --instance n1-highmem-8+1xT4",
    "gcp-spot": f"{ONE_NODE} --instance n1-highmem-8+1xT4 --market spot",
    "custom-shape": "--model resnet18 --instance n1-custom --gpu t4 --storage pd-balanced",
    "volume": f"{ONE_NODE} --instance g5.4xlarge --storage ebs-gp3",
    "ram": f"{ONE_NODE} --instance g6.12xlarge --storage ram",
    "fallbacks": f"{ONE_NODE} --cloud aws --gpu a10g,l4 --storage ebs-gp3 --top 12",
    "efa": "--model resnet50 --instance p4d.24xlarge --storage instance-nvme --deadline 3h",
    "helpers": "--model resnet50 --cpu-ms zen3=25 --cloud aws --gpu l40s --allow remote",
}


@dataclass
class Trial:
    """An export, the nodes that its pods may use, and where the scheduler put them."""

    row: dict
    manifest: str
    notes: str
    machines: list  # of (Machine, how many in each zone); the trainers' come first
    karpenter: str = ""
    nodes: dict = field(default_factory=dict)
    refusals: list = field(default_factory=list)
    pods: list = field(default_factory=list)

    def placed(self):
        return [self.nodes[pod["spec"]["nodeName"]] for pod in self.pods if is_bound(pod)]

    def zones(self):
        return {each["metadata"]["labels"].get(ZONE) for each in self.placed()}

    def why_pending(self):
        return [verdict(pod)["message"] for pod in self.pods if not is_bound(pod)]


def is_bound(pod):
    return "nodeName" in pod["spec"]


def verdict(pod):
    conditions = pod["status"].get("conditions", [])
    return next((each for each in conditions if each["type"] == "PodScheduled"), None)


def size_of(cloud, machine_type):
    if custom := re.search(r"custom-(\d+)-(\d+)", machine_type):
        return int(custom[1]), int(custom[2]) / 1024
    return next(
        (each["vcpus"], each["ram_gib"])
        for each in listed(cloud).values()
        if each.get("machine_type", each["name"]) == machine_type
    )


def machines_for(row, notes, karpenter):
    """What the user would start: the plan's machines, as the export's notes amend them."""
    instance = listed(row["cloud"]).get(row["instance"], {})
    shape = (row["machine_type"], row["vcpus_per_node"], row["ram_gib_per_node"])
    if larger := re.search(r"so (\S+) stands in", notes):
        shape = (larger[1], *size_of(row["cloud"], larger[1]))
    disk_gib, local = row["boot_disk_gib"] or 100, "the kubelet the local NVMe disk" in notes
    if karpenter:
        spec = next(d for d in yaml.safe_load_all(karpenter) if d["kind"] == "EC2NodeClass")["spec"]
        disk_gib = int(spec["blockDeviceMappings"][0]["ebs"]["volumeSize"].removesuffix("Gi"))
        local = spec.get("instanceStorePolicy") == "RAID0"
    elif asked := re.search(r"Give the kubelet ([\d,.]+) GiB", notes):
        disk_gib, local = float(asked[1].replace(",", "")), False
    if local:
        disk_gib = instance.get("local_nvme_gib") or row["storage"]["size_gib"]
    place = (row["cloud"], row["region"], row["market"])
    trainer = Machine(
        *place,
        *shape,
        gpu=row["gpu"],
        gpus=row["gpus_per_node"],
        arm=row["arm"],
        disk_gib=disk_gib,
        on_local_disk=local,
        efa=instance.get("rdma_interfaces", 0) if row["cloud"] == "aws" else 0,
    )
    machines = [(trainer, row["nodes"])]
    if remote := row["remote"]:
        shape = (remote["instance"], *size_of(row["cloud"], remote["instance"]))
        machines.append((Machine(*place, *shape), remote["nodes"]))
    return machines


def trial_of(folder, flags, catalog=(), exporting=()):
    plan = folder / "plan.json"
    run("recommend", *IMAGENET, "--top", 1, *flags.split(), *catalog, "-o", plan)
    row = load(plan)["recommendation"]
    if row["storage"]["kind"] == "file":  # which would need a claim, and is not staged
        exporting = (*exporting, "--data-from", "none")
    else:
        exporting = (*exporting, "--data-from", "s3://example/data")
    export = ("export", plan, *SUPPLIED, *catalog, *exporting, "--to")
    done = run(*export, "kubernetes")
    karpenter = run(*export, "karpenter").stdout if row["cloud"] == "aws" else ""
    machines = machines_for(row, done.stderr, karpenter)
    return Trial(row, done.stdout, done.stderr, machines, karpenter)


def family_trials(folder):
    """Each managed seller's GPUs, on its cheapest machine and on two of its dearest.

    A GPU that none of those sells is tried at another seller, or else in a cluster of one's own.
    """
    offers = defaultdict(list)
    for each in run_json("catalog", "list")["instances"]:
        on_sale = each["excluded"] in (None, "spot only") and not each["marketplace"]
        if on_sale and each["cloud"] not in CONTAINERS_ONLY:
            offers[each["cloud"], each["gpu"]].append(each)
    chosen = [key for key in offers if key[0] in MANAGED]
    for cloud, gpu in offers:
        if gpu not in {key[1] for key in chosen} or cloud not in {key[0] for key in chosen}:
            chosen.append((cloud, gpu))

    trials = {}
    for cloud, gpu in chosen:
        # Hosts with under 3 GiB a vCPU leave a pod too little memory, and the export says so.
        roomy = [each for each in offers[cloud, gpu] if each["ram_gib"] >= 3 * each["vcpus"]]
        by_size = sorted(roomy or offers[cloud, gpu], key=lambda e: (e["gpus"], e["vcpus"]))
        for count, flags, offer in ((1, ONE_NODE, by_size[0]), (2, TWO_NODES, by_size[-1])):
            if count <= (offer["max_nodes"] or count):
                market = "spot" if offer["excluded"] else "on-demand"
                where = f"--instance {offer['instance']} --region {offer['region']}"
                trials[cloud, gpu, count] = trial_of(folder, f"{flags} {where} --market {market}")

    unsold = sorted(gpus_of_the_catalog() - {gpu for _, gpu in chosen})
    own = folder / "own.csv"
    header = "cloud,instance,gpu,gpus,vcpus,ram_gib,on_demand_usd_h,network_gbps\n"
    own.write_text(header + "".join(f"lab,lab-{gpu},{gpu},2,32,256,1,25\n" for gpu in unsold))
    for gpu in unsold:
        flags = f"{TWO_NODES} --instance lab-{gpu} --data-location lab"
        trials["lab", gpu, 2] = trial_of(folder, flags, catalog=("--catalog", own))
    return trials


def gpus_of_the_catalog():
    return {each["id"] for each in run_json("catalog", "list", "gpus")["gpus"]}


def edited(trial, change):
    """The same trial, after `change` has edited the spec of each Job's pod."""
    documents = list(yaml.safe_load_all(trial.manifest))
    for document in documents:
        if document["kind"] == "Job":
            change(document["spec"]["template"]["spec"])
    return replace(trial, manifest=yaml.safe_dump_all(documents))


def asking(**amounts):
    def change(pod):
        for resources in pod["containers"][0]["resources"].values():
            resources.update(amounts)

    return lambda trial: edited(trial, change)


def on_nodes_with(**changes):
    return lambda trial: replace(
        trial, machines=[(replace(machine, **changes), n) for machine, n in trial.machines]
    )


# Each makes one change to a variant that binds, after which its pods must stay Pending.
MISFITS = {
    "nominal-cpus": ("aws", asking(cpu="16")),
    "nominal-memory": ("aws", asking(memory="64Gi")),
    "no-room-for-daemons": ("aws", asking(cpu="15890m")),
    "no-toleration": ("aws", lambda trial: edited(trial, lambda pod: pod.pop("tolerations"))),
    "other-type": ("aws", on_nodes_with(type="g5.4xlarge")),
    "other-region": ("aws", on_nodes_with(region="us-west-2")),
    "other-gpu-on-that-host": ("gcp", on_nodes_with(gpu="p4")),
    "small-disk": ("volume", on_nodes_with(disk_gib=100)),
    "no-efa": ("efa", on_nodes_with(efa=0)),
    **{f"{c}-dearer": (f"{c}-spot", on_nodes_with(market="on-demand")) for c in BIG_CLOUDS},
    **{f"{c}-interruptible": (c, on_nodes_with(market="spot")) for c in BIG_CLOUDS},
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    require("consumers")
    with ControlPlane(tmp_path_factory.mktemp("cluster")) as plane:
        plane.start()
        yield plane


def add_pool(cluster, pool, trial):
    """A namespace, whose pods can have only the trial's nodes. Several pods get two zones."""
    only = {"scheduler.alpha.kubernetes.io/node-selector": f"pool={pool}"}
    cluster.create("/api/v1/namespaces", {"metadata": {"name": pool, "annotations": only}})
    trial.nodes = {}
    several = sum(count for _, count in trial.machines) > 1
    for machine, count in trial.machines:
        for zone in zones(machine)[: 1 + several] * count:
            name = f"{pool}-{len(trial.nodes)}"
            trial.nodes[name] = node(machine, name, zone, pool)
            cluster.create("/api/v1/nodes", trial.nodes[name])
            cluster.create("/api/v1/namespaces/kube-system/pods", daemons(machine, name))


def schedule(cluster, trials, folder):
    pools = {f"pool{index}": trial for index, trial in enumerate(trials)}
    accounts = "/api/v1/namespaces/kube-system/serviceaccounts"
    cluster.wait_for(lambda: cluster.items(accounts), "the controllers to start")
    for pool, trial in pools.items():
        add_pool(cluster, pool, trial)
        # One kubectl serves all the namespaces, and it reads the export's own text.
        text = re.sub(r"(?m)^metadata:$", f"metadata:\n  namespace: {pool}", trial.manifest)
        (folder / f"{pool}.yaml").write_text(text)
    done = cluster.kubectl("apply", "--validate=strict", "-f", folder)
    for pool, trial in pools.items():
        trial.refusals = [line for line in done.stderr.splitlines() if f"{pool}.yaml" in line]
    assert len(done.stderr.splitlines()) == sum(len(t.refusals) for t in trials), done.stderr

    def judged():
        wanted = sum(job["spec"]["parallelism"] for job in cluster.items("/apis/batch/v1/jobs"))
        pods = cluster.items("/api/v1/pods?fieldSelector=metadata.namespace!=kube-system")
        return len(pods) == wanted and all(map(verdict, pods)) and pods

    pods = cluster.wait_for(judged, "the scheduler to judge every pod")
    for pool, trial in pools.items():
        trial.pods = [pod for pod in pods if pod["metadata"]["namespace"] == pool]


@pytest.fixture(scope="module")
def trials(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plans")
    found = {name: trial_of(folder, flags) for name, flags in VARIANTS.items()}
    found |= {name: change(found[base]) for name, (base, change) in MISFITS.items()}
    found |= family_trials(folder)
    found["free-to-spread"] = edited(found["efa"], lambda pod: pod["affinity"].pop("podAffinity"))
    found["aws-zone"] = trial_of(folder, VARIANTS["efa"], exporting=("--zone", "us-east-1b"))
    on_azure = f"{TWO_NODES} --instance Standard_ND96asr_v4"
    found["azure-zone"] = trial_of(folder, on_azure, exporting=("--zone", "2"))
    schedule(cluster, list(found.values()), tmp_path_factory.mktemp("manifests"))
    return found


def faults(trial):
    """Nothing, if every pod has a node to itself and all are in one zone."""
    if trial.refusals or trial.why_pending():
        return trial.refusals + trial.why_pending()[:1]
    nodes = {each["metadata"]["name"] for each in trial.placed()}
    if not len(trial.pods) == len(nodes) == sum(count for _, count in trial.machines):
        return [f"{len(trial.pods)} pods on {len(nodes)} nodes"]
    return [] if len(trial.zones()) == 1 else [f"spread over {trial.zones()}"]


def families(trials):
    return {key: trial for key, trial in trials.items() if isinstance(key, tuple)}


def test_the_nodes_offer_what_karpenter_publishes_for_a_g6():
    machine = Machine("aws", "us-east-1", "on-demand", "g6.4xlarge", vcpus=16, ram_gib=64)
    assert (allocatable_millicpus(machine), allocatable_mib(machine)) == (15890, 57691)


def test_every_gpu_in_the_catalog_is_tried(trials):
    tried = families(trials)
    assert {trial.row["gpu"] for trial in tried.values()} == gpus_of_the_catalog()
    assert all(trial.row["nodes"] == count for (_, _, count), trial in tried.items())


@pytest.mark.parametrize("seller", [*MANAGED, "others"])
def test_the_scheduler_binds_every_family(trials, seller):
    found = {
        key: faults(trial)
        for key, trial in families(trials).items()
        if seller == (key[0] if key[0] in MANAGED else "others")
    }
    assert found and {key: why for key, why in found.items() if why} == {}


def test_a_seller_that_may_not_label_its_nodes_gets_a_note(trials):
    for (cloud, _, _), trial in families(trials).items():
        assert (f"{TYPE}={trial.row['machine_type']}" in trial.notes) == (cloud not in MANAGED)


@pytest.mark.parametrize("name", VARIANTS)
def test_the_scheduler_binds_each_market_and_set_up(trials, name):
    assert faults(trials[name]) == []


def test_the_variants_are_what_they_are_called(trials):
    assert trials["efa"].row["rdma"] and trials["helpers"].row["remote"]
    assert "preferredDuringScheduling" in trials["fallbacks"].manifest
    assert "custom" in trials["custom-shape"].machines[0][0].type


@pytest.mark.parametrize("name", MISFITS)
def test_a_pod_stays_pending_where_it_does_not_belong(trials, name):
    trial = trials[name]
    assert faults(trials[MISFITS[name][0]]) == []
    assert trial.pods and not trial.placed()


def test_it_is_the_export_that_keeps_the_pods_in_one_zone(trials):
    assert len(trials["free-to-spread"].zones()) == 2


@pytest.mark.parametrize(("name", "zone"), [("aws-zone", "us-east-1b"), ("azure-zone", "eastus-2")])
def test_the_pods_go_to_the_zone_that_is_named(trials, name, zone):
    assert faults(trials[name]) == [] and trials[name].zones() == {zone}


def test_kubectl_is_strict(cluster, trials):
    misspelt = trials["aws"].manifest.replace("tolerations:", "toleration:")
    done = cluster.kubectl("apply", "--validate=strict", "-f", "-", input=misspelt)
    assert done.returncode == 1 and "unknown field" in done.stderr


@pytest.fixture(scope="module")
def try_karpenter(cluster, reference):
    """Has the API server judge a document by Karpenter's own definitions, with their CEL rules."""
    for path in (reference / "schemas").glob("karpenter*.yaml"):
        for verb in (("create",), ("wait", "--for=condition=established", "--timeout=120s")):
            done = cluster.kubectl(*verb, "-f", path)
            assert done.returncode == 0, done.stderr
    flags = ("--validate=strict", "--dry-run=server", "--warnings-as-errors")
    return lambda text: cluster.kubectl("create", *flags, "-f", "-", input=text)


def test_the_api_server_takes_every_karpenter_export(try_karpenter, trials):
    exports = sorted({trial.karpenter for trial in trials.values()} - {""})
    done = try_karpenter("---\n".join(exports))
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("nodepool.karpenter.sh/train created") == len(exports) > 20


def test_karpenters_rules_do_run(try_karpenter, trials):
    both = trials["aws"].karpenter.replace("  role:", "  instanceProfile: x\n  role:")
    assert "must specify exactly one of" in try_karpenter(both).stderr


def test_a_karpenter_pool_would_launch_the_nodes_that_the_pods_took(trials):
    for name, trial in trials.items():
        if trial.karpenter and name not in MISFITS:
            pool = next(yaml.safe_load_all(trial.karpenter))["spec"]["template"]["spec"]
            allowed = {each["key"]: each["values"] for each in pool["requirements"]}
            assert any(
                all(each["metadata"]["labels"][key] in allowed[key] for key in allowed)
                and [t["key"] for t in each["spec"]["taints"]] == [t["key"] for t in pool["taints"]]
                for each in trial.nodes.values()
            ), name
