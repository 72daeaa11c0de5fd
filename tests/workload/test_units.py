"""A unit that was typed is honoured or refused."""

import pytest

from conftest import IMAGENET, run, run_json, stage

pytestmark = pytest.mark.usefixtures("two_clouds")

GPT2 = ("--model", "gpt2", "--gpu", "a100")
RESNET50 = ("--model", "resnet50", *IMAGENET)


def target_of(*flags):
    return run_json("recommend", *flags, code=(0, 3))["target"]["samples_per_s"]


@pytest.mark.parametrize("unit", ["Tokens", "TOKENS", "token", " tok"])
def test_tokens_are_tokens_however_they_are_spelt(unit):
    job = ("recommend", *GPT2, "--samples", "1B", "--unit")
    assert run_json(*job, unit) == run_json(*job, "tokens")


@pytest.mark.parametrize(
    ("job", "unit"), [(GPT2, "words"), (GPT2, "images"), (RESNET50, "tokens"), (RESNET50, "clips")]
)
def test_a_unit_that_nothing_can_count_is_refused(job, unit):
    assert "--unit" in run("recommend", *job, "--samples", "1B", "--unit", unit, code=2).stderr


@pytest.mark.parametrize(
    ("job", "typed", "per_s"),
    [
        (GPT2, "100k tokens/s", 1e5 / 1024),
        (GPT2, "100 sequences/s", 100),
        ((*GPT2, "--unit", "tokens"), "100k tokens/s", 1e5),
        ((*GPT2, "--unit", "tokens"), "100 samples/s", 102_400),
        ((*GPT2, "--global-batch", 64), "2 it/s", 128),
        ((*GPT2, "--global-batch", 64), "2s/it", 32),
        (RESNET50, "5k images/s", 5000),
        (RESNET50, "60k/min", 1000),
    ],
)
def test_a_rate_is_turned_into_the_jobs_unit(job, typed, per_s):
    assert target_of(*job, "--throughput", typed) == pytest.approx(per_s)


@pytest.mark.parametrize("typed", ["5k tokens/s", "5k frames/s", "5 it/s", "500 MB/s", "5k/week2"])
def test_a_rate_that_cannot_be_is_refused(typed):
    assert "--throughput" in run("recommend", *RESNET50, "--throughput", typed, code=2).stderr


def test_a_measured_rate_has_its_unit_too(tmp_path):
    job = ("--model", "gpt2", "--batch-size", 8)
    rate = ("--gpu-rate", "a10g=20480 tokens/s")
    gpu = stage(run_json("predict", *job, *rate, "--gpu", "a10g"), "gpu")
    assert gpu["samples_per_s"] == pytest.approx(20)

    run("profile", *job, *rate, "--samples", 1000, "--no-gpu-probe", "-o", tmp_path / "p.json")
    saved = ("predict", "--profile", tmp_path / "p.json", "--instance", "g5.xlarge")
    assert run_json(*saved, "--unit", "tokens")["hours"] == pytest.approx(run_json(*saved)["hours"])

    machine = ("--instance", "g5.xlarge")
    run("calibrate", *job, *machine, "--observed", "3 it/s", "-o", tmp_path / "p.json")
    assert run_json(*saved)["samples_per_s"]["mid"] == pytest.approx(24, rel=1e-3)


@pytest.mark.parametrize(
    ("flag", "plain", "typed"),
    [
        ("--cpu-ms", "20", "0.02s"),
        ("--network-gbps", "2", "2000Mbps"),
        ("--network-gbps", "8", "1GB/s"),
    ],
)
def test_other_amounts_keep_their_units(flag, plain, typed):
    job = ("predict", *RESNET50, "--gpu", "a10g", "--nodes", 2, flag)
    assert run(*job, typed).stdout == run(*job, plain).stdout
