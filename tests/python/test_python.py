"""The Python package, and the check on the layers."""

import importlib
import json
import subprocess
import sys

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


def test_no_answer_is_a_result_and_a_mistake_is_an_error(advisor, caplog):
    assert advisor.recommend(**JOB, budget=1)["infeasible"]["constraint"] == "budget"
    assert not advisor.predict(**JOB, instance="g5.xlarge", batch_size=4096)["fits"]
    assert "days old" in caplog.text
    for mistake in ({"model": "--help"}, {"epocs": 1}, {"cloud": []}, {"gpu": ""}, {"output": "x"}):
        with pytest.raises(advisor.InputError):
            advisor.recommend(**JOB | mistake)
    with pytest.raises(advisor.AdvisorError, match="max-price-age"):
        advisor.recommend(**JOB, max_price_age="1d")


@pytest.mark.parametrize("name", ["Plan", "Candidate"])
def test_the_types_have_the_schemas_keys(advisor, name):
    schema = json.loads((ROOT / f"docs/schemas/{name.lower()}.schema.json").read_text())
    envelope = {"schema_version", "kind", "workload"}
    assert (
        set(getattr(advisor, name).__annotations__) | envelope
        == set(schema["properties"]) | envelope
    )


@pytest.mark.parametrize(
    ("header", "code"),
    [("advisor/base/text.hpp", 0), ("advisor/search/plan.hpp", 1), ("../base/private.hpp", 1)],
)
def test_includes_run_one_way(tmp_path, header, code):
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    (tmp_path / "src/perf").mkdir(parents=True)
    (tmp_path / "src/perf/new.cpp").write_text(f'#include "{header}"\n')
    assert (
        subprocess.run([ROOT / "tools/py", "checks.layers", tmp_path]).returncode
        == code
    )
