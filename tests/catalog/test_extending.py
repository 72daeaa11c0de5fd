"""What docs/architecture.md says it takes to add a cloud or a storage tier."""

import json
import shutil

import pytest
import yaml

from conftest import IMAGENET, ROOT, load, run, run_json
from loopback import Server

JOB = ("--model", "resnet50", *IMAGENET)
CLOUD = load(ROOT / "tests/fixtures/v1/cloud.json")
TIER = CLOUD["storage"][1] | {
    "schema_version": 1,
    "cloud": "aws",
    "name": "new-disk",
    "prices": [{"regions": ["us-east-1"], "usd_gib_month": 0.0123}],
}


@pytest.fixture
def ship(tmp_path, monkeypatch):
    """Adds a file to a copy of the shipped catalogs."""
    for folder in ("catalogs", "profiles"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.setenv("ADVISOR_DATA_DIR", str(tmp_path))

    def add(folder, content):
        (tmp_path / "catalogs" / folder).mkdir(exist_ok=True)
        (tmp_path / "catalogs" / folder / "a-new-one.json").write_text(json.dumps(content))

    return add


def test_one_file_adds_a_cloud_that_is_searched_and_exported(ship, tmp_path):
    ship("clouds", CLOUD)
    plan = tmp_path / "plan.json"
    run("recommend", *JOB, "--cloud", "example", "--storage", "volume", "-o", plan)
    row = load(plan)["recommendation"]
    task = yaml.safe_load(run("export", plan, "--to", "skypilot", "--command", "x").stdout)
    wanted = task["resources"]
    assert wanted["ordered"][0]["instance_type"] == row["instance"] == "one-l4"
    assert wanted["disk_size"] >= row["boot_disk_gib"] + row["storage"]["size_gib"]
    assert "disk_tier" not in wanted


def test_a_cloud_that_skypilot_lacks_is_not_asked_for_there(ship, no_proxy):
    with Server() as server:
        update = ("catalog", "update", "--cloud", "example", "--base-url", server.url)
        ship("clouds", CLOUD)
        assert "404" in run(*update, code=1).stderr
        ship("clouds", CLOUD | {"not_in_skypilot": True})
        assert "no feed has prices" in run(*update, code=2).stderr


def test_one_file_adds_a_tier(ship):
    ship("tiers", TIER)
    row = run_json("predict", *JOB, "--instance", "g5.xlarge", "--storage", "new-disk")
    prices = {line["item"]: line["unit_usd"] for line in row["cost_lines"]}
    assert prices["storage-capacity"] == 0.0123


@pytest.mark.parametrize("mistake", [{"cloud": "asw"}, {"name": "ebs-gp3"}])
def test_a_tier_needs_a_cloud_and_a_name_of_its_own(ship, mistake):
    ship("tiers", TIER | mistake)
    message = run("catalog", "list", code=2).stderr
    assert "a-new-one.json" in message and next(iter(mistake)) in message


def test_shipped_names_can_be_typed_and_mean_one_thing():
    clouds = [load(path) for path in (ROOT / "catalogs/clouds").glob("*.json")]
    names = [cloud["cloud"] for cloud in clouds]
    assert all(name.islower() for name in names)
    names += [machine["name"].lower() for cloud in clouds for machine in cloud["instances"]]
    assert len(names) == len(set(names))
