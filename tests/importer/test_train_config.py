"""--train-config among the other flags, and the length of the job that it gives."""

import json

import pytest

from conftest import ROOT, load, run, run_json
from trainer_jobs import said

MODEL = ROOT / "examples/llama-7b"
AXOLOTL = f"base_model: {MODEL}\nmicro_batch_size: 2\ngradient_accumulation_steps: 4\n"
HUB_DATA = "datasets: [{path: org/chats}]\n"

pytestmark = pytest.mark.usefixtures("two_clouds")


@pytest.fixture
def job(tmp_path):
    def job(text, name="job.yaml"):
        (tmp_path / name).write_text(text)
        return "--train-config", tmp_path / name

    return job


def write_rows(path, count):
    path.parent.mkdir(exist_ok=True)
    rows = (json.dumps({"text": f"Row {n:04} of a few words. " * 8}) for n in range(count))
    path.write_text("\n".join(rows) + "\n")


def test_flags_win_over_the_file_and_the_file_over_a_profile(job, tmp_path):
    saved = tmp_path / "saved.json"
    run("profile", "--model", "gpt2", "--global-batch", 96, "--compile", "--epochs", 9, "-o", saved)
    file = job(AXOLOTL + "adapter: qlora\nsequence_len: 256\nnum_epochs: 2\n")
    profile = run_json("profile", "--profile", saved, *file, "--batch-size", 1, "--lora", 0)
    assert "llama-7b" in profile["model"]["name"]
    assert [profile[key] for key in ("input_size", "epochs", "batch_per_gpu", "global_batch")] == [
        256,
        2,
        1,
        None,
    ]
    # With no adapters nothing is quantized, and the weights stay as Axolotl loads them.
    assert (profile["training"]["quantize"], profile["precision"]) == ("none", "bf16-true")
    assert not profile["training"]["compile"]
    assert {"recompute", "sharding", "compile", "batch_size"} <= set(profile["stated"])


def test_warnings_reach_the_plan_through_a_saved_profile_and_new_data(job, tmp_path):
    saved = tmp_path / "saved.json"
    run("profile", *job(AXOLOTL + HUB_DATA + "adapter: qlora\ntiled_mlp: true\n"), "-o", saved)
    assert "give --data" in said(load(saved), "trainer-data-uncounted")
    write_rows(tmp_path / "rows.jsonl", 50)
    data = ("--data", tmp_path / "rows.jsonl")
    plan = run_json("recommend", "--profile", saved, *data, "--gpu", "l40s", "--top", 1)
    assert said(plan, "trainer-keys-unmodelled") in plan["warnings"]
    assert "tiled_mlp" in said(plan, "trainer-keys-unmodelled")
    assert not said(plan, "trainer-data-uncounted")


def test_steps_are_those_of_the_launchers_gpus_or_else_of_one(job, tmp_path):
    file = job(AXOLOTL + HUB_DATA + "max_steps: 100\nnum_epochs: 3\n")
    alone = run_json("profile", *file, "--batch-size", 16)  # which runs the same job
    assert (alone["samples"], alone["epochs"], alone["global_batch"]) == (800, 1, None)
    assert "100 steps of one GPU's 8 samples" in said(alone, "trainer-steps-of-one-gpu")
    assert "--data" not in said(alone, "trainer-data-uncounted")
    job("distributed_type: MULTI_GPU\nnum_processes: 4\n", "launch.yaml")
    (tmp_path / "advisor.toml").write_text('train-config = ["launch.yaml", "job.yaml"]\n')
    launched = run_json("profile", "--config", tmp_path / "advisor.toml", "--samples", 1600)
    assert (launched["samples"], launched["epochs"], launched["global_batch"]) == (1600, 2, 32)
    assert not said(launched, "trainer-steps-of-one-gpu")


def test_each_listed_dataset_is_limited_before_validation_is_held_out(job, tmp_path):
    write_rows(tmp_path / "data/few.jsonl", 20)
    write_rows(tmp_path / "data/many.jsonl", 500)
    listed = {"few": {"file_name": "few.jsonl"}, "many.v2": {"file_name": "many.jsonl"}}
    job(json.dumps(listed), "data/dataset_info.json")
    text = "dataset: few, many.v2\nmax_samples: 80\nval_size: 0.1\neval_strategy: epoch\n"
    profile = run_json("profile", *job(f"model_name_or_path: {MODEL}\n{text}"))
    assert (profile["dataset"]["samples"], profile["validation_samples"]) == (90, 10)


def test_a_packed_step_takes_as_many_rows_as_fill_it(job, tmp_path):
    write_rows(tmp_path / "rows.jsonl", 400)
    text = "datasets: [{path: rows.jsonl, split: 'train[:50%]'}]\nmax_steps: 50\n"
    file = job(AXOLOTL + text + "sample_packing: true\nsequence_len: 1024\n")
    assert run_json("profile", *file, "--no-packing")["epochs"] == 50 * 8 / 200
    packed = run_json("profile", *file)
    tokens = packed["epochs"] * packed["dataset"]["tokens"]
    assert tokens == pytest.approx(50 * 8 * 1024, rel=0.01)


def test_a_limit_on_an_epochs_steps_binds_only_below_the_datas_size(job):
    file = job(
        f"model: {{_component_: mine}}\ncheckpointer: {{checkpoint_dir: {MODEL}}}\nepochs: 2\n"
        "batch_size: 4\nmax_steps_per_epoch: 100\n"
    )
    assert run_json("profile", *file, "--samples", 1600)["epochs"] == 0.5
    assert run_json("profile", *file, "--samples", 300)["epochs"] == 2
