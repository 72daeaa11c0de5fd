"""Savings: alone and together, each with a command that repeats its figure."""

import re
import shlex

import pytest

from conftest import IMAGENET, picture, run, run_json
from test_traces import write_trace

pytestmark = pytest.mark.usefixtures("two_clouds")

RATED = "--model gpt2 --batch-size 32 --samples 5M --gpu a100 --gpu-rate a100-sxm4-80gb=80"
PRE_TRAINING = "--model opt_1.3b --unit tokens --samples 100B"
JOBS = {
    "rated": RATED,
    "traced": "--model resnet50 --trace t.json --samples 50M --loader synthetic --gpu t4,l4",
    "pre-training": PRE_TRAINING,
    "images": f"--model resnet18 {' '.join(IMAGENET)} --allow records --cloud aws",
    "config": "--config job.toml",
    "rated before its model": "--profile rate.json --model gpt2 --gpu a100",
    "switched off": "--model gpt2 --samples 5M --no-half-weights --activation-checkpointing",
    "too large": "--model llama_7b --samples 1M --gpu a100 --max-nodes 1",
    "in a hurry": "--model bert_base --samples 10M --minimize time --max-nodes 1",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    write_trace(tmp_path / "t.json")
    (tmp_path / "job.toml").write_text(
        'model = "resnet50"\ndataset = "imagenet-1k"\nepochs = 9\n'
        'allow = ["records"]\nbatch-size = 16\n'
    )
    monkeypatch.chdir(tmp_path)
    run("profile", *RATED.split()[2:6], *RATED.split()[8:], "-o", "rate.json")


def printed_commands(text):
    joined = text.replace("\\\n", " ")
    return [
        shlex.split(line)[1:] for line in re.findall(r"^ +(advisor recommend .*)", joined, re.M)
    ]


@pytest.mark.parametrize("name", JOBS)
def test_the_flags_and_the_printed_command_repeat_each_saving(folder, name):
    job = ("recommend", *JOBS[name].split())
    plan = run_json(*job, code=(0, 3))
    text = run(*job, "--details", code=(0, 3)).stdout
    commands = printed_commands(text)[len(plan["remedies"]) :]
    assert len(commands) == len(plan["suggestions"]) > 0
    for saving, command in zip(plan["suggestions"], commands, strict=True):
        for again in (run_json(*job, *saving["flags"]), run_json(*command)):
            assert again["recommendation"] == saving["candidate"], saving["change"]
        if before := plan["recommendation"]:
            saved = before["cost_usd"]["mid"] - saving["candidate"]["cost_usd"]["mid"]
            assert saving["saving_usd"] == pytest.approx(saved)


def test_a_rate_is_not_read_again_as_that_of_the_changed_job():
    plan = run_json("recommend", *RATED.split())
    assert plan["suggestions"]
    for saving in plan["suggestions"]:
        gpu = next(each for each in saving["candidate"]["stages"] if each["name"] == "gpu")
        assert gpu["basis"] == "scaled"
        # What is only allowed leaves the job, and so the meaning of its rate, as it was.
        assert saving["flags"][::2] == ["--allow"] or "--measured-with" in saving["flags"]
    assert "checkpointing" not in [each["change"] for each in plan["suggestions"]]


def test_savings_are_priced_together_too():
    savings = run_json("recommend", *PRE_TRAINING.split(), "--cloud", "lambda")["suggestions"]
    together = next(each for each in savings if "+" in each["change"])
    parts = [each for each in savings if each["change"] in together["change"].split("+")]
    assert len(parts) > 1
    alone = [each["saving_usd"] for each in parts]
    assert max(alone) < together["saving_usd"] < sum(alone)
    assert together["candidate"]["recipe"]["precision"] == "amp"  # a risky change stands alone


def test_shrunk_images_are_repeated_too(tmp_path):
    for index in range(8):
        (tmp_path / "photos/a").mkdir(parents=True, exist_ok=True)
        picture(1600, 1200, index).save(tmp_path / f"photos/a/{index}.jpg")
    data = ("--data", tmp_path / "photos", "--samples", "1M", "--epochs", 30, "--time-limit", "5s")
    run("profile", "--model", "resnet18", *data, "-o", tmp_path / "p.json")
    job = ("recommend", "--profile", tmp_path / "p.json", "--cloud", "aws")
    saving = next(each for each in run_json(*job)["suggestions"] if each["change"] == "resize")
    again = run_json(*job, *saving["flags"])["recommendation"]
    assert again["cost_usd"] == saving["candidate"]["cost_usd"]


def test_where_nothing_fits_the_cheapest_way_comes_first():
    plan = run_json(
        "recommend", "--model", "llama_7b", "--samples", "100k", "--gpu", "a10g", code=3
    )
    bills = [each["candidate"]["cost_usd"]["mid"] for each in plan["suggestions"]]
    assert len(bills) > 1
    assert bills == sorted(bills)
