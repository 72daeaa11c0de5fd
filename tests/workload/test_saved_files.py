"""Files that users keep: old ones open, and damaged ones are refused by field."""

import json
import shutil

import pytest

from conftest import IMAGENET, ROOT, fill_the_disk, run, run_json

pytestmark = pytest.mark.usefixtures("two_clouds")

# Never edited: a later format gets a folder of its own.
V1 = ROOT / "tests/fixtures/v1"
MACHINE = ("--instance", "g5.xlarge")
OPENERS = {
    "profile.json": ("predict", *MACHINE, "--profile"),
    "profile-traced.json": ("predict", *MACHINE, "--profile"),
    "plan.json": ("report", "--format", "csv"),
    "cloud.json": ("catalog", "list", "--catalog"),
}


def leaves(node, path=(), first_only=False):
    if isinstance(node, dict | list):
        members = (
            node.items() if isinstance(node, dict) else enumerate(node[:1] if first_only else node)
        )
        for key, value in members:
            yield from leaves(value, (*path, key), first_only)
    else:
        yield path, node


def as_now_named(path, value):
    """Where a value of the first release is kept today."""
    if path == ("training", "activation_checkpointing"):
        return ("training", "recompute"), "full" if value else "none"
    names = {"lora_rank": "lora"}
    if path[0] == "gpu_rates":
        names = {"settings": "recipe", "batch": "batch_size"}
    return tuple(names.get(key, key) for key in path), value


@pytest.mark.parametrize("name", ["profile.json", "profile-traced.json"])
@pytest.mark.parametrize("training", [{}, {"activation_checkpointing": True, "lora_rank": 8}])
def test_a_version_1_profile_opens_whole(name, training, tmp_path):
    profile = json.loads((V1 / name).read_text())
    profile["training"] |= training
    (tmp_path / name).write_text(json.dumps(profile))
    again = dict(leaves(run_json("profile", "--no-gpu-probe", "--profile", tmp_path / name)))
    stored = dict(as_now_named(*leaf) for leaf in leaves(profile))
    del stored["schema_version",]
    assert {path: again.get(path) for path in stored} == pytest.approx(stored)
    assert run_json("recommend", "--profile", V1 / name)["recommendation"]


def test_a_version_1_plan_reports_compares_and_exports():
    row = json.loads((V1 / "plan.json").read_text())["recommendation"]
    assert (
        f"${row['cost_usd']['mid']:.2f}"
        in run("report", V1 / "plan.json", "--format", "markdown").stdout
    )
    assert (
        row["instance"]
        in run("export", V1 / "plan.json", "--to", "skypilot", "--command", "c").stdout
    )
    run("diff", V1 / "plan.json", V1 / "plan.json", "--fail-on-increase", "1%")


def test_version_1_catalogs_prices_and_configs_open(tmp_path, monkeypatch):
    (tmp_path / "advisor").mkdir()
    shutil.copy(V1 / "downloaded-prices.json", tmp_path / "advisor/prices.json")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    rows = run_json("catalog", "list", "--config", V1 / "advisor.toml")["instances"]
    prices = {row["instance"]: row["on_demand_usd_h"] for row in rows}
    expected = {"box": 6, "g9.example": 2.4, "one-l4": 0.9, "g5.xlarge": 0.8, "g5.2xlarge": 1.3}
    assert {name: prices[name] for name in expected} == expected
    for cloud in ("lab", "example"):
        assert run_json(
            "recommend", "--config", V1 / "advisor.toml", "--cloud", cloud, "--deadline", "30d"
        )


# A fitted line's terms have either sign.
SIGNED = {"fit"}
REPEATS = {
    "alternatives",
    "frontier",
    "on_spot",
    "current",
    "lowest_hourly",
    "vcpu_curve",
    "suggestions",
}


@pytest.mark.parametrize("name", OPENERS)
@pytest.mark.parametrize("wrong", ["-5", "9e18"])
def test_every_number_that_is_read_is_checked(tmp_path, name, wrong):
    text = (V1 / name).read_text()
    accepted = []
    for path, value in leaves(json.loads(text), first_only=True):
        if type(value) not in (int, float) or path[0] in REPEATS:
            continue
        if wrong == "-5" and SIGNED & set(path):
            continue
        node = root = json.loads(text)
        for key in path[:-1]:
            node = node[key]
        node[path[-1]] = float(wrong)
        (tmp_path / name).write_text(json.dumps(root))
        done = run(*OPENERS[name], tmp_path / name, code=(0, 2, 3))
        field = [key for key in path if isinstance(key, str)][-1]
        if done.returncode != 2 or field not in done.stderr:
            accepted.append(path)
    assert accepted == []


@pytest.mark.parametrize("name", OPENERS)
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "JSON"),
        (
            lambda text: text.replace('"schema_version": 1', '"schema_version": 2'),
            "upgrade advisor",
        ),
        (lambda text: text.replace('"schema_version": 1', '"schema_version": 1e999'), "JSON"),
        (lambda _: "[" * 100_000, "levels deep"),
        (lambda _: json.dumps(dict.fromkeys(range(100_000), 0)), "too many keys"),
        (lambda _: (V1 / "downloaded-prices.json").read_text(), "'"),
    ],
)
def test_a_damaged_newer_or_other_file_is_refused(tmp_path, name, damage, cause):
    (tmp_path / name).write_text(damage((V1 / name).read_text()))
    message = run(*OPENERS[name], tmp_path / name, code=2).stderr
    assert name in message and cause in message


@pytest.mark.parametrize("flag", ["--profile", "--prices", "--catalog", "--config"])
def test_an_endless_file_is_refused(flag):
    assert "larger than" in run("recommend", flag, "/dev/zero", code=2).stderr


@pytest.mark.parametrize(
    "command",
    [
        ("profile", "--no-gpu-probe", "--profile", V1 / "profile.json"),
        ("recommend", "--profile", V1 / "profile.json"),
        ("report", V1 / "plan.json"),
        ("export", V1 / "plan.json", "--to", "env"),
    ],
)
def test_a_full_disk_leaves_the_old_output_and_nothing_else(tmp_path, command):
    output = tmp_path / "out"
    output.write_text("old")
    assert (
        "Nothing was changed"
        in run(*command, "-o", output, code=1, preexec_fn=fill_the_disk).stderr
    )
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old")]


@pytest.mark.parametrize(("flags", "remeasured"), [("", False), ("--gpu-rate a10g=300", True)])
def test_plans_of_two_releases_are_compared_by_their_rates(tmp_path, flags, remeasured):
    job = ("recommend", "--model", "resnet50", *IMAGENET, "--cloud", "aws")
    old = run_json(*job)
    del old["workload"]["digest_kind"]
    old["workload"]["digest"] = "of another release"
    (tmp_path / "old.json").write_text(json.dumps(old))
    run(*job, "--discount", "aws=30%", *flags.split(), "-o", tmp_path / "new.json")
    diff = run("diff", tmp_path / "old.json", tmp_path / "new.json").stdout
    assert ("other measurements" in diff) == remeasured
