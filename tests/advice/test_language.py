"""Language jobs from end to end: the recipe that is chosen, and what is refused."""

import json
import random
import re

import pytest

from conftest import ROOT, as_flags, run, run_json

SMALL = ("--model", ROOT / "examples/llama-7b", "--precision", "bf16")
LARGE = ("--model", ROOT / "examples/llama-70b/config.json")
PRETRAINING = (*LARGE, "--unit", "tokens", "--samples", "100B")
A100 = ("--gpu", "a100-sxm4-80gb")

pytestmark = pytest.mark.usefixtures("two_clouds")


@pytest.fixture(scope="module")
def chats(tmp_path_factory):
    dice = random.Random(1)
    path = tmp_path_factory.mktemp("text") / "chats.jsonl"
    rows = [{"input_ids": [1] * dice.randint(20, 300)} for _ in range(2000)]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_a_large_model_gets_a_recipe_that_predict_repeats(tmp_path):
    asked = (*PRETRAINING, "--deadline", "14d", "--allow", "parallelism", "--max-nodes", "24")
    run("recommend", *asked, "-o", path := tmp_path / "plan.json")
    best = json.loads(path.read_text())["recommendation"]
    recipe = best["recipe"]
    assert best["fits"] and best["hours"]["high"] <= 14 * 24
    replicas, left = divmod(
        best["nodes"] * best["gpus_per_node"], recipe["tp"] * recipe["pp"] * recipe["cp"]
    )
    assert (
        left == 0
        and recipe["global_batch"] == replicas * recipe["batch_size"] * recipe["accumulation"]
    )
    assert f"sharding={recipe['sharding']}" in best["chosen"]

    machine = ("--instance", best["instance"], "--nodes", best["nodes"])
    again = run_json("predict", *PRETRAINING, *machine, *as_flags(recipe))
    assert (again["recipe"], again["cost_usd"]) == (recipe, best["cost_usd"])
    exported = run("export", path, "--to", "env")
    assert f"export ADVISOR_TP={recipe['tp']}\n" in exported.stdout
    assert f"--sharding {recipe['sharding']}" in exported.stderr


def test_the_first_lines_say_what_to_set_and_results_are_never_changed():
    text = run("recommend", *LARGE, "--samples", "100k", "--details").stdout
    assert "Train with --batch-size" in text.split("\n\n")[0]
    plan = run_json("recommend", *LARGE, "--samples", "100k", "--allow", "all", "--cloud", "aws")
    for row in (plan["recommendation"], *plan["alternatives"]):
        kept = [
            row["recipe"][key] for key in ("precision", "lora", "quantize", "packing", "optimizer")
        ]
        assert kept == ["bf16", 0, "none", False, "adam"]
    assert "fp8" in [suggestion["change"] for suggestion in plan["suggestions"]]


def test_what_is_stated_stays_unless_the_recipe_is_allowed(tmp_path):
    job = (*SMALL, "--lora", "8", "--samples", "100k", *A100)
    run(
        "profile",
        *job[:-2],
        "--recompute",
        "none",
        "--batch-size",
        "16",
        "-o",
        path := tmp_path / "job.json",
    )
    assert (
        run_json("recommend", "--profile", path, *A100, code=3)["infeasible"]["constraint"]
        == "gpu-memory"
    )
    freed = run_json("recommend", "--profile", path, *A100, "--allow", "recipe")["recommendation"]
    assert freed["batch_per_gpu"] * freed["accumulation_steps"] == 16
    assert freed["batch_per_gpu"] < 16 or freed["recipe"]["recompute"] != "none"


def test_short_rows_cost_less_than_full_ones_and_packing_less_again(chats):
    job = (*SMALL, "--lora", "16", "--quantize", "nf4", "--batch-size", "8", "--recompute", "full")
    rates = [
        run_json("predict", *job, "--data", chats, *A100, *more)["samples_per_s"]["mid"]
        for more in (["--pad-to-length"], [], ["--packing"])
    ]
    assert 5 * rates[0] < rates[1] < rates[2] / 1.5
    plan = run_json("recommend", *job, "--data", chats, "--epochs", "30")
    assert not plan["recommendation"]["recipe"]["packing"]
    assert "packing" in [suggestion["change"] for suggestion in plan["suggestions"]]


def test_trials_run_side_by_side_within_one_budget():
    job = (*SMALL, "--lora", "8", "--samples", "20k", "--deadline", "12h")
    one = run_json("recommend", *job)["recommendation"]
    ten = run_json("recommend", *job, "--trials", "10")["recommendation"]
    assert (ten["instance"], ten["nodes"], ten["hours"], ten["trials"]) == (
        one["instance"],
        one["nodes"],
        one["hours"],
        10,
    )
    assert ten["cost_usd"]["mid"] == pytest.approx(10 * one["cost_usd"]["mid"])
    assert sum(line["usd"] for line in ten["cost_lines"]) == pytest.approx(ten["cost_usd"]["mid"])
    budget = ("--budget", round(5 * one["cost_usd"]["high"]))
    assert (
        run_json("recommend", *job, "--trials", "10", *budget, code=3)["infeasible"]["constraint"]
        == "budget"
    )


def test_validation_is_a_forward_pass():
    job = (*SMALL, "--lora", "8", "--samples", "30k", "--validation-samples", "9k", *A100)
    phases = run_json("predict", *job)["hours_by_phase"]
    assert phases["validation"] == pytest.approx(phases["training"] / 10)


def test_offloading_needs_the_hosts_memory():
    job = (
        "predict",
        *SMALL,
        "--sharding",
        "zero2",
        "--offload",
        "optimizer",
        "--recompute",
        "full",
    )
    small = run_json(*job, "--instance", "g6e.xlarge", code=3)
    assert "GiB offloaded" in small["reason"]
    large = run_json(*job, "--instance", "g6e.8xlarge")
    assert large["gpu_memory_gib"] < 24 and large["host_memory_gib"] > 6.7e9 * 16 / 2**30


def test_gemma_2_runs_plain_attention_unless_told_otherwise(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "gemma2"}')
    job = ("predict", "--model", tmp_path, "--lora", "8", "--batch-size", "1", *A100)
    plain, fused = run_json(*job), run_json(*job, "--attention", "fused")
    assert plain["recipe"]["attention"] == "plain"
    assert plain["gpu_allocated_gib"] > fused["gpu_allocated_gib"] + 5


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        ("--objective GRPO", 2, "GRPO is reinforcement learning"),
        ("--quantize nf4", 2, "Add --lora"),
        ("--lora-targets q,v", 2, "describe adapters"),
        ("--lora 8 --lora-targets q,bias", 2, "unknown --lora-targets 'bias'"),
        ("--tp 3 --gpus 3", 2, "32 attention heads"),
        ("--ep 2 --gpus 2", 2, "this model is dense"),
        ("--pp 64 --gpus 8", 2, "32 blocks cannot fill"),
        ("--tp 4 --gpus 2", 3, "2 GPUs cannot be divided into replicas of 4"),
        ("--precision fp8 --lora 8", 3, "has no fp8"),
    ],
)
def test_what_cannot_run_is_refused_by_name(flags, code, words):
    done = run("predict", *SMALL[:2], *A100, *flags.split(), code=code)
    assert words in " ".join((done.stdout + done.stderr).split())


def test_other_spellings_mean_the_same():
    flags = "--lora 8 --lora-targets v_proj,q_proj --sharding zero3 --offload Activations,optimizer"
    training = run_json("profile", *SMALL, *flags.split())["training"]
    assert [training[key] for key in ("lora_targets", "sharding", "offload")] == [
        "q,v",
        "fsdp",
        "optimizer,activations",
    ]


def test_gpus_wait_for_the_one_with_the_longest_batch(chats):
    job = (
        "predict",
        *SMALL,
        "--lora",
        "8",
        "--batch-size",
        "4",
        "--input-size",
        "300",
        "--data",
        chats,
        *A100,
    )

    def scaling(*more):
        one, eight = (run_json(*job, *more, "--gpus", n)["samples_per_s"]["mid"] for n in (1, 8))
        return eight / one / 8

    assert scaling() < 0.95 * scaling("--pad-to-length")


def test_a_measured_job_keeps_its_recipe_and_an_impossible_one_is_named():
    job = ("recommend", *SMALL, "--samples", "10k", "--gpu-rate", "a100-sxm4-80gb=2")
    plan = run_json(*job)
    assert plan["recommendation"]["chosen"] == []
    assert "measured-run-too-large" in [finding["code"] for finding in plan["findings"]]


def test_calibrating_a_sharded_job_at_its_predicted_rate_changes_nothing(tmp_path):
    job = (
        *SMALL,
        "--sharding",
        "fsdp",
        "--recompute",
        "full",
        "--batch-size",
        "1",
        "--accumulation",
        "8",
    )
    machine = ("--instance", "p4d.24xlarge")
    rate = run_json("predict", *job, *machine)["samples_per_s"]["mid"]
    done = run(
        "calibrate",
        *job,
        *machine,
        "--observed",
        0.9 * rate,
        "--stage",
        "gpu",
        "-o",
        tmp_path / "p.json",
    )
    assert float(
        re.search(r"at ([\d.]+) times", " ".join((done.stdout + done.stderr).split()))[1]
    ) == pytest.approx(0.9, abs=0.02)


def test_a_stated_accumulation_is_kept_under_a_pipeline():
    job = ("predict", *SMALL, "--lora", "8", "--batch-size", "1", "--pp", "4", *A100, "--gpus", "4")
    assert run_json(*job)["global_batch"] == 64
    assert run_json(*job, "--accumulation", "1")["global_batch"] == 1


def test_a_job_that_needs_more_nodes_is_told_so():
    job = ("recommend", *LARGE, "--samples", "10k", "--instance", "p4d.24xlarge")
    nodes = re.search(
        r"--max-nodes (\d+)", run_json(*job, "--max-nodes", "1", code=3)["infeasible"]["reason"]
    )[1]
    assert run_json(*job, "--max-nodes", nodes)["recommendation"]["nodes"] == int(nodes)


def test_the_tokens_of_images_and_of_both_answers_are_counted(tmp_path):
    def tokens(model, row):
        (tmp_path / "config.json").write_text(json.dumps({"model_type": model}))
        (tmp_path / "rows.jsonl").write_text(json.dumps(row) + "\n")
        job = ("--model", tmp_path, "--data", tmp_path / "rows.jsonl", "--unit", "tokens")
        return run_json("predict", *job, "--lora", "8", "--batch-size", "1", *A100)["workload"][
            "samples"
        ]

    turns = [{"role": "user", "content": "What is it?"}, {"role": "assistant", "content": "A cat."}]
    with_image = tokens("llava", {"messages": turns, "images": ["cat.jpg"]})
    assert with_image - tokens("llava", {"messages": turns}) == 576
    pair = tokens("llama", {"chosen": turns, "rejected": turns})
    assert pair == pytest.approx(2 * tokens("llama", {"messages": turns}), abs=1)


def test_a_small_gain_is_not_worth_nearly_filling_the_gpu():
    job = (*SMALL, "--lora", 16, "--samples", "1M", "--instance", "g6e.xlarge")
    plan = run_json("recommend", *job, "--max-nodes", 1)
    best = plan["recommendation"]
    doubled = ("--batch-size", 2 * best["recipe"]["batch_size"], "--recompute", "none")
    fuller = run_json("predict", *job, *doubled)
    assert fuller["fits"]
    assert 1.01 < best["hours"]["mid"] / fuller["hours"]["mid"] < 1.1
    assert "memory-tight" in [finding["code"] for finding in fuller["findings"]]
    assert "memory-tight" not in [finding["code"] for finding in plan["findings"]]
