"""A plan that was made from a script trains one model on two hosts, by each target's own route."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from conftest import load, python_with, run
from hosts import network, wait_for

SCRIPT = Path(__file__).with_name("small_ddp.py")
PLACES = ("--data-from", "s3://store/data", "--results", "s3://store/out", "--name", "train")
IN_AN_IMAGE = ("--image", "example/train:1", "--code-from", "s3://store/code")


def write_data(folder):
    (folder / "part").mkdir(parents=True)
    for index in range(16):
        (folder / f"part/{index}.txt").write_text(str(index / 16))


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    """The script runs at batch 2 on one process, and the plan is for batch 256."""
    folder = tmp_path_factory.mktemp("rehearsed")
    write_data(folder / "sample")
    shutil.copy(SCRIPT, folder / "train.py")
    path = f"{Path(python_with('torch')).parent}:{os.environ['PATH']}"
    command = ("torchrun", "--standalone", "--nproc-per-node", 1, "train.py", "--data", "sample/")
    job = ("--rehearse", "--batch-size", 256, "--samples", "100M", "--loader", "synthetic")
    run(
        "profile",
        *job,
        "-o",
        "job.json",
        "--",
        *command,
        cwd=folder,
        env=os.environ | {"PATH": path},
    )
    return folder / "job.json"


@pytest.fixture(scope="module")
def plan(profile):
    machines = ("--instance", "g5.xlarge", "--max-nodes", 2, "--minimize", "time")
    run("recommend", "--profile", profile, *machines, "-o", path := profile.with_name("plan.json"))
    assert load(path)["recommendation"]["nodes"] == 2
    return path


@pytest.fixture
def net(tmp_path):
    aliases = ("train-0.train algo-1", "train-1.train algo-2")
    (tmp_path / "home").mkdir()
    with network(tmp_path, aliases, shared=[tmp_path / "home"]) as made:
        write_data(made.buckets / "store/data")
        (made.buckets / "store/code").mkdir()
        shutil.copy(SCRIPT, made.buckets / "store/code/train.py")
        yield made


def exported(plan, target, *flags):
    return run("export", plan, "--to", target, *PLACES, *flags).stdout


def check_one_model(files):
    first, second = sorted(map(load, files), key=lambda seen: seen["host"])
    assert (first["host"], second["host"]) == ("n0", "n1")
    assert first["weights"] == second["weights"] and first["weights"][-2] != first["first"]
    assert (first["batch"], first["ranks"]) == (256, 2) and "sample" not in first["data"]


def finish(processes):
    assert [process.wait(250) for process in processes] == [0] * len(processes)


def test_skypilots_task(plan, net):
    task = yaml.safe_load(exported(plan, "skypilot", "--setup", "touch /tmp/installed"))
    assert task["file_mounts"] == {"/results": {"source": "s3://store", "mode": "MOUNT"}}
    runs = []
    for rank in range(task["num_nodes"]):
        node = net.node(rank)
        shutil.copy(SCRIPT, node.root / "job/train.py")
        (node.root / "results").symlink_to(net.buckets / "store")
        node.env |= task["envs"] | {
            "SKYPILOT_NODE_IPS": "10.0.0.10\n10.0.0.11",
            "SKYPILOT_NODE_RANK": str(rank),
            "SKYPILOT_TASK_ID": "sky-1",
        }
        node.run("bash", "-c", task["setup"])
        assert (node.root / "tmp/installed").exists()
        runs.append(node.start("bash", "-c", task["run"]))
    finish(runs)
    check_one_model(net.buckets.glob("store/out/train/sky-1/node-*/rank*.json"))


def test_the_pods_of_the_job(plan, net):
    job, _service = yaml.safe_load_all(exported(plan, "kubernetes", *IN_AN_IMAGE))
    (container,) = job["spec"]["template"]["spec"]["containers"]
    given = {entry["name"]: entry.get("value", "uid-1") for entry in container["env"]}
    command = [word.replace("$$", "$") for word in container["command"]]
    finish(
        [
            net.node(index).start(*command, env=given | {"JOB_COMPLETION_INDEX": str(index)})
            for index in range(job["spec"]["completions"])
        ]
    )
    check_one_model(net.buckets.glob("store/out/train/uid-1/node-*/rank*.json"))


def test_sagemakers_containers(plan, net):
    role = ("--role", "arn:aws:iam::123456789012:role/train")
    request = json.loads(exported(plan, "sagemaker", *IN_AN_IMAGE, *role))
    hosts = [f"algo-{1 + index}" for index in range(request["ResourceConfig"]["InstanceCount"])]
    algorithm, nodes, runs = request["AlgorithmSpecification"], [], []
    for index, name in enumerate(hosts):
        nodes.append(node := net.node(index))
        for channel in request["InputDataConfig"]:
            source = channel["DataSource"]["S3DataSource"]["S3Uri"].removeprefix("s3://")
            shutil.copytree(
                net.buckets / source, node.root / "opt/ml/input/data" / channel["ChannelName"]
            )
        (node.root / "opt/ml/input/config").mkdir()
        given = {"current_host": name, "hosts": hosts, "network_interface_name": "eth0"}
        (node.root / "opt/ml/input/config/resourceconfig.json").write_text(json.dumps(given))
        command = (*algorithm["ContainerEntrypoint"], *algorithm["ContainerArguments"])
        runs.append(node.start(*command, env=request["Environment"]))
    finish(runs)
    check_one_model(
        [path for node in nodes for path in node.root.glob("opt/ml/model/*/rank*.json")]
    )


def test_the_plain_script(plan, net):
    runs = []
    for rank in (0, 1):
        node = net.node(rank)
        (node.root / "job/go.sh").write_text(
            exported(plan, "script", *IN_AN_IMAGE, "--setup", "true")
        )
        runs.append(node.start("bash", "go.sh", env={"NODE_RANK": str(rank), "MASTER_ADDR": "n0"}))
    finish(runs)
    check_one_model(net.buckets.glob("store/out/train/run/node-*/rank*.json"))


def test_rays_driver(plan, net):
    config = yaml.safe_load(exported(plan, "ray", "--setup", "true"))
    assert config["file_mounts"] == {"~/work": "."}
    ray = Path(python_with("consumers")).with_name("ray")
    net.shared.append(ray.parents[1])
    worker = config["available_node_types"]["trainer"]["worker_setup_commands"][1:]
    head, other = net.node(0), net.node(1)
    for node, setup, role in (
        (head, config["head_setup_commands"], ("--head", "--include-dashboard=false")),
        (other, worker, ("--address=10.0.0.10:6379",)),
    ):
        (node.root / "tmp/work").mkdir()
        shutil.copy(SCRIPT, node.root / "tmp/work/train.py")
        node.env |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_MODE": "disabled"}
        for command in setup:
            node.run("bash", "-c", command)
        room = ("--num-gpus=1", "--num-cpus=0", "--object-store-memory=100000000")
        started = node.start(ray, "start", *role, *room, f"--node-ip-address={node.address}")
        finish([started])
    head.run(ray.with_name("python"), "/tmp/advisor-train.py")
    check_one_model(net.buckets.glob("store/out/train/*/node-*/rank*.json"))


SLURM = """
ClusterName=lab
SlurmctldHost=hub
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=/run/munge.socket
StateSaveLocation=/tmp
SlurmdSpoolDir=/tmp
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
GresTypes=gpu
NodeName=n[0-1] CPUs=8 RealMemory=64000 Gres=gpu:a100_80gb:1
PartitionName=cpu Default=YES
PartitionName=gpu Nodes=n[0-1] MaxTime=7-00:00:00
"""


def start_slurm(net, home):
    """Each node's GPU is a device file that nothing opens."""
    (home / "slurm.conf").write_text(SLURM)
    (home / "gres.conf").write_text("Name=gpu Type=a100_80gb File=/dev/full\n")
    (home / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    key = os.urandom(64)
    for host, daemon in ((net.hub, "slurmctld"), (net.node(0), "slurmd"), (net.node(1), "slurmd")):
        host.env["SLURM_CONF"] = str(home / "slurm.conf")
        (host.root / "run/munge.key").write_bytes(key)
        own = ("--socket=/run/munge.socket", "--key-file=/run/munge.key", "--pid-file=/run/m.pid")
        host.run("munged", "--force", *own, "--log-file=/run/m.log", "--seed-file=/run/m.seed")
        host.start(daemon, "-D", stdout=sys.stderr, stderr=subprocess.STDOUT)
    wait_for(
        lambda: net.hub.run("sh", "-c", "sinfo -hN -p gpu -o %t || true").split() == ["idle"] * 2
    )


def test_slurm_runs_the_script_of_a_plan_for_its_own_nodes(profile, net, tmp_path):
    start_slurm(net, home := tmp_path / "home")
    (tmp_path / "nodes.txt").write_text(net.hub.run("scontrol", "show", "nodes"))
    search = ("--slurm", tmp_path / "nodes.txt", "--minimize", "time", "--cloud", "lambda")
    run("recommend", "--profile", profile, *search, "-o", tmp_path / "plan.json")
    asked = load(tmp_path / "plan.json")["slurm"]["request"]
    assert (asked["partition"], asked["nodes"]) == ("gpu", 2)
    write_data(home / "whole")
    shutil.copy(SCRIPT, home / "train.py")
    to = ("--to", "slurm", "--data-from", home / "whole", "-o", home / "job.sh")
    run("export", tmp_path / "plan.json", *to)
    try:
        net.hub.run("sbatch", "--wait", "job.sh", folder=home)
    finally:
        print(*(log.read_text() for log in home.glob("slurm-*.out")))
    check_one_model(home.glob("rank*.json"))
    granted = net.hub.run("scontrol", "show", "job")
    assert f"MinMemoryNode={asked['mem_gib']}G" in granted and "gpu:a100_80gb:1" in granted
    assert f"CPUs/Task={asked['cpus_per_task']}" in granted
