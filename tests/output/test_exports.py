"""Exports, against their targets' schemas and the rules that those leave out."""

import json
import re
import shlex
import subprocess

import pytest
import yaml

from conftest import BINARY, IMAGENET, changed, load, run, run_json
from strict import validate

NAMES = (
    *("--name", "train", "--cluster", "1.30", "--role", "true", "--image", "example/train:1"),
    *(
        "--command",
        "python train.py",
        "--subnets",
        "subnet-a,subnet-b",
        "--launch-template",
        "base",
    ),
)
TARGETS = ("skypilot", "karpenter", "kubernetes", "ray", "eksctl", "aws-asg", "terraform", "env")
SAGEMAKER = ("--role", "arn:aws:iam::123456789012:role/train", "--results", "s3://b/out")
ON_AWS = ("volume", "fast-volume", "nodes", "ram", "helpers", "endless")
ANYWHERE = (*ON_AWS, "custom", "azure", "lambda")


def export(path, target, *flags, **options):
    return run("export", path, "--to", target, *NAMES, *flags, **options)


def documents(path, target, *flags):
    return list(yaml.safe_load_all(export(path, target, *flags).stdout))


def types_of(plan):
    return [plan["recommendation"]["machine_type"], *plan["fallbacks"]]


def disk_of(row):
    """The one disk that holds both the system and the data."""
    if row["storage"]["kind"] != "block":
        return (100, 3000, 125)
    return (100 + row["storage"]["size_gib"], row["storage"]["iops"], row["storage"]["mib_s"])


@pytest.mark.parametrize("name", ON_AWS)
def test_karpenter(plans, name):
    plan = load(plans[name])
    row = plan["recommendation"]
    pool, node_class, *helpers = documents(plans[name], "karpenter")
    node = pool["spec"]["template"]["spec"]
    required = {entry["key"]: entry["values"] for entry in node["requirements"]}
    assert required["node.kubernetes.io/instance-type"] == types_of(plan)
    assert required["karpenter.sh/capacity-type"] == [row["market"]]
    assert (node["expireAfter"], pool["spec"]["disruption"]["consolidationPolicy"]) == (
        "Never",
        "WhenEmpty",
    )
    assert pool["spec"]["limits"] == {"nvidia.com/gpu": str(row["nodes"] * row["gpus_per_node"])}
    assert node["nodeClassRef"]["name"] == node_class["metadata"]["name"]
    spec = node_class["spec"]
    assert spec["role"] == "true" and "instanceProfile" not in spec
    assert [list(term) for term in spec["amiSelectorTerms"]] == [["alias"]]
    assert ("instanceStorePolicy" in spec) == (row["storage"]["kind"] == "local")
    ebs = spec["blockDeviceMappings"][0]["ebs"]
    assert (int(ebs["volumeSize"].removesuffix("Gi")), ebs["iops"], ebs["throughput"]) == disk_of(
        row
    )
    if remote := row["remote"]:
        assert helpers[0]["spec"]["limits"] == {
            "cpu": str(remote["nodes"] * remote["vcpus_per_node"])
        }
    assert len(helpers) == (2 if remote else 0)


@pytest.mark.parametrize("name", ON_AWS)
def test_eksctl(plans, name):
    plan = load(plans[name])
    row = plan["recommendation"]
    (config,) = documents(plans[name], "eksctl")
    assert config["metadata"] == {"name": "1.30", "region": row["region"]}
    group, *helpers = config["managedNodeGroups"]
    assert (group["instanceTypes"], group["spot"]) == (types_of(plan), row["market"] == "spot")
    assert group["desiredCapacity"] == group["maxSize"] == row["nodes"]
    assert (group["volumeSize"], group["volumeIOPS"], group["volumeThroughput"]) == disk_of(row)
    assert group.get("efaEnabled", False) == (name == "nodes")
    assert ("RAID0" in group.get("overrideBootstrapCommand", "")) == (name == "nodes")
    assert [h["desiredCapacity"] for h in helpers] == (
        [row["remote"]["nodes"]] if row["remote"] else []
    )


def test_eksctl_takes_io2_past_its_own_limits_on_gp3(plans, tmp_path):
    path = changed(
        plans["volume"], tmp_path, lambda plan: plan["recommendation"]["storage"].update(iops=20000)
    )
    done = export(path, "eksctl")
    group = yaml.safe_load(done.stdout)["managedNodeGroups"][0]
    assert (group["volumeType"], group["volumeIOPS"]) == (
        "io2",
        20000,
    ) and "volumeThroughput" not in group
    assert re.search(r"ebs-io2 .* adds \$\d+", done.stderr)


@pytest.mark.parametrize("name", ANYWHERE)
def test_kubernetes(plans, name):
    row = load(plans[name])["recommendation"]
    job, *others = documents(plans[name], "kubernetes")
    pod = job["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert job["spec"]["parallelism"] == job["spec"]["completions"] == row["nodes"]
    assert pod["restartPolicy"] == "Never"
    assert row["nodes"] > 1 or job["spec"]["backoffLimit"] == 2
    limits = container["resources"]["limits"]
    assert limits["nvidia.com/gpu"] == str(row["gpus_per_node"]) and "cpu" not in limits
    in_memory = [v["emptyDir"]["sizeLimit"] for v in pod["volumes"] if v["emptyDir"].get("medium")]
    assert int(in_memory[0].removesuffix("Gi")) > row["shared_memory_gib"]
    assert 1024 * sum(int(size[:-2]) for size in in_memory) < int(
        limits["memory"].removesuffix("Mi")
    )
    variables = {entry["name"]: entry["value"] for entry in container["env"]}
    assert int(variables["NUM_WORKERS"]) * row["gpus_per_node"] == row["loader_workers"]
    kinds = ["Service", "Job", "Service"] if row["remote"] else ["Service"] * (row["nodes"] > 1)
    assert [other["kind"] for other in others] == kinds
    assert (job["spec"].get("completionMode") == "Indexed") == bool(others)


def test_a_pod_fits_what_is_allocatable_and_its_rate_is_for_those_cpus(tmp_path):
    plan, job = tmp_path / "plan.json", ("--model", "alexnet", *IMAGENET, "--batch-size", 256)
    machine = ("--instance", "g6.4xlarge", "--storage", "instance-nvme", "--max-nodes", 1)
    run("recommend", *job, *machine, "-o", plan)
    row = load(plan)["recommendation"]
    done = export(plan, "kubernetes")
    requests = yaml.safe_load(done.stdout)["spec"]["template"]["spec"]["containers"][0][
        "resources"
    ]["requests"]
    assert (requests["cpu"], requests["memory"]) == ("15500m", f"{57691 - 512}Mi")
    rate = float(re.search(r"then runs ([\d,]+)", done.stderr)[1].replace(",", ""))
    assert rate == pytest.approx(row["samples_per_s"]["mid"] * 14.5 / 15, rel=0.001)

    run("recommend", *job, *machine, "--throughput", 0.99 * row["samples_per_s"]["low"], "-o", plan)
    assert "would then reach only" in export(plan, "kubernetes", code=3).stderr


def test_shared_memory_holds_the_queued_batches():
    flags = (
        "--model",
        "resnet18",
        *IMAGENET,
        "--batch-size",
        256,
        "--instance",
        "g6.4xlarge",
        "--workers",
        8,
    )
    assert run_json("predict", *flags)["shared_memory_gib"] == pytest.approx(2.3, rel=0.01)


@pytest.mark.parametrize("name", ANYWHERE)
def test_skypilot(plans, name):
    plan = load(plans[name])
    row = plan["recommendation"]
    task = documents(plans[name], "skypilot")[1 if row["remote"] else 0]
    resources = task["resources"]
    assert (task["num_nodes"], resources["use_spot"]) == (row["nodes"], row["market"] == "spot")
    assert {"/".join(entry["infra"].split("/")[:2]) for entry in resources["ordered"]} == {
        f"{row['cloud']}/{row['region']}".removesuffix("/any")
    }
    if name != "custom":
        assert [entry["instance_type"] for entry in resources["ordered"]] == types_of(plan)
    if row["cloud"] == "aws":
        size, iops, mib_s = disk_of(row)
        tier_iops = {"medium": 3500, "high": 7000}[resources["disk_tier"]]
        assert resources["disk_size"] == size and tier_iops >= iops and tier_iops // 16 >= mib_s


def test_what_skypilot_rounds_up_is_priced_and_can_break_a_budget(plans, tmp_path):
    row = load(plans["volume"])["recommendation"]
    added = (500 * 0.005 + 93 * 0.04) * row["hours"]["mid"] / 730
    assert f"adds ${added:.2f} to the bill" in export(plans["volume"], "skypilot").stderr
    budget = row["cost_usd"]["high"] + added / 2
    tight = changed(
        plans["volume"], tmp_path, lambda plan: plan["target"].update(budget_usd=budget)
    )
    assert "over the budget" in export(tight, "skypilot", code=3).stderr
    assert re.search(
        r"n1-\S+ stands in for n1-custom.* adds \$", export(plans["custom"], "skypilot").stderr
    )


@pytest.mark.parametrize("name", (*ON_AWS, "custom", "azure"))
def test_ray_has_the_nodes_that_were_priced_and_no_head_on_spot(plans, name):
    row = load(plans[name])["recommendation"]
    (config,) = documents(plans[name], "ray")
    kinds = config["available_node_types"]
    head = kinds[config["head_node_type"]]
    assert (
        "spot" not in json.dumps(head).lower()
        and config["provider"]["cache_stopped_nodes"] is False
    )
    gpus = sum(
        (kind["min_workers"] + (kind is head)) * kind["resources"].get("GPU", 0)
        for kind in kinds.values()
    )
    assert gpus == row["nodes"] * row["gpus_per_node"]
    assert config["max_workers"] == sum(kind["min_workers"] for kind in kinds.values())


def test_a_fallback_meets_the_target_with_the_exported_set_up(plans):
    plan = load(plans["volume"])
    row, others = plan["recommendation"], [other["instance"] for other in plan["alternatives"]]
    assert plan["fallbacks"] and plan["fallbacks"] == [
        name for name in others if name in plan["fallbacks"]
    ]
    same = (
        "--workers",
        row["loader_workers"],
        "--storage",
        "ebs-gp3",
        "--storage-mib-s",
        row["storage"]["mib_s"],
    )
    for name in plan["fallbacks"]:
        there = run_json("predict", "--model", "resnet50", *IMAGENET, "--instance", name, *same)
        assert there["hours"]["high"] <= 240 and there["gpus_per_node"] == row["gpus_per_node"]


@pytest.mark.parametrize("name", ANYWHERE)
def test_upstream_schemas_with_unknown_keys_rejected(plans, reference, name):
    schemas = reference / "schemas"
    for document in documents(plans[name], "kubernetes"):
        if document["kind"] == "Job":
            validate(document, load(schemas / "k8s-job-batch-v1.json"))
    for document in documents(plans[name], "skypilot"):
        resources = document.get("resources", {})
        resources.pop("autostop", None)  # newer than this schema; SkyPilot's own parser reads it
        validate(resources, load(schemas / "skypilot-resources.unofficial.json"))
    if name not in ON_AWS:
        return
    validate(documents(plans[name], "eksctl")[0], load(schemas / "eksctl-schema.json"))
    definitions = [yaml.safe_load(path.read_text())["spec"] for path in schemas.glob("karpenter*")]
    by_kind = {
        crd["names"]["kind"]: crd["versions"][0]["schema"]["openAPIV3Schema"] for crd in definitions
    }
    for document in documents(plans[name], "karpenter"):
        validate(document, by_kind[document["kind"]])


@pytest.mark.parametrize("target", TARGETS)
def test_a_plan_without_a_recommendation_leaves_the_file_alone(plans, tmp_path, target):
    (tmp_path / "out").write_text("earlier")
    done = export(plans["infeasible"], target, "-o", tmp_path / "out", code=3)
    assert ((tmp_path / "out").read_text(), done.stdout) == ("earlier", "")


@pytest.mark.parametrize(
    ("target", "flags"),
    [
        ("karpenter", "--cluster --role"),
        ("eksctl", "--cluster"),
        ("aws-asg", "--subnets --launch-template"),
        ("kubernetes", "--image"),
    ],
)
def test_a_missing_name_and_another_cloud_are_refused(plans, target, flags):
    for flag in flags.split():
        assert f"needs {flag}" in export(plans["ram"], target, flag, "", code=2).stderr
    if target != "kubernetes":
        assert "--cloud aws" in export(plans["custom"], target, code=2).stderr


def test_text_stays_text_in_yaml_and_in_the_shell(plans, tmp_path):
    text = "a: b\n- {c}: 'd' \"e\" # \u2028 \x1b \U0001f600 $(touch ran) `touch ran` ${HOME} \\"
    flags = ("--command", text, "--image", text, "--cluster", text)
    assert documents(plans["ram"], "skypilot", *flags)[0]["run"] == text
    assert documents(plans["ram"], "eksctl", *flags)[0]["metadata"]["name"] == text
    container = documents(plans["ram"], "kubernetes", *flags)[0]["spec"]["template"]["spec"][
        "containers"
    ][0]
    assert (container["image"], container["command"][-1]) == (text, text)
    assert (
        "cannot name a resource"
        in export(plans["ram"], "kubernetes", "--name", "A: b", code=2).stderr
    )

    path = changed(
        plans["ram"], tmp_path, lambda plan: plan["recommendation"].update(machine_type=text)
    )
    export(path, "env", "-o", tmp_path / "vars")
    script = '. ./vars; printf %s "$ADVISOR_INSTANCE"'
    shown = subprocess.run(
        ["sh", "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert shown.stdout == text.replace("\x1b", "?") and not (tmp_path / "ran").exists()


def test_a_probe_task_ends_with_a_calibrate_command_that_works(plans, tmp_path):
    plan = load(plans["volume"])
    _, *tasks = documents(plans["volume"], "skypilot", "--probe")
    top = [row["instance"] for row in (plan["recommendation"], *plan["alternatives"][:2])]
    assert [task["resources"]["instance_type"] for task in tasks] == top

    # There is no GPU here, so a script stands in for the profiling run alone.
    profiler = tmp_path / "profiler"
    profiler.write_text(
        """#!/bin/sh\necho '{"trace": {"step_ms": 256, "kernel_ms": 250}}' > probe.json\n"""
    )
    profiler.chmod(0o755)
    env = {**tasks[0]["envs"], "ADVISOR": str(profiler), "PATH": "/usr/bin:/bin"}
    log = subprocess.check_output(["sh", "-c", tasks[0]["run"]], cwd=tmp_path, env=env, text=True)
    run("profile", "--model", "resnet50", *IMAGENET, "--no-gpu-probe", "-o", tmp_path / "PROFILE")
    subprocess.run(
        ["sh", "-c", log.splitlines()[-1].replace("advisor", BINARY, 1)], cwd=tmp_path, check=True
    )
    after = run_json("predict", "--profile", tmp_path / "PROFILE", "--instance", top[0])
    assert after["samples_per_s"]["mid"] == pytest.approx(500, rel=0.02)


def test_a_pod_that_is_short_of_memory_gets_a_larger_shape(tmp_path):
    plan = tmp_path / "plan.json"
    run("recommend", "--model", "resnet50", *IMAGENET, "--cloud", "gcp", "--gpu", "t4", "-o", plan)
    done = export(plan, "kubernetes")
    larger = re.search(r"short of memory, so (n1-\S+) stands in. That adds", done.stderr)[1]
    assert f'"{larger}"' in done.stdout
    assert load(plan)["recommendation"]["machine_type"] not in done.stdout


def test_skypilot_asks_for_rdma_only_where_it_takes_that(plans):
    def tier(name, *flags):
        return documents(plans[name], "skypilot", *flags)[0]["resources"].get("network_tier")

    assert load(plans["infiniband"])["recommendation"]["rdma"]
    assert (tier("nodes"), tier("nodes", "--image", "ami-1"), tier("infiniband")) == (
        "best",
        None,
        None,
    )


def test_ray_asks_for_an_image_for_an_arm_machine(tmp_path):
    run("recommend", "--model", "resnet18", *IMAGENET, "--gpu", "t4g", "-o", tmp_path / "plan.json")
    assert "arm64" in run("export", tmp_path / "plan.json", "--to", "ray", code=2).stderr


@pytest.mark.parametrize("target", ["kubernetes", "skypilot"])
@pytest.mark.parametrize("command", ["python train.py --lr 1", "torchrun train.py --lr 1"])
def test_a_command_gets_a_process_for_each_gpu(plans, target, command):
    gpus = load(plans["ram"])["recommendation"]["gpus_per_node"]
    task = export(plans["ram"], target, "--command", command).stdout
    assert gpus > 1 and f"torchrun --nproc-per-node {gpus} train.py --lr 1" in task


@pytest.mark.parametrize(
    ("instance", "listed_usd_h"), [("g4dn.xlarge", 0.7364), ("p4d.24xlarge", 25.251)]
)
def test_sagemakers_surcharge_is_on_the_bill_and_can_break_a_budget(
    tmp_path, instance, listed_usd_h
):
    job = ("--model", "resnet18", *IMAGENET, "--instance", instance, "--data-size", "20GiB")
    run(
        "recommend",
        *job,
        "--max-nodes",
        1,
        "--storage",
        "instance-nvme",
        "-o",
        path := tmp_path / "plan.json",
    )
    row = load(path)["recommendation"]
    usd = row["cost_usd"]["mid"] + (listed_usd_h - row["usd_per_hour"]) * row["hours"]["mid"]
    done = export(path, "sagemaker", *SAGEMAKER)
    assert float(re.search(r"the bill is about \$([\d.]+)", done.stderr)[1]) == pytest.approx(
        usd, rel=0.01
    )
    limit_s = json.loads(done.stdout)["StoppingCondition"]["MaxRuntimeInSeconds"]
    assert limit_s > 3600 * row["hours"]["high"]
    changed(path, tmp_path, lambda plan: plan["target"].update(budget_usd=row["cost_usd"]["high"]))
    assert "over the budget" in export(path, "sagemaker", *SAGEMAKER, code=3).stderr


def test_text_stays_text_in_slurms_script_and_sagemakers_arguments(plans, tmp_path):
    text = "  \u00e9 \\n %s $(touch ran)\nEND_OF_NODE\n" + "a " * 300
    command = ("--command", f"printf %s {shlex.quote(text)} >{tmp_path}/seen")
    (tmp_path / "srun").write_text('#!/bin/sh\nshift 3; exec "$@"')
    (tmp_path / "srun").chmod(0o755)
    script = export(plans["fast-volume"], "slurm", *command).stdout
    env = {"PATH": f"{tmp_path}:/usr/bin:/bin", "SLURM_JOB_ID": "1"}
    subprocess.run(["bash", "-c", script], cwd=tmp_path, env=env, check=True)
    assert (tmp_path / "seen").read_text() == text and not (tmp_path / "ran").exists()

    request = json.loads(export(plans["fast-volume"], "sagemaker", *SAGEMAKER, *command).stdout)
    pieces = request["AlgorithmSpecification"]["ContainerArguments"]
    assert all(piece == piece.strip() and len(piece) <= 256 for piece in pieces)
    joined = subprocess.check_output(["sh", "-c", 'printf %b "$@"', "sh", *pieces], text=True)
    assert command[1] in joined


def test_what_skypilot_cannot_do_at_a_seller_is_left_out_or_refused(tmp_path):
    def plan_on(instance):
        run(
            "recommend",
            "--model",
            "resnet18",
            *IMAGENET,
            "--instance",
            instance,
            "-o",
            tmp_path / "plan.json",
        )
        return tmp_path / "plan.json"

    done = export(plan_on("4A100.88V"), "skypilot")
    assert "autostop" not in done.stdout and "sky jobs launch" in done.stderr
    path = changed(
        plan_on("n3-RTX-A6000x1"), tmp_path, lambda p: p["recommendation"].update(nodes=2)
    )
    assert "only one node" in export(path, "skypilot", code=3).stderr
