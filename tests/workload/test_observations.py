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


def test_rates_of_two_recipes_are_kept_side_by_side(rated):
    second = ("--recompute", "full", "--gpu-rate", "a100-sxm4-80gb=50")
    run("profile", "--profile", "p.json", *second, "-o", "p.json", cwd=rated)
    for recompute, rate in (("none", 80), ("full", 50)):
        found = gpu_stage("--profile", "p.json", "--recompute", recompute, *A100, cwd=rated)
        assert (found["basis"], found["samples_per_s"]) == ("measured", pytest.approx(rate))
