"""Under default settings, the winner runs the user's software, in its memory, on its disks."""

import json
import random
import subprocess

import pytest

from conftest import IMAGENET, python_with, run, run_json, stage
from test_models import config_file

RESNET50 = ("--model", "resnet50", *IMAGENET)
BERT = ("--model", "bert_large", "--samples", "5M")
OLD_GPUS = ("v100", "p100", "p4", "p40", "k80", "m60")


def llama(hidden, layers, inner, **more):
    sizes = {"hidden_size": hidden, "num_hidden_layers": layers, "intermediate_size": inner}
    return {"model_type": "llama", "num_attention_heads": hidden // 128, **sizes, **more}


LLAMA_13B = llama(5120, 40, 13824)
LLAMA_70B = llama(8192, 80, 28672, num_key_value_heads=8)
SHARDED = ("--sharding", "fsdp", "--activation-checkpointing", "--precision", "bf16")


def rows_of(plan):
    return [plan["recommendation"], *plan["alternatives"]]


def is_old(row):
    return row["gpu"].split("-")[0] in OLD_GPUS


def first_lines(*args):
    return " ".join(run(*args, "--details").stdout.split("\n\n")[0].split())


def memory_of_gpus():
    return {gpu["id"]: gpu["memory_gib"] for gpu in run_json("catalog", "list", "gpus")["gpus"]}


@pytest.mark.parametrize(("deadline", "change"), [("12h", "old-gpus"), ("48h", "arm")])
def test_other_builds_of_pytorch_are_offered_and_never_assumed(deadline, change):
    job = ("recommend", *RESNET50, "--deadline", deadline, "--top", 40, "--cloud", "aws,lambda")
    job += ("--loader", "pytorch-uint8")  # one process cannot take floats as fast as a GH200 would
    plan = run_json(*job)
    assert not any(row["arm"] or is_old(row) for row in rows_of(plan))
    offered = next(each for each in plan["suggestions"] if each["change"] == change)
    allowed = run_json(*job, "--allow", change)["recommendation"]
    assert allowed == offered["candidate"]
    assert allowed["arm"] if change == "arm" else is_old(allowed)
    saving = plan["recommendation"]["cost_usd"]["mid"] - allowed["cost_usd"]["mid"]
    assert offered["saving_usd"] == pytest.approx(saving)


@pytest.mark.parametrize(
    "named", ["--gpu v100", "--gpu gh200", "--instance g5g.2xlarge", "--instance gpu_8x_v100_n"]
)
def test_naming_a_machine_allows_it(named):
    best = run_json("recommend", *RESNET50, *named.split())["recommendation"]
    assert best["arm"] or is_old(best)


def test_every_gpu_that_can_win_is_one_that_pips_pytorch_was_built_for():
    script = "import torch; print(torch._C._cuda_getArchFlags())"
    built = subprocess.check_output([python_with("torch"), "-c", script], text=True).split()
    oldest = min(int(name.partition("_")[2]) for name in built) / 10
    gpus = {gpu["id"]: gpu for gpu in run_json("catalog", "list", "gpus")["gpus"]}
    plan = run_json("recommend", *RESNET50, "--region", "any", "--market", "any", "--top", 200)
    versions = {"kepler": 3.5, "maxwell": 5, "pascal": 6, "volta": 7, "turing": 7.5}
    assert min(versions.get(gpus[row["gpu"]]["architecture"], 8) for row in rows_of(plan)) == oldest


@pytest.mark.parametrize("confidence", [0.5, 0.9, 0.99])
def test_memory_is_tested_at_its_unfavourable_end(confidence):
    job = (*BERT, "--batch-size", 89, "--gpu", "a100", "--confidence", confidence, "--top", 20)
    plan = run_json("recommend", *job)
    assert {row["gpu"][-4:] for row in rows_of(plan)} == {"80gb"}


def test_a_higher_confidence_leaves_more_room():
    job = ("recommend", *BERT, "--batch-size", 81, "--gpu", "a100-sxm4-40gb")
    run(*job)
    assert run_json(*job, "--confidence", 0.999, code=3)["infeasible"]["constraint"] == "gpu-memory"


@pytest.mark.parametrize("batch", [100, 110])
def test_a_suggestion_has_room_too(batch):
    plan = run_json("recommend", *BERT, "--batch-size", batch, "--gpu", "a100")
    rows, memory_gib = [each["candidate"] for each in plan["suggestions"]], memory_of_gpus()
    assert rows and all(row["gpu_memory_gib"] < 0.97 * memory_gib[row["gpu"]] for row in rows)


def test_what_fits_nowhere_has_no_price():
    job = ("--model", "llama_7b", "--samples", "50k", "--precision", "bf16")
    nearest = run_json("recommend", *job, "--gpu", "l4", code=3)["infeasible"]["nearest"]
    assert (nearest["cost_usd"], nearest["hours"], nearest["cost_lines"]) == (None, None, [])
    assert "$" not in run("recommend", *job, "--gpu", "l4", code=3).stdout.split("\n\n")[0]
    for flags in ((), ("--sweep", "vcpus")):
        text = run("predict", *job, "--instance", "g6.xlarge", *flags, code=3).stdout
        assert [line for line in text.splitlines() if "$" in line and "an hour" not in line] == []


@pytest.mark.parametrize("batch", [32, 26, 97, 1000])
def test_a_stated_global_batch_is_kept_exactly(batch):
    plan = run_json("recommend", *BERT, "--global-batch", batch, "--top", 30)
    for row in [*rows_of(plan), *(each["candidate"] for each in plan["suggestions"])]:
        gpus = row["nodes"] * row["gpus_per_node"]
        assert gpus * row["batch_per_gpu"] * row["accumulation_steps"] == batch
        assert (row["global_batch"], row["global_batch_raised_from"]) == (batch, None)


def test_a_raised_global_batch_is_said_first():
    job = ("recommend", *RESNET50, "--deadline", "1.5h")
    row = run_json(*job)["recommendation"]
    assert row["global_batch"] > 2048 and row["global_batch_raised_from"] == row["batch_per_gpu"]
    said = f"global batch from {row['batch_per_gpu']} to {row['global_batch']:,}"
    assert said in first_lines(*job)
    assert "global batch" not in first_lines("recommend", *RESNET50, "--global-batch", 256)


@pytest.mark.parametrize("key", ["torch_dtype", "dtype"])
def test_a_model_saved_in_bfloat16_gets_a_gpu_that_has_it(key, tmp_path):
    path = config_file(tmp_path, {"model_type": "gpt2", key: "bfloat16"})
    job = ("recommend", "--model", path, "--samples", "1M", "--allow", "all", "--top", 100)
    plan = run_json(*job)
    assert plan["workload"]["precision"] == "bf16"
    assert not any(is_old(row) or row["gpu"].startswith("t4") for row in rows_of(plan))
    assert run_json(*job, "--precision", "amp")["workload"]["precision"] == "amp"


@pytest.fixture
def plan_13b(tmp_path):
    job = ("--model", config_file(tmp_path, LLAMA_13B), *SHARDED, "--samples", "50k")

    def planned(*flags):
        run("recommend", *job, "--cloud", "aws", *flags, "-o", tmp_path / "plan.json")
        return json.loads((tmp_path / "plan.json").read_text())["recommendation"]

    return planned


def test_the_disk_holds_the_weights_and_the_checkpoints(plan_13b, tmp_path):
    row = plan_13b()
    assert row["checkpoint_gib"] == pytest.approx(145, rel=0.01)
    weights_gib = 13e9 * 4 / 2**30
    # One more is being written while the others are kept.
    assert row["boot_disk_gib"] > weights_gib + 3 * 145
    disks_usd = sum(line["usd"] for line in row["cost_lines"] if line["item"].endswith("-disk"))
    gib_months = row["boot_disk_gib"] * row["nodes"] * row["hours"]["mid"] / 730
    assert disks_usd == pytest.approx(0.08 * gib_months, rel=0.01)
    task = run("export", tmp_path / "plan.json", "--to", "skypilot").stdout
    assert f"disk_size: {row['boot_disk_gib']}\n" in task
    more = plan_13b("--keep-checkpoints", 5)["boot_disk_gib"]
    assert more - row["boot_disk_gib"] == pytest.approx(3 * row["checkpoint_gib"], abs=1)


def test_ranks_write_checkpoints_side_by_side_to_the_best_disk(tmp_path):
    job = ("--model", config_file(tmp_path, LLAMA_70B), *SHARDED, "--samples", "50k")
    job += ("--epochs", 3, "--cloud", "aws")
    row = run_json("recommend", *job)["recommendation"]
    assert row["checkpoints"]["disk"] == "local"
    assert 0.5 < 60 * row["hours_by_phase"]["checkpoints"] / 3 < 15
    assert "to checkpoints" not in first_lines("recommend", *job)

    slow = (*job, "--checkpoint-mib-s", 125)
    row = run_json("recommend", *slow)["recommendation"]
    assert 60 * row["hours_by_phase"]["checkpoints"] / 3 == pytest.approx(105, rel=0.05)
    share = row["hours_by_phase"]["checkpoints"] / row["hours"]["mid"]
    assert f"{share:.0%} of the time goes to checkpoints" in first_lines("recommend", *slow)


def test_every_row_has_the_ram_to_load_the_weights():
    job = ("--model", "llama_7b", "--lora", 16, "--precision", "bf16", "--samples", "50k")
    plan = run_json("recommend", *job, "--activation-checkpointing", "--cloud", "gcp", "--top", 100)
    for row in rows_of(plan):
        assert row["ram_gib_per_node"] >= row["host_memory_gib"] > 12.6 * row["gpus_per_node"]


@pytest.mark.parametrize("life", ["1s", "1m"])
def test_a_job_that_would_never_end_is_not_recommended(life):
    job = ("recommend", *RESNET50, "--spot-life", life)
    plan = run_json(*job, "--market", "spot", code=3)
    assert "never end" in plan["infeasible"]["reason"]
    assert plan["infeasible"]["nearest"]["cost_usd"] is None
    assert (
        plan["search"]["configurations"]
        < run_json("recommend", *RESNET50)["search"]["configurations"] * 10
    )
    assert run_json(*job, "--market", "any")["recommendation"]["market"] == "on-demand"


def test_the_slow_end_holds_nine_times_in_ten_where_storage_ties_with_the_gpu():
    job = ("predict", "--model", "resnet18", *IMAGENET, "--epochs", 1, "--instance", "g5.16xlarge")
    job += ("--loader", "dali")  # whose threads keep well ahead of both
    job += ("--workers", 63, "--storage", "ebs-gp3", "--storage-iops", 8000, "--storage-mib-s")
    row = min(
        (run_json(*job, mib_s) for mib_s in range(130, 300, 10)),
        key=lambda row: abs(
            stage(row, "fetch")["range"]["low"] - stage(row, "gpu")["range"]["low"]
        ),
    )
    dice = random.Random(1)

    def drawn(name):
        ends, z = stage(row, name)["range"], dice.gauss() / 1.2816
        return ends["mid"] * (ends["low" if z < 0 else "high"] / ends["mid"]) ** abs(z)

    held = sum(
        min(drawn("fetch"), drawn("gpu")) >= row["samples_per_s"]["low"] for _ in range(20000)
    )
    assert 0.88 < held / 20000 < 0.93
