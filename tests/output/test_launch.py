"""An export starts, trains as one job in one zone, and stops billing when it ends."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from conftest import IMAGENET, changed, load, python_with, run
from test_exports import ANYWHERE, TARGETS, documents, export

ZONE_LABEL = "topology.kubernetes.io/zone"


@pytest.fixture
def plan_on(tmp_path):
    def planned(instance, *flags):
        job = ("--model", "resnet50", *IMAGENET, "--instance", instance, *flags)
        run("recommend", *job, "-o", tmp_path / "plan.json")
        return tmp_path / "plan.json"

    return planned


def pod_of(job):
    return job["spec"]["template"]["spec"]


def requests_of(path):
    return pod_of(documents(path, "kubernetes")[0])["containers"][0]["resources"]["requests"]


def zones_in(path, target, *flags):
    """Of each group of machines that the export makes."""
    text = export(path, target, *flags).stdout
    if target == "env":
        return [line.split("=")[1].strip("'") for line in text.splitlines() if "_ZONE=" in line]
    found = list(yaml.safe_load_all(text))
    if target == "skypilot":
        wanted = [task["resources"] for task in found if "resources" in task]
        return [
            one["infra"].split("/")[2] for each in wanted for one in each.get("ordered", [each])
        ]
    if target == "karpenter":
        pools = [pool["spec"]["template"]["spec"] for pool in found if pool["kind"] == "NodePool"]
        rules = [{rule["key"]: rule["values"] for rule in pool["requirements"]} for pool in pools]
        return [zone for each in rules for zone in each[ZONE_LABEL]]
    if target == "eksctl":
        return [
            zone for group in found[0]["managedNodeGroups"] for zone in group["availabilityZones"]
        ]
    if target == "ray":
        return [found[0]["provider"]["availability_zone"]]
    return [found[0]["advisor"]["zone"]]


@pytest.mark.parametrize("target", ["skypilot", "karpenter", "eksctl", "ray", "terraform", "env"])
@pytest.mark.parametrize("name", ["nodes", "helpers"])
def test_machines_that_talk_share_a_zone(plans, name, target):
    (zone,) = set(zones_in(plans[name], target))
    assert zone[:-1] == "us-east-1"
    assert set(zones_in(plans[name], target, "--zone", "us-east-1f")) == {"us-east-1f"}


@pytest.mark.parametrize("name", ["nodes", "helpers"])
def test_pods_follow_the_first_and_a_group_has_one_subnet(plans, name):
    for job in [each for each in documents(plans[name], "kubernetes") if each["kind"] == "Job"]:
        affinity = pod_of(job)["affinity"]["podAffinity"]
        (rule,) = affinity["requiredDuringSchedulingIgnoredDuringExecution"]
        assert rule["topologyKey"] == ZONE_LABEL
        assert rule["labelSelector"]["matchLabels"] == job["spec"]["template"]["metadata"]["labels"]
    assert documents(plans[name], "aws-asg")[0]["VPCZoneIdentifier"] == "subnet-a"


def test_one_machine_may_go_to_any_zone_of_its_region(plans):
    assert documents(plans["fast-volume"], "aws-asg")[0]["VPCZoneIdentifier"] == "subnet-a,subnet-b"
    assert zones_in(plans["fast-volume"], "terraform") == [None]
    assert "no zone on Azure" in export(plans["azure"], "skypilot", "--zone", 2, code=2).stderr
    assert (
        "not in us-east-1" in export(plans["nodes"], "ray", "--zone", "eu-west-1a", code=2).stderr
    )


@pytest.mark.parametrize("target", TARGETS)
def test_a_raised_global_batch_is_in_every_export(plans, target):
    row = load(plans["nodes"])["recommendation"]
    done = export(plans["nodes"], target)
    assert f"global batch from {row['batch_per_gpu']} to {row['global_batch']:,}" in " ".join(
        done.stderr.split()
    )
    assert "raise" in done.stdout.lower() and str(row["global_batch"]) in done.stdout.replace(
        ",", ""
    )


TRAINER = """
import os, torch, torch.distributed as dist
dist.init_process_group("gloo")
total = torch.tensor(dist.get_rank() + 1)
dist.all_reduce(total)
open(f"rank{dist.get_rank()}", "w").write(str(total.item()))
dist.destroy_process_group()
"""


@pytest.mark.parametrize(
    ("target", "command"),
    [
        ("skypilot", "cd . && A=1 python train.py 2>&1 && true"),
        ("kubernetes", "sh go"),
    ],
)
def test_the_exported_command_joins_the_nodes_into_one_job(plans, tmp_path, target, command):
    tools = Path(python_with("torch")).parent
    path = changed(
        plans["nodes"],
        tmp_path,
        lambda plan: plan["recommendation"].update(nodes=2, gpus_per_node=1),
    )
    task = documents(path, target, "--command", command, "--internal-ips")[0]
    script = task["run"] if target == "skypilot" else pod_of(task)["containers"][0]["command"][-1]
    with socket.create_server(("127.0.0.1", 0)) as free:
        script = script.replace("MASTER_PORT=29500", f"MASTER_PORT={free.getsockname()[1]}")
    (tmp_path / "train.py").write_text(TRAINER)
    (tmp_path / "go").write_text("torchrun train.py")
    shared = {"PATH": f"{tools}:{os.environ['PATH']}", "GLOO_SOCKET_IFNAME": "lo"}

    def node(rank):
        given = (
            {"SKYPILOT_NODE_IPS": "127.0.0.1\n127.0.0.2", "SKYPILOT_NODE_RANK": str(rank)}
            if target == "skypilot"
            else {"MASTER_ADDR": "127.0.0.1", "JOB_COMPLETION_INDEX": str(rank)}
        )
        command = ["timeout", "200", "sh", "-c", script]
        return subprocess.Popen(command, cwd=tmp_path, env=shared | given, stdout=sys.stderr)

    assert [process.wait() for process in [node(0), node(1)]] == [0, 0]
    assert [(tmp_path / f"rank{rank}").read_text() for rank in (0, 1)] == ["3", "3"]


@pytest.mark.parametrize(
    "flag",
    [
        "--standalone",
        "--nnodes=1",
        "--nnodes 64",
        "--nproc_per_node=1",
        "--node-rank 0",
        "--rdzv-endpoint localhost:0",
    ],
)
def test_a_command_that_would_train_alone_is_refused(plans, flag):
    error = export(plans["nodes"], "skypilot", "--command", f"torchrun {flag} a.py", code=2).stderr
    assert "Leave that flag out" in error


@pytest.mark.parametrize(
    "command",
    [
        "{} train.py && aws s3 cp out s3://b/ --recursive",
        "python -m pip install . ; cd src\n{} train.py --note 'python a; b' # python c",
        "LR=$(python lr.py) uv run {} train.py 2>&1 | tee log",
    ],
)
def test_the_program_that_trains_is_found_among_other_commands(plans, command):
    task = documents(plans["ram"], "skypilot", "--command", command.format("python"))[0]
    assert task["run"] == command.format("torchrun --nproc-per-node 4")


def test_of_several_python_programs_the_user_says_which_trains(plans):
    command = "python prepare.py && {} train.py"
    error = export(plans["ram"], "skypilot", "--command", command.format("python"), code=2).stderr
    assert "`torchrun` in place" in error
    task = documents(plans["ram"], "skypilot", "--command", command.format("torchrun"))[0]
    assert task["run"] == command.format("torchrun --nproc-per-node 4")
    own = "exec python spawns.py"
    assert documents(plans["ram"], "skypilot", "--command", own)[0]["run"] == own


def test_a_lost_node_does_not_use_up_the_retries(plans):
    spec = documents(plans["nodes"], "kubernetes")[0]["spec"]
    # The lost pod is not counted, but each of the others fails for want of it.
    assert spec["podFailurePolicy"]["rules"][0]["action"] == "Ignore"
    others = spec["parallelism"] - 1
    assert spec["backoffLimit"] - others == 2 * spec["parallelism"]


def test_a_pod_fits_a_node_whose_interfaces_allow_many_pods(plan_on):
    memory = requests_of(plan_on("g7e.4xlarge", "--max-nodes", 1))["memory"]
    assert memory == f"{115320 - 512}Mi"


def test_a_pod_fits_what_aks_leaves(plan_on):
    # It keeps 260 of 16 cores' millicpus, where GKE keeps 110.
    path = plan_on("Standard_NC16as_T4_v3", "--max-nodes", 1)
    assert int(requests_of(path)["cpu"].removesuffix("m")) <= 16000 - 260 - 300


@pytest.mark.parametrize("name", ["volume", "fast-volume", "endless"])
def test_a_pod_fits_the_disk_of_the_exported_node(plans, name):
    asked_gib = int(requests_of(plans[name])["ephemeral-storage"].removesuffix("Gi"))
    ebs = documents(plans[name], "karpenter")[1]["spec"]["blockDeviceMappings"][0]["ebs"]
    group = documents(plans[name], "eksctl")[0]["managedNodeGroups"][0]
    for size_gib in (int(ebs["volumeSize"].removesuffix("Gi")), group["volumeSize"]):
        assert asked_gib <= 0.9 * size_gib - 1


def test_a_pod_fits_a_local_disk_that_the_data_nearly_fills(plan_on):
    job = ("--max-nodes", 1, "--storage", "instance-nvme", "--data-size", "200GiB")
    path = plan_on("g5.xlarge", *job)
    size_gib = load(path)["recommendation"]["storage"]["size_gib"]
    assert (
        200 < int(requests_of(path)["ephemeral-storage"].removesuffix("Gi")) <= 0.9 * size_gib - 1
    )


@pytest.mark.parametrize("name", ANYWHERE)
def test_skypilot_has_the_code_and_stops_the_machines(plans, name):
    row = load(plans[name])["recommendation"]
    tasks = [task for task in documents(plans[name], "skypilot") if "resources" in task]
    for task in tasks:
        assert task["workdir"] == "." and task["resources"]["autostop"]["idle_minutes"] <= 30
        # SkyPilot refuses to stop these, and so would refuse the task.
        if row["market"] == "spot" or row["cloud"] == "lambda":
            assert task["resources"]["autostop"]["down"]


def test_a_plan_that_needs_all_of_efa_gets_it_or_is_refused(tmp_path):
    job = ("--model", "bert_large", "--samples", "50M", "--instance", "p5.48xlarge")
    run("recommend", *job, "--minimize", "time", "-o", path := tmp_path / "plan.json")
    assert "--internal-ips" in export(path, "skypilot", code=3).stderr
    assert documents(path, "skypilot", "--internal-ips")[0]["resources"]["network_tier"] == "best"

    limits = pod_of(documents(path, "kubernetes")[0])["containers"][0]["resources"]["limits"]
    assert limits["vpc.amazonaws.com/efa"] == "32"


def test_gcp_is_not_asked_for_a_network_tier_that_it_refuses(plan_on, tmp_path):
    (prices := tmp_path / "p.csv").write_text(
        "cloud,instance,region,on_demand_usd_h\ngcp,a3-ultragpu-8g,us-central1,85"
    )
    path = plan_on("a3-ultragpu-8g", "--prices", prices, "--minimize", "time", "--storage", "ram")
    assert load(path)["recommendation"]["rdma"]
    assert "network_tier" not in documents(path, "skypilot")[0]["resources"]


def test_ray_gets_disks_that_it_can_create(plans):
    (config,) = documents(plans["custom"], "ray")
    zone = config["provider"]["availability_zone"]
    for kind in config["available_node_types"].values():
        (disk,) = kind["node_config"]["disks"]
        assert disk["initializeParams"]["diskType"] == f"zones/{zone}/diskTypes/pd-balanced"
    for name in ("ram", "helpers"):
        for kind in documents(plans[name], "ray")[0]["available_node_types"].values():
            assert kind["node_config"]["BlockDeviceMappings"][0]["Ebs"]["VolumeSize"] >= 256
    assert "adds $" in export(plans["ram"], "ray").stderr
