"""The Python package, and the check on the layers."""

import importlib

import pytest

from conftest import BINARY, IMAGENET, ROOT, run_json

JOB = {"model": "resnet50", "dataset": "imagenet-1k", "epochs": 90}


@pytest.fixture
def advisor(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "python")
    monkeypatch.setenv("ADVISOR", BINARY)
    return importlib.import_module("advisor")


def test_keywords_are_flags(advisor):
    prices = ROOT / "examples/prices.csv"
    flags = [
        "--cloud",
        "aws,gcp",
        "--max-nodes",
        "2",
        "--activation-checkpointing",
        "--deadline",
        "48h",
    ]
    assert advisor.recommend(
        **JOB,
        cloud=["aws", "gcp"],
        max_nodes=2,
        activation_checkpointing=True,
        exhaustive=False,
        budget=None,
        deadline="48h",
        prices=prices,
    ) == run_json("recommend", "--model", "resnet50", *IMAGENET, *flags, "--prices", prices)


def test_a_diagnosis(advisor):
    assert advisor.diagnose(gpu_util="97%")["bottleneck"] == "gpu"


def test_no_answer_is_a_result_and_a_mistake_is_an_error(advisor, caplog):
    assert advisor.recommend(**JOB, budget=1)["infeasible"]["constraint"] == "budget"
    assert not advisor.predict(**JOB, instance="g5.xlarge", batch_size=4096)["fits"]
    assert "days old" in caplog.text
    for mistake in ({"model": "--help"}, {"epocs": 1}, {"cloud": []}, {"gpu": ""}, {"output": "x"}):
        with pytest.raises(advisor.InputError):
            advisor.recommend(**JOB | mistake)
    with pytest.raises(advisor.AdvisorError, match="max-price-age"):
        advisor.recommend(**JOB, max_price_age="1d")
