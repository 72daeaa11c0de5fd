"""The wider search, on the shipped catalog."""

import os

import pytest

from conftest import IMAGENET, picture, run, run_json

JOB = ("--model", "resnet18", *IMAGENET)


def machine_flags(candidate):
    flags = {
        "--instance": candidate["instance"],
        "--region": candidate["region"],
        "--market": candidate["market"],
        "--nodes": candidate["nodes"],
        "--workers": candidate["loader_workers"],
        "--storage": candidate["storage"]["tier"],
        "--data-format": candidate["data_format"],
        "--placement": candidate["placement"],
    }
    return [word for pair in flags.items() for word in pair]


@pytest.mark.parametrize(
    "filters",
    [
        ("--allow", "all", "--market", "any", "--region", "any"),
        ("--allow", "remote,records", "--gpu", "l40s"),
        ("--instance", "n1-custom"),
        ("--cloud", "lambda", "--storage", "s3-standard"),
    ],
)
def test_predict_repeats_every_row_from_its_flags(filters):
    plan = run_json("recommend", *JOB, *filters)
    for row in [plan["recommendation"], *plan["alternatives"]]:
        again = run_json("predict", *JOB, *machine_flags(row))
        assert {key: again[key] for key in row} == row
        assert sum(line["usd"] for line in row["cost_lines"]) == pytest.approx(
            row["cost_usd"]["mid"]
        )


def test_pruning_changes_nothing_but_the_count():
    flags = ("recommend", *JOB, "--allow", "all", "--market", "any", "--deadline", "3h")
    if "ADVISOR_SANITIZED" in os.environ:  # the same code, in a tenth of the time
        flags += ("--gpu", "l40s,a100")
    pruned, full = run_json(*flags), run_json(*flags, "--exhaustive")
    assert pruned.pop("search")["configurations"] < full.pop("search")["configurations"] / 10
    assert pruned == full


def test_nothing_changes_without_leave():
    plan = run_json("recommend", *JOB, "--cloud", "aws", "--top", 30)
    rows = [plan["recommendation"], *plan["alternatives"], *plan["frontier"]]
    assert {(row["placement"], row["data_format"]) for row in rows} == {("cpu", "files")}
    for suggestion in plan["suggestions"]:
        if suggestion["change"] in ("records", "gpu-augment", "gpu-decode", "remote", "all"):
            allowed = run_json("recommend", *JOB, "--cloud", "aws", "--allow", suggestion["change"])
            assert allowed["recommendation"] == suggestion["candidate"]
    assert "gpu-decode" in [suggestion["change"] for suggestion in plan["suggestions"]]


def test_a_custom_shape_costs_the_sum_of_its_parts():
    shape = run_json("predict", *JOB, "--instance", "n1-custom-12-46080", "--gpu", "t4")
    assert (shape["vcpus_per_node"], shape["ram_gib_per_node"]) == (12, 45)
    assert shape["usd_per_hour"] == pytest.approx(12 * 0.033193 + 45 * 0.004446 + 0.35)


def test_a_gpu_does_not_decode_png(tmp_path):
    (tmp_path / "cats").mkdir()
    for index in range(8):
        picture(64, 64, index).save(tmp_path / f"cats/{index}.png")
    job = (
        "--model",
        "resnet18",
        "--data",
        tmp_path,
        "--time-limit",
        "2s",
        "--instance",
        "g6.xlarge",
    )
    assert "not JPEG" in run("predict", *job, "--placement", "gpu-decode", code=2).stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--instance n1-custom-14-46080+1xV100", "up to 12"),
        ("--instance n1-custom-7-30720+1xT4", "even number"),
        ("--instance n1-custom-4-40960+1xT4", "6.5 a vCPU"),
        ("--instance g2-custom-10-40960", "is not sold"),
        ("--instance n1-custom", "is a series"),
        ("--instance g5.xlarge --data-location us-east-1", "CLOUD/REGION"),
        ("--instance g5.xlarge --data-location gcp/us-east-1", "gcp has no region us-east-1"),
        ("--instance g5.xlarge --data-location lambda/any", "no object store"),
        ("--instance g5.xlarge --storage gcs-standard", "the data is not there"),
        ("--instance g5.xlarge --placement remote --storage ebs-gp3", "helpers cannot read"),
        ("--instance g5.xlarge --remote-instance g5.xlarge", "no CPU-only machine"),
        ("--instance g5.xlarge --remote-nodes 2 --placement gpu-decode", "does not go with"),
        ("--instance g5.xlarge --storage-iops 9000", "Give --storage"),
        ("--gpu l4 --placement remote", "needs an --instance"),
        ("--gpu l4 --placement gpu-decode --loader synthetic", "synthetic"),
    ],
)
def test_an_impossible_choice_is_refused_with_its_cause(flags, cause):
    assert cause in run("predict", *JOB, *flags.split(), code=2).stderr


def test_today_is_priced_where_the_search_is():
    for where in (("--region", "eu-west-1"), ("--data-location", "aws/eu-west-1")):
        plan = run_json(
            "recommend", *JOB, *where, "--instance", "g5.4xlarge", "--current", "g5.4xlarge"
        )
        assert plan["current"]["saving_usd"] == 0


def test_spot_has_a_break_even_where_only_its_own_price_is_listed():
    plan = run_json("recommend", *JOB, "--market", "spot", "--region", "any", "--gpu", "l40s")
    assert all(row["spot"]["break_even_life_hours"] for row in plan["alternatives"])


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        ("recommend --cpu-ms 5 --data-location aws/eu-west-1", "--data-location has no effect"),
        ("recommend --cpu-ms 5 --allow gpu-decode", "--allow gpu-decode has no effect"),
        ("recommend --dataset cifar10 --allow remote --storage ram", "helpers cannot read"),
        (
            "predict --dataset cifar10 --instance g5.xlarge --storage ebs-gp3 --storage-mib-s 5000",
            "it has 2,000",
        ),
    ],
)
def test_a_flag_that_cannot_take_effect_says_so(flags, warning):
    assert warning in " ".join(run_json(*flags.split(), "--model", "resnet18")["warnings"])


def test_a_large_dataset_is_packed_by_as_many_machines_as_its_store_can_feed():
    flags = ("--samples", "100M", "--instance", "g5.xlarge", "--data-format", "records")
    packed = run_json("predict", *JOB, *flags)
    billed = next(line for line in packed["cost_lines"] if line["item"] == "conversion")
    assert billed["quantity"] == pytest.approx(2 * packed["hours_by_phase"]["conversion"])
