"""Exports, read by the programs that they are for."""

import json
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

from benchmarks.sky_catalog import write_catalog
from conftest import BINARY, IMAGENET, ROOT, load, program, python_with, require, run
from test_exports import ANYWHERE, ON_AWS, SAGEMAKER, export, types_of


def consume(consumer, paths, home):
    command = [
        python_with("consumers"),
        "-B",
        Path(__file__).with_name("consume.py"),
        consumer,
        *paths,
    ]
    env = {"HOME": str(home), "PATH": os.environ["PATH"], "SKYPILOT_DISABLE_USAGE_COLLECTION": "1"}
    done = subprocess.run(command, capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stderr
    return load(home / "made.json")


def exported(plans, names, target, folder, *flags):
    for name in names:
        export(plans[name], target, *flags, "-o", folder / f"{name}{len(flags)}.yaml")
    return [folder / f"{name}{len(flags)}.yaml" for name in names]


def test_skypilot_parses_every_task(plans, tmp_path):
    paths = exported(plans, ANYWHERE, "skypilot", tmp_path)
    paths += exported(plans, ["volume"], "skypilot", tmp_path, "--probe")
    paths += exported(plans, ["volume"], "skypilot", tmp_path, "--results", "s3://models/runs")
    *dags, probes, (with_bucket,) = consume("skypilot", paths, tmp_path)
    assert len(probes) == 3 and with_bucket["buckets"] == ["s3://models"]
    for name, (task, *helpers) in zip(ANYWHERE, dags, strict=True):
        plan = load(plans[name])
        row = plan["recommendation"]
        assert task["nodes"] == row["nodes"] and set(task["spot"]) == {row["market"] == "spot"}
        assert len(task["buckets"]) == (name in ("helpers", "azure", "lambda"))
        assert name == "custom" or task["types"] == types_of(plan)
        assert [h["types"] for h in helpers] == (
            [[row["remote"]["instance"]]] if row["remote"] else []
        )


def test_skypilot_sells_what_is_exported_for_the_smaller_sellers(reference, tmp_path):
    tables = tmp_path / ".sky/catalogs/v8"
    for table in (reference / "cloud/market/feeds").glob("skypilot_*_vms.csv"):
        (folder := tables / table.name.split("_")[1]).mkdir(parents=True)
        shutil.copyfile(table, folder / "vms.csv")
    (tables / "oci/images.csv").write_text("Tag,Region,ImageId\n")
    (tables / "common").mkdir()
    (tables / "common/accelerators.csv").write_text("AcceleratorName,Clouds\n")
    # The recordings are excerpts. These are machines of ours that they hold.
    names = ("1x_A100-80GB_SECURE", "gpu-h100-sxm_8gpu-128vcpu-1600gb", "4A100.88V", "VM.GPU.A10.1")
    resold = ("n3-RTX-A6000x1", "a100-80gb-sxm-ib.8x")
    plan, tasks = tmp_path / "plan.json", []
    for name in (*names, *resold):
        run("recommend", "--model", "resnet18", *IMAGENET, "--instance", name, "-o", plan)
        tasks.append(tmp_path / f"{name}.yaml")
        assert ("reseller" in export(plan, "skypilot", "-o", tasks[-1]).stderr) == (name in resold)
    picked = consume("skypilot_dry_run", tasks, tmp_path)
    through = ["hyperstack_A6000", "crusoe_A100-80G-sxm4x8"]
    assert [each["type"] for each in picked] == [*names, *through]
    assert "sudo mount" not in tasks[0].read_text()  # a pod may not


def test_skypilots_dry_run_picks_the_machine_that_was_priced(plans, tmp_path):
    write_catalog(tmp_path)
    names = ("volume", "nodes", "ram", "azure", "lambda")
    for name, picked in zip(
        names,
        consume("skypilot_dry_run", exported(plans, names, "skypilot", tmp_path), tmp_path),
        strict=True,
    ):
        row = load(plans[name])["recommendation"]
        assert (picked["cloud"], picked["type"]) == (row["cloud"], row["machine_type"])
        assert (picked["nodes"], picked["spot"]) == (row["nodes"], row["market"] == "spot")
        assert row["region"] in (picked["region"], "any")
        assert picked["usd_per_hour"] == pytest.approx(row["usd_per_hour"])


def test_botocore_takes_every_sagemaker_request(plans, tmp_path):
    spot = tmp_path / "spot.json"
    run(
        "recommend",
        "--train-config",
        ROOT / "examples/axolotl.yml",
        *("--instance", "g6.*", "--market", "spot"),
        "-o",
        spot,
    )
    names = ("volume", "nodes", "ram", "endless")
    paths = exported(plans, names, "sagemaker", tmp_path, *SAGEMAKER, "--data-from", "s3://b/data")
    own = (*SAGEMAKER, "--command", "", "--code-from", "s3://b/code")
    paths += exported({"spot": spot}, ["spot"], "sagemaker", tmp_path, *own)
    sold, *_ = consume("sagemaker", paths, tmp_path)
    aws = load(ROOT / "catalogs/clouds/aws.json")
    with_gpus = {"ml." + each["name"] for each in aws["instances"] if each.get("gpu")}
    assert {"ml." + name for name in aws["sagemaker"]["surcharge_share"]} == with_gpus & set(sold)


def test_ray_validates_every_cluster_and_adds_no_node_type(plans, tmp_path):
    names = (*ON_AWS, "custom", "azure")
    found = dict(
        zip(names, consume("ray", exported(plans, names, "ray", tmp_path), tmp_path), strict=True)
    )
    assert found["volume"] == ["head"] and found["helpers"] == ["head", "helper", "trainer"]


@pytest.fixture(scope="module")
def aws(tmp_path_factory):
    """Runs Python with boto3, against moto on loopback."""
    python = python_with("consumers")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    env = {
        "HOME": str(tmp_path_factory.mktemp("home")),
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "ADVISOR": BINARY,
    }

    def python_against_moto(*args, code=0):
        done = subprocess.run(
            [python, "-B", *map(str, args)], capture_output=True, text=True, env=env
        )
        assert done.returncode == code, done.stderr
        return done.stdout

    command = [python, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(
        command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        for _ in range(600):
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield python_against_moto
        server.kill()


PREPARE = """
import boto3, sys
ec2 = boto3.client("ec2")
image = ec2.describe_images()["Images"][0]["ImageId"]
ec2.create_launch_template(LaunchTemplateName=sys.argv[1], LaunchTemplateData={"ImageId": image})
print(",".join(subnet["SubnetId"] for subnet in ec2.describe_subnets()["Subnets"][:2]))
"""
CREATE = """
import boto3, json, sys
boto3.client("autoscaling").create_auto_scaling_group(**json.loads(sys.argv[1]))
"""
DESCRIBE = """
import boto3, json, sys
client = boto3.client("autoscaling")
groups = client.describe_auto_scaling_groups(AutoScalingGroupNames=sys.argv[1:])
print(json.dumps(groups["AutoScalingGroups"][0], default=str))
"""


def create_group(aws, path, name, *flags):
    names = (
        "--name",
        name,
        "--launch-template",
        name,
        "--subnets",
        aws("-c", PREPARE, name).strip(),
    )
    document = export(path, "aws-asg", *names, *flags).stdout
    aws("-c", CREATE, document)
    return json.loads(aws("-c", DESCRIBE, json.loads(document)["AutoScalingGroupName"]))


@pytest.mark.parametrize("name", ["volume", "nodes", "helpers"])
def test_botocore_creates_the_group(aws, plans, name):
    plan = load(plans[name])
    row = plan["recommendation"]
    group = create_group(aws, plans[name], name)
    policy = group["MixedInstancesPolicy"]
    assert group["DesiredCapacity"] == len(group["Instances"]) == row["nodes"]
    assert [entry["InstanceType"] for entry in policy["LaunchTemplate"]["Overrides"]] == types_of(
        plan
    )
    assert policy["InstancesDistribution"] == {
        "OnDemandAllocationStrategy": "prioritized",
        "OnDemandBaseCapacity": 0,
        "OnDemandPercentageAboveBaseCapacity": 0 if row["market"] == "spot" else 100,
        "SpotAllocationStrategy": "capacity-optimized-prioritized",
    }
    if row["remote"]:
        assert (
            create_group(aws, plans[name], "more", "--helpers")["DesiredCapacity"]
            == row["remote"]["nodes"]
        )


@pytest.fixture(scope="module")
def tofu():
    require("consumers")
    return shutil.which("terraform") or program("tofu", "opentofu")


@pytest.mark.parametrize("name", ["volume", "helpers", "endless"])
def test_terraform_takes_every_attribute(tofu, plans, tmp_path, name):
    shutil.copy(ROOT / "examples/terraform/variables.tf", tmp_path)
    path = tmp_path / "advisor.auto.tfvars.json"
    export(plans[name], "terraform", "-o", path)
    env = {"HOME": str(tmp_path), "CHECKPOINT_DISABLE": "1"}
    seen = subprocess.run(
        [tofu, "console"],
        input="jsonencode(var.advisor)",
        cwd=tmp_path,
        env=env,
        capture_output=True,
        text=True,
    )
    assert seen.returncode == 0, seen.stderr
    variables, row = json.loads(json.loads(seen.stdout)), load(plans[name])["recommendation"]
    assert variables == load(path)["advisor"]
    assert (variables["instance_type"], variables["node_count"]) == (row["instance"], row["nodes"])
