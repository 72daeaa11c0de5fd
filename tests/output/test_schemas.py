"""The published JSON Schemas, against real output."""

import json
import subprocess
from pathlib import Path

import jsonschema
import pytest

from conftest import BINARY, IMAGENET, PLANS, ROOT, changed, load, run, run_json
from strict import validate

SCHEMAS = {path.name.split(".")[0]: load(path) for path in (ROOT / "docs/schemas").iterdir()}


def test_the_schemas_and_the_python_types_follow_the_declarations(tmp_path):
    places = ("--build", Path(BINARY).parent, "--into", tmp_path)
    subprocess.run([ROOT / "tools/py", "schemas.write", *places], check=True)
    written = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(written) == len(SCHEMAS) + 1
    for path in written:
        assert path.read_text() == (ROOT / path.relative_to(tmp_path)).read_text()
    for schema in SCHEMAS.values():
        jsonschema.Draft7Validator.check_schema(schema)


@pytest.mark.parametrize("name", PLANS)
def test_a_plan(plans, name):
    validate(load(plans[name]), SCHEMAS["plan"])


@pytest.mark.parametrize(
    "machine",
    [
        "--instance g5.xlarge --market spot --placement remote",
        "--gpu t4 --batch-size 4096",
        "--local",
    ],
)
def test_a_candidate(machine):
    candidate = run_json("predict", "--model", "resnet50", *IMAGENET, *machine.split(), code=(0, 3))
    validate(candidate, SCHEMAS["candidate"])
    with pytest.raises(jsonschema.ValidationError):
        validate({**candidate, "hours": 3}, SCHEMAS["candidate"])


def test_a_profile(saved_profile):
    validate(load(saved_profile), SCHEMAS["profile"])


def test_a_profile_from_a_trace(reference):
    trace = min((reference / "traces").glob("*.json*"), key=lambda path: path.stat().st_size)
    validate(run_json("profile", "--trace", trace), SCHEMAS["profile"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda plan: plan.update(schema_version=2), "upgrade advisor"),
        (lambda plan: plan.update(kind="profile"), "this is not a plan"),
        (lambda plan: plan["recommendation"].update(nodes=-1), "recommendation.nodes"),
        (
            lambda plan: plan["recommendation"].pop("stages") and plan["recommendation"].pop("gpu"),
            "'gpu'",
        ),
        (lambda plan: plan["recommendation"]["cost_lines"].pop(0), "do not add up"),
        (lambda plan: plan.update(recommendation=None), "'infeasible' is missing"),
    ],
)
def test_a_damaged_plan_is_refused_by_its_field(plans, tmp_path, change, cause):
    path = changed(plans["ram"], tmp_path, change)
    for command in (("report", path), ("export", path, "--to", "env"), ("diff", path, path)):
        assert cause in run(*command, code=2).stderr


def without_each_key(document, depth):
    """Copies that each lack one key. Of a list, only the first item is entered."""
    if isinstance(document, list) and document:
        yield from ([copy, *document[1:]] for copy in without_each_key(document[0], depth))
    elif isinstance(document, dict) and depth > 0:
        for key, value in document.items():
            yield {**document, key: None}
            yield from ({**document, key: copy} for copy in without_each_key(value, depth - 1))


def test_no_missing_field_crashes_a_reader(plans, saved_profile, tmp_path):
    path = tmp_path / "damaged.json"
    for source, command in (
        (plans["helpers"], ("report", "--format", "html", path)),
        (saved_profile, ("predict", "--instance", "g5.xlarge", "--profile", path)),
    ):
        for damaged in without_each_key(load(source), 2):
            path.write_text(json.dumps(damaged))
            run(*command, code=(0, 2))
