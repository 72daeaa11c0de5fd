"""Findings: what a script can act on, beside the sentences that people read."""

import json

from conftest import IMAGENET, load, run_json

SEVERITIES = ["error", "warning", "note"]


def test_every_warning_has_a_code_and_the_gravest_comes_first(plans):
    codes = set()
    for plan in map(load, plans.values()):
        for owner in filter(None, (plan, plan["recommendation"], *plan["alternatives"])):
            findings = owner["findings"]
            assert set(owner["warnings"]) <= {each["text"] for each in findings}
            ranks = [SEVERITIES.index(each["severity"]) for each in findings]
            assert ranks == sorted(ranks)
            codes |= {each["code"] for each in findings}
    assert len(codes) > 3
    assert "other" not in codes


def test_why_a_job_cannot_run_is_an_error(plans):
    job = ("predict", "--model", "resnet50", *IMAGENET, "--gpu", "t4", "--batch-size", 4096)
    row = run_json(*job, code=3)
    assert row["findings"][0] == {"code": "gpu-memory", "severity": "error", "text": row["reason"]}
    assert load(plans["infeasible"])["findings"][0]["severity"] == "error"


def test_a_saved_profile_keeps_its_codes(tmp_path, photos):
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos/a.jpg").symlink_to(photos / "class0/0.jpg")
    (tmp_path / "photos/b.jpg").write_text("no image")
    saved = tmp_path / "p.json"
    made = run_json(
        "profile", "--model", "resnet18", "--data", tmp_path / "photos", "--time-limit", "2s"
    )
    saved.write_text(json.dumps(made))
    codes = {each["code"] for each in made["findings"]}
    assert codes and "other" not in codes
    assert codes <= {each["code"] for each in run_json("recommend", "--profile", saved)["findings"]}
