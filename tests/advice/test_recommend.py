import json

import pytest

from conftest import IMAGENET, run, run_json, stage

RESNET50 = ("--model", "resnet50", *IMAGENET)


def flags_of(candidate):
    return [
        *(
            part
            for key in ("cloud", "region", "instance", "market", "nodes")
            for part in (f"--{key}", candidate[key])
        ),
        *("--workers", candidate["loader_workers"], "--storage", candidate["storage"]["tier"]),
        *("--data-format", candidate["data_format"], "--placement", candidate["placement"]),
    ]


def test_a_plan_follows_the_interface():
    plan = run_json("recommend", *RESNET50, "--deadline", "48h")
    assert {
        "schema_version",
        "workload",
        "target",
        "suggestions",
        "prices_as_of",
        "warnings",
    } <= plan.keys()
    assert plan["search"]["configurations"] > 1000
    rows = [plan["recommendation"], *plan["alternatives"]]
    assert len({row["instance"] for row in rows}) == 5
    assert rows == sorted(rows, key=lambda row: row["cost_usd"]["mid"])
    for row in rows:
        assert row["fits"] and row["hours"]["high"] <= 48
        for key in ("samples_per_s", "hours", "cost_usd"):
            assert 0 < row[key]["low"] < row[key]["mid"] < row[key]["high"]
        assert [entry["name"] for entry in row["stages"]] == [
            "fetch",
            "cpu",
            "transfer",
            "gpu",
            "sync",
        ]
        limits = [entry["samples_per_s"] for entry in row["stages"] if entry["samples_per_s"]]
        assert row["samples_per_s"]["mid"] <= min(limits)
        assert 0 < row["gpu_utilization"] <= 1
        lines = row["cost_lines"]
        assert sum(line["usd"] for line in lines) == pytest.approx(row["cost_usd"]["mid"])
        assert all(
            line["usd"] == pytest.approx(line["quantity"] * line["unit_usd"]) for line in lines
        )
        assert lines[0]["item"] == "compute"
        assert lines[0]["quantity"] == pytest.approx(row["hours"]["mid"] * row["nodes"])
        assert sum(row["hours_by_phase"].values()) == pytest.approx(row["hours"]["mid"])


@pytest.mark.parametrize(
    "target",
    [
        ("--deadline", "48h"),
        ("--throughput", "9000", "--cloud", "aws", "--storage", "ebs-gp3"),
        ("--budget", "400", "--minimize", "time", "--market", "any", "--cloud", "gcp"),
    ],
)
def test_a_saved_profile_repeats_and_predict_agrees(saved_profile, target):
    args = ("recommend", "--profile", saved_profile, *target, "--format", "json")
    text = run(*args).stdout
    assert run(*args).stdout == text
    plan = json.loads(text)
    for row in [plan["recommendation"], *plan["alternatives"]]:
        flags = flags_of(row)
        if "time" in target and row["storage"]["kind"] == "file":  # larger than the cheapest
            flags += ["--storage-mib-s", row["storage"]["mib_s"]]
        predicted = run_json("predict", "--profile", saved_profile, *flags)
        assert {key: predicted[key] for key in row} == row


@pytest.mark.parametrize("gpu", ["a10g", "l4", "t4"])
def test_a_light_model_gets_more_vcpus_than_a_heavy_one(gpu):
    def vcpus_per_gpu(model):
        best = run_json("recommend", "--model", model, *IMAGENET, "--gpu", gpu)["recommendation"]
        return best["vcpus_per_node"] / best["gpus_per_node"]

    assert vcpus_per_gpu("shufflenet_v2_x1_0") > vcpus_per_gpu("resnet152")


@pytest.mark.parametrize(
    "args",
    [
        ("recommend", *RESNET50, "--deadline", "48h"),
        (
            "recommend",
            *RESNET50,
            "--region",
            "any",
            "--market",
            "any",
            "--cloud",
            "azure",
            "--top",
            40,
        ),
        ("recommend", *RESNET50, "--region", "northamerica-northeast1,us-east-1", "--top", 200),
        ("predict", *RESNET50, "--instance", "Standard_ND96amsr_A100_v4", "--nodes", 64),
        ("catalog", "list", "--region", "any"),
        ("catalog", "list", "storage"),
        ("catalog", "list", "gpus"),
        ("models",),
    ],
)
def test_text_fits_a_hundred_columns(args):
    assert max(map(len, run(*args).stdout.splitlines())) <= 100


def test_the_table_opens_with_the_answer():
    text = run("recommend", *RESNET50, "--deadline", "48h", "--details").stdout
    plan = run_json("recommend", *RESNET50, "--deadline", "48h")
    opening = " ".join(text.split("\n\n")[0].split())
    assert opening.startswith(
        f"Rent {plan['recommendation']['nodes']} x {plan['recommendation']['instance']}"
    )
    assert opening.partition(", limited by")[0].count(" to ") == 2 and "limited by" in opening
    assert plan["lowest_hourly"]["candidate"]["instance"] in text
    assert plan["prices_as_of"] in text and "Not modelled" in text


@pytest.mark.parametrize(
    ("flags", "constraint"),
    [
        (("--deadline", "10min"), "deadline"),
        (("--budget", "$1"), "budget"),
        (("--throughput", "5M/s"), "throughput"),
        (("--instance", "p3.16xlarge"), "availability"),
        (("--instance", "a3-highgpu-1g"), "market"),
        (("--instance", "p5.48xlarge", "--region", "af-south-1"), "region"),
        (("--instance", "n1-standard-8", "--gpu", "a100"), "gpu"),
        (("--cloud", "gcp", "--storage", "ebs-gp3"), "storage"),
        (("--batch-size", "1024", "--gpu", "t4"), "gpu-memory"),
        (("--precision", "bf16", "--gpu", "v100"), "precision"),
        (("--instance", "p4d.24xlarge", "--max-global-batch", "512"), "global-batch"),
    ],
)
def test_nothing_meets_the_target(flags, constraint):
    plan = run_json("recommend", *RESNET50, *flags, code=3)
    assert plan["recommendation"] is None and plan["alternatives"] == []
    assert plan["infeasible"]["constraint"] == constraint
    nearest = plan["infeasible"]["nearest"]
    assert (nearest["cost_usd"] is None) == (constraint in ("gpu-memory", "precision"))
    text = run("recommend", *RESNET50, *flags, "--details", code=3).stdout
    assert constraint in " ".join(text.split())


@pytest.mark.parametrize(
    ("flags", "hint"),
    [
        (("--model", "resent50"), "Did you mean resnet50"),
        (("--gpu", "a1OO"), "a100"),
        (("--region", "us-east-11"), "us-east-1"),
        (("--deadline", "48huors"), "48hours"),
        (("--deadline", "48"), "needs a unit"),
        (("--dataset", "imagenet"), "imagenet-1k"),
        (("--instance", "g5.xlarg"), "g5.xlarge"),
        (("--storage", "gp3"), "ebs-gp3"),
        (("--dedline", "48h"), "--deadline"),
        (("--precision", "fp16"), "amp"),
        (("--epochs", "0"), "--epochs"),
        (("--model", "vit_b_16"), "vit_base_patch16_224"),
        (("--model", "alexnet", "--input-size", "32"), "--input-size 64"),
        (("--global-batch", "100", "--batch-size", "64"), "no multiple"),
        (("--budget", "nan"), "--budget"),
        (("--confidence", "90"), "like 25%"),
        (("--cloud", ""), "--cloud"),
    ],
)
def test_a_mistake_gets_a_suggestion(flags, hint):
    done = run("recommend", *RESNET50, *flags, code=2)
    assert hint in done.stderr and done.stdout == ""


def test_synthetic_input_needs_no_dataset_and_leaves_the_unknown_null():
    synthetic = ("--model", "resnet50", "--loader", "synthetic")
    best = run_json("recommend", *synthetic, "--throughput", 2000)["recommendation"]
    assert best["samples_per_s"]["low"] >= 2000
    assert best["hours"] is None and best["cost_usd"] is None
    assert stage(best, "cpu")["samples_per_s"] is None
    assert "--samples" in run("recommend", *synthetic, "--deadline", "1h", code=2).stderr


def test_a_failure_leaves_an_existing_output_alone(tmp_path):
    path = tmp_path / "plan.json"
    run("recommend", *RESNET50, "-o", path)
    before = path.read_text()
    assert json.loads(before)["recommendation"]
    run("recommend", *RESNET50, "--gpu", "nope", "-o", path, code=2)
    assert path.read_text() == before
    run("recommend", *RESNET50, "-o", tmp_path / "absent/plan.json", code=1)


def test_a_trace_of_speed_is_not_bought_at_any_price():
    machine = (*RESNET50, "--instance", "g5.xlarge", "--max-nodes", 1)
    cheapest = run_json("recommend", *machine)["recommendation"]["cost_usd"]["mid"]
    fastest = run_json("recommend", *machine, "--minimize", "time")["recommendation"]
    nearest = run_json("recommend", *machine, "--deadline", "1h", code=3)["infeasible"]["nearest"]
    assert max(fastest["cost_usd"]["mid"], nearest["cost_usd"]["mid"]) < 1.1 * cheapest


def test_a_plan_never_overwrites_its_profile(saved_profile):
    assert (
        "overwrite"
        in run("recommend", "--profile", saved_profile, "-o", saved_profile, code=2).stderr
    )


def test_the_saving_is_against_what_predict_says_of_the_current_machine():
    job = ("--model", "resnet50", *IMAGENET)
    plan = run_json("recommend", *job, "--current", "g5.xlarge", "--current-nodes", 2)
    today = run_json("predict", *job, "--instance", "g5.xlarge", "--nodes", 2)["cost_usd"]["mid"]
    saving = today - plan["recommendation"]["cost_usd"]["mid"]
    assert plan["current"]["saving_usd"] == pytest.approx(saving) and saving > 0
    assert "saves $" in " ".join(run("recommend", *job, "--current", "g5.xlarge").stdout.split())


def test_spot_says_what_it_assumes_and_when_it_stops_winning():
    job = ("--model", "resnet50", *IMAGENET, "--instance", "g5.4xlarge", "--market", "spot")
    text = " ".join(run("predict", *job).stdout.split())
    assert "machines that last" in text and "On demand is cheaper if" in text
    calm, rough = (run_json("predict", *job, "--spot-life", life) for life in ("30d", "1h"))
    assert rough["hours"]["mid"] > 1.3 * calm["hours"]["mid"]
    assert sum(rough["hours_by_phase"].values()) == pytest.approx(rough["hours"]["mid"])


@pytest.mark.parametrize("over", ["vcpus", "workers", "nodes", "storage"])
def test_a_sweep_varies_one_thing(over):
    job = ("--model", "resnet18", *IMAGENET, "--instance", "g5.2xlarge", "--sweep", over)
    key = {"vcpus": "vcpus_per_node", "workers": "loader_workers"}.get(over, over)
    values = [str(row[key]) for row in run_json("predict", *job)["candidates"]]
    assert len(set(values)) == len(values) > 3
    assert run("predict", *job).stdout.count("<- best") == 1


def test_todays_storage_is_billed_and_dear_reads_are_pointed_out():
    job = ("--model", "resnet50", *IMAGENET)
    flags = ("--current", "g5.xlarge", "--current-storage", "efs-standard", "--current-workers", 2)
    today = run_json("recommend", *job, *flags)["current"]["candidate"]
    assert (today["storage"]["tier"], today["loader_workers"]) == ("efs-standard", 2)
    dear = run_json("predict", *job, "--instance", "g5.xlarge", "--storage", "efs-standard")
    assert any("more than the machines" in warning for warning in dear["warnings"])
    assert run_json("predict", *job, "--instance", "g5.xlarge")["warnings"] == []


def test_checkpointing_is_suggested_where_it_makes_room():
    job = ("--model", "llama_7b", "--lora", 16, "--input-size", 2048, "--samples", "50k")
    plan = run_json("recommend", *job, "--gpu", "l4", code=3)
    found = {each["change"]: each["candidate"] for each in plan["suggestions"]}
    assert found["checkpointing"]["fits"]
    assert found["checkpointing"]["cost_usd"]["mid"] < found["fsdp"]["cost_usd"]["mid"]


def test_sharding_is_suggested_for_a_model_that_no_one_gpu_holds():
    job = ("--model", "llama_7b", "--precision", "bf16", "--input-size", 2048, "--samples", "50k")
    plan = run_json("recommend", *job, "--gpu", "a100", code=3)
    sharded = next(each for each in plan["suggestions"] if each["change"] == "fsdp")
    followed = run_json("recommend", *job, "--gpu", "a100", "--sharding", "fsdp")
    assert followed["recommendation"]["cost_usd"] == sharded["candidate"]["cost_usd"]


@pytest.mark.parametrize("model", [("bert_large", "--batch-size", 128), ("gpt2",)])
def test_one_gpu_is_told_of_16_bit_weights_and_not_of_sharding(model):
    job = ("recommend", "--model", *model, "--samples", "5M")
    job += ("--instance", "gpu_1x_gh200", "--max-nodes", 1)
    suggested = {each["change"]: each["candidate"] for each in run_json(*job)["suggestions"]}
    assert not any("fsdp" in change for change in suggested)
    followed = run_json(*job, "--half-weights")["recommendation"]
    assert followed["cost_usd"] == suggested["half-weights"]["cost_usd"]


def test_checkpointing_is_suggested_where_it_makes_a_cheaper_gpu_fit():
    job = ("recommend", "--model", "gpt2", "--batch-size", 96, "--samples", "5M", "--allow", "arm")
    plan = run_json(*job)
    found = next(each for each in plan["suggestions"] if each["change"] == "checkpointing")
    followed = run_json(*job, "--activation-checkpointing")["recommendation"]
    assert followed["cost_usd"] == found["candidate"]["cost_usd"]
    assert followed["gpu"] != plan["recommendation"]["gpu"]


@pytest.mark.parametrize("fixed", [(), ("--global-batch", 256)])
def test_a_tiny_batch_is_told_to_grow_by_more_than_one_doubling(fixed):
    job = ("recommend", "--model", "resnet50", *IMAGENET, "--max-nodes", 1, *fixed)
    plan = run_json(*job, "--batch-size", 4)
    larger = next(each for each in plan["suggestions"] if each["change"] == "batch")["candidate"]
    assert larger["batch_per_gpu"] > 8
    followed = run_json(*job, "--batch-size", larger["batch_per_gpu"])["recommendation"]
    assert followed["cost_usd"] == larger["cost_usd"]


def test_both_kinds_of_efs_charge_for_reading():
    job = ("predict", "--model", "resnet50", *IMAGENET, "--instance", "g5.xlarge", "--storage")
    one_zone, standard = (
        run_json(*job, tier)["cost_usd"]["mid"] for tier in ("efs-one-zone", "efs-standard")
    )
    assert 0.95 * standard < one_zone < standard


def test_a_plan_is_not_written_as_text_under_the_name_of_a_page(tmp_path):
    done = run("recommend", "--model", "resnet50", *IMAGENET, "-o", tmp_path / "a.html", code=2)
    assert "advisor report" in done.stderr and not list(tmp_path.iterdir())


def test_a_plan_says_what_it_ranks_by_and_warns_of_one_short_epoch():
    endless = ("recommend", "--model", "resnet50", "--loader", "synthetic", "--details")
    assert "lowest cost a sample" in run(*endless).stdout
    assert (
        "lowest hourly cost at 900 samples/s or more" in run(*endless, "--throughput", 900).stdout
    )
    short = ("recommend", "--model", "resnet50", "--dataset", "imagenet-1k", "--throughput", "5k")
    assert "Give --epochs" in " ".join(run_json(*short)["warnings"])
    assert "Give --epochs" not in " ".join(run_json(*short, "--epochs", 90)["warnings"])
