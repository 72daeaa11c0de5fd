"""A measurement is used only as what it was: of one model, made with one recipe."""

import json

import pytest

from conftest import run, run_json, stage
from test_traces import write_trace

pytestmark = pytest.mark.usefixtures("two_clouds")

A100 = ("--gpu", "a100-sxm4-80gb")
RATE = ("--gpu-rate", "a100-sxm4-80gb=80")


def gpu_stage(*flags, **options):
    return stage(run_json("predict", *flags, **options), "gpu")


@pytest.fixture
def rated(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "gpt2"}))
    run("profile", "--model", "config.json", "--batch-size", 8, *RATE, "-o", "p.json", cwd=tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    "change",
    [
        "--recompute full",
        "--recompute selective",
        "--precision bf16-true",
        "--half-weights",
        "--lora 8",
        "--attention plain",
        "--batch-size 16",
    ],
)
def test_a_rate_carries_to_another_recipe_by_the_predicted_ratio(rated, change):
    def rate(*flags):
        return gpu_stage(*flags, *A100, cwd=rated)

    bare = ("--model", "config.json", "--batch-size", 8)
    changed = (*bare[:2], *change.split()) if "batch" in change else (*bare, *change.split())
    ratio = rate(*changed)["samples_per_s"] / rate(*bare)["samples_per_s"]
    assert abs(ratio - 1) > 0.01
    same, other = rate("--profile", "p.json"), rate("--profile", "p.json", *change.split())
    assert (same["basis"], other["basis"]) == ("measured", "scaled")
    assert same["samples_per_s"] == pytest.approx(80)
    assert other["samples_per_s"] == pytest.approx(80 * ratio, rel=0.02)


def test_a_rate_beside_the_job_is_of_that_job_unless_it_is_said_not_to_be():
    job = ("--model", "gpt2", "--batch-size", 8, "--recompute", "full", *RATE, *A100)
    assert gpu_stage(*job)["basis"] == "measured"
    carried = gpu_stage(*job, "--measured-with", "recompute=none")
    assert carried["basis"] == "scaled"
    assert 60 < carried["samples_per_s"] < 72
    assert "KEY=VALUE" in run("predict", *job, "--measured-with", "full", code=2).stderr
    assert "recompute" in run("predict", *job, "--measured-with", "recompte=none", code=2).stderr


def test_a_trace_carries_in_the_same_way(tmp_path):
    saved = tmp_path / "p.json"
    run("profile", "--model", "resnet50", "--trace", write_trace(tmp_path / "t.json"), "-o", saved)
    same = gpu_stage("--profile", saved, "--gpu", "t4")
    other = gpu_stage("--profile", saved, "--gpu", "t4", "--recompute", "full")
    assert (same["basis"], other["basis"]) == ("measured", "scaled")
    assert 1.2 < same["samples_per_s"] / other["samples_per_s"] < 1.5


@pytest.mark.parametrize("spelling", ["./config.json", "{}/config.json", "moved/copy.json"])
def test_a_model_is_known_by_its_content_and_not_by_its_path(rated, spelling):
    (rated / "moved").mkdir()
    (rated / "moved/copy.json").write_text('{"n_layer": 12,\n "model_type": "gpt2"}')
    model = ("--model", spelling.format(rated))
    assert gpu_stage("--profile", "p.json", *model, *A100, cwd=rated)["basis"] == "measured"


def test_an_edited_config_is_another_model(rated):
    (rated / "config.json").write_text(json.dumps({"model_type": "gpt2", "n_layer": 36}))
    job = ("--model", "config.json", "--batch-size", 8, *A100)
    done = run("predict", "--profile", "p.json", *job, "--format", "json", cwd=rated)
    assert stage(json.loads(done.stdout), "gpu") == gpu_stage(*job, cwd=rated)
    assert "of another model" in done.stderr


@pytest.mark.parametrize("change", ["--recompute full", "--precision bf16-true", "--batch-size 16"])
def test_rates_of_two_recipes_are_kept_side_by_side(rated, change):
    second = (*change.split(), "--gpu-rate", "a100-sxm4-80gb=50")
    run("profile", "--profile", "p.json", *second, "-o", "p.json", cwd=rated)
    for flags, rate in (("--recompute none --precision amp --batch-size 8", 80), ("", 50)):
        found = gpu_stage("--profile", "p.json", *flags.split(), *A100, cwd=rated)
        assert (found["basis"], found["samples_per_s"]) == ("measured", pytest.approx(rate))


@pytest.mark.parametrize("same", ["", "--optimizer adam"])
def test_a_new_rate_of_the_same_recipe_wins(rated, same):
    job = ("--profile", "p.json", *same.split())
    found = gpu_stage(*job, "--gpu-rate", "a100-sxm4-80gb=40", *A100, cwd=rated)
    assert found["samples_per_s"] == pytest.approx(40)
    seen = ("--instance", "p4de.24xlarge", "--observed", 400, "--stage", "gpu")
    run("calibrate", *job, *seen, "-o", "p.json", cwd=rated)
    again = run_json("predict", "--profile", "p.json", *seen[:2], cwd=rated)
    assert again["samples_per_s"]["mid"] == pytest.approx(400, rel=0.01)


def test_a_rate_saved_before_its_model_was_named_keeps_its_recipe(tmp_path):
    saved = tmp_path / "p.json"
    run("profile", *RATE, "--batch-size", 8, "-o", saved)
    assert gpu_stage("--profile", saved, "--model", "gpt2", *A100)["basis"] == "measured"
    run("profile", "--profile", saved, "--model", "gpt2", "--recompute", "full", "-o", saved)
    found = gpu_stage("--profile", saved, *A100)
    assert found["basis"] == "scaled"
    assert 60 < found["samples_per_s"] < 72


def test_what_is_said_of_a_trace_outranks_what_it_shows(tmp_path):
    job = ("--model", "resnet50", "--trace", write_trace(tmp_path / "t.json"), "--gpu", "t4")
    for said, flag in (
        ("batch-size=64", "--trace-batch=64"),
        ("precision=fp32", "--trace-precision=fp32"),
    ):
        assert gpu_stage(*job, "--measured-with", said) == gpu_stage(*job, flag) != gpu_stage(*job)


@pytest.mark.parametrize("job", ["--model llama_7b", "--model gpt2 --batch-size 128"])
def test_following_the_way_to_fit_does_not_read_the_rate_again(job):
    asked = (*job.split(), *RATE)
    reason = run_json("predict", *asked, "--gpu", "l40s", code=3)["reason"]
    remedy = reason[reason.index("--") :].removesuffix(" would fit").split()
    assert gpu_stage(*asked, *remedy, *A100)["basis"] == "scaled"


def test_a_rate_that_was_measured_with_accumulation_is_given_back(tmp_path):
    job = ("--model", "gpt2", "--batch-size", 4, "--accumulation", 4, "--gpu-rate", "a10g=20")
    run("profile", *job, "-o", tmp_path / "job.json")
    for given in (job, ("--profile", tmp_path / "job.json")):
        gpu = stage(run_json("predict", *given, "--gpu", "a10g"), "gpu")
        assert (gpu["samples_per_s"], gpu["basis"]) == (pytest.approx(20), "measured")
