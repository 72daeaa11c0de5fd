"""`--quota`, `--max-gpus` and patterns, on the real catalog."""

import json
import random
import shlex

import pytest
import yaml

from conftest import IMAGENET, run, run_json

JOB = ("recommend", "--model", "resnet50", *IMAGENET)
G, P, G_SPOT, P_SPOT = "L-DB2E81BA", "L-417A185B", "L-3819A6DF", "L-7212CCBC"
T4_FAMILY, A100_FAMILY = "Standard NCASv3_T4 Family", "StandardNCADSA100v4Family"


def aws_rows(values, region="us-east-1"):
    arn = f"arn:aws:servicequotas:{region}:000011112222:ec2/"
    return [
        {"QuotaArn": arn + code, "QuotaCode": code, "QuotaName": "renamed", "Value": value}
        for code, value in values.items()
    ]


def gcp_region(limits, name="us-central1"):
    rows = [{"metric": key, "limit": limit, "usage": used} for key, (limit, used) in limits.items()]
    return {"kind": "compute#region", "name": name, "quotas": rows, "zones": ["a"]}


def azure_rows(limits, number=int):
    return [
        {"name": {"value": name}, "limit": number(limit), "currentValue": number(used)}
        for name, (limit, used) in limits.items()
    ]


@pytest.fixture
def quota(tmp_path):
    """The flags for these files, each of which is text, bytes or what to write as JSON."""

    def flags(*contents, name="quota"):
        for index, content in enumerate(contents):
            text = content if isinstance(content, str | bytes) else json.dumps(content, indent=4)
            path = tmp_path / f"{name}-{index}.out"
            path.write_bytes(text.encode() if isinstance(text, str) else text)
            yield from ("--quota", path)

    return lambda *contents, **options: tuple(flags(*contents, **options))


def rows_of(plan):
    others = [each["candidate"] for each in plan["suggestions"] if each["change"] != "quota"]
    return [row for row in (plan["recommendation"], *plan["alternatives"], *others) if row]


def assert_alike(plans):
    assert plans[0]["recommendation"] and all(plan == plans[0] for plan in plans)


def test_every_shape_of_awss_gives_the_same_plan(quota):
    rows = aws_rows({G: 32, P: 0})
    noise = [*aws_rows({"L-EA4FD6CF": 2}), {"QuotaCode": "L-1", "ErrorReason": {}}]
    shapes = [
        [{"Quotas": rows + noise}],
        [{"Quotas": aws_rows({P: 0.0, G: 32.0})}],
        [{"Quota": row} for row in rows],
        [rows],
        [yaml.dump({"Quotas": rows})],
        [json.dumps({"Quotas": rows}).encode("utf-16")],
        [{"Quotas": rows}] * 2,
    ]
    assert_alike([run_json(*JOB, "--cloud", "aws", *quota(*files)) for files in shapes])


def test_every_shape_of_gcps_gives_the_same_plan(quota):
    region = gcp_region({"NVIDIA_L4_GPUS": (4, 1), "CPUS": (9.223372036854776e18, 0)})
    shapes = [
        region,
        yaml.dump(region),
        [region],
        "---\n" + yaml.dump(region).replace("\n", "\r\n"),
    ]
    plans = [run_json(*JOB, "--cloud", "gcp", *quota(shape)) for shape in shapes]
    assert_alike(plans)
    assert {row["gpu"] for row in rows_of(plans[0])} == {"l4"}
    assert max(row["nodes"] * row["gpus_per_node"] for row in rows_of(plans[0])) <= 3


def test_every_shape_of_azures_gives_the_same_plan(quota):
    limits = {"cores": (40, 4), T4_FAMILY: (32, 0)}
    table = "Name    CurrentValue    Limit\n----  ---  ---\nTotal Regional vCPUs  4  40\n"
    table += "Virtual Machines  1  25000\nStandard NCASv3_T4 Family vCPUs   0   32\n"
    shapes = [
        azure_rows(limits),
        azure_rows(limits, str),
        {"value": azure_rows(limits)},
        azure_rows({"Cores": (40, 4), "standardNCASv3_T4Family": (32, 0)}),
        table,
    ]
    assert_alike([run_json(*JOB, "--cloud", "azure", *quota(shape)) for shape in shapes])


def test_azures_region_comes_from_its_id_its_files_name_or_the_flag(quota):
    rows = azure_rows({T4_FAMILY: (32, 0)})
    with_id = [{**rows[0], "id": "/subscriptions/1/providers/x/locations/WestUS2/usages/y"}]

    def region(*flags):
        return run_json(*JOB, "--cloud", "azure", *flags)["recommendation"]["region"]

    assert region(*quota(with_id)) == "westus2"
    assert region(*quota(rows, name="eastus2")) == "eastus2"
    assert region(*quota(rows), "--region", "westus2") == "westus2"
    assert "taken to be of eastus" in run(*JOB, *quota(rows)).stderr
    assert "names no region" in run(*JOB, *quota(rows), "--region", "eastus,westus2", code=2).stderr


def test_a_new_account_is_told_exactly_what_to_ask_for(quota):
    job = (*JOB, "--cloud", "aws", "--deadline", "48h")
    free = run_json(*job)["recommendation"]
    (need,) = free["quota"]
    assert need["needed"] == need["ask_for"] == free["nodes"] * free["vcpus_per_node"]
    assert f"{need['needed']:.0f} vCPUs of Running On-Demand" in run(*job).stdout

    new = quota({"Quotas": aws_rows({G: 0, P: 0})})
    plan = run_json(*job, *new, code=3)
    assert plan["infeasible"]["constraint"] == "quota"
    (raised,) = [each["candidate"] for each in plan["suggestions"] if each["change"] == "quota"]
    words = shlex.split(raised["quota"][0]["request"])
    asked = dict(zip(words[3::2], words[4::2], strict=True))
    assert asked["--region"] == "us-east-1"
    assert "request-service-quota-increase" in run(*job, *new, code=3).stdout

    def winner_with(value, code=0):
        granted = quota({"Quotas": aws_rows({asked["--quota-code"]: value})})
        return run_json(*job, *granted, code=code)["recommendation"]

    assert winner_with(int(asked["--desired-value"]))["cost_usd"] == free["cost_usd"]
    short = winner_with(int(asked["--desired-value"]) - 1, code=(0, 3))
    assert short is None or short["cost_usd"]["mid"] > free["cost_usd"]["mid"]


def test_a_raise_counts_what_is_in_use_and_says_what_it_saves(quota):
    limits = {"NVIDIA_T4_GPUS": (3, 2), "NVIDIA_A100_GPUS": (1, 0)}
    job = (*JOB, "--cloud", "gcp", "--gpu", "t4,a100-sxm4-40gb", "--minimize", "time")
    plan = run_json(*job, *quota(gcp_region(dict.fromkeys(limits, (1 + 5, 5)))))
    (saving,) = [each for each in plan["suggestions"] if each["change"] == "quota"]
    need, unseen = [need for need in saving["candidate"]["quota"] if need["ask_for"]]
    assert (unseen["title"], unseen["available"]) == ("GPUS_ALL_REGIONS", None)
    assert (need["available"], need["ask_for"]) == (1, need["needed"] + 5)
    assert saving["saving_hours"] > 0
    assert f"{need['title']} in us-central1" in saving["summary"]


def test_the_projects_limit_and_the_trials_count(quota):
    project = {"kind": "compute#project", "name": "mine", "quotas": []}
    project["quotas"] = [{"metric": "GPUS_ALL_REGIONS", "limit": 4.0, "usage": 0}]
    files = quota(gcp_region({"NVIDIA_L4_GPUS": (64, 0)}), yaml.dump(project))
    job = (*JOB, "--cloud", "gcp", "--minimize", "time", *files)
    for trials in (1, 4):
        row = run_json(*job, "--trials", trials)["recommendation"]
        assert trials * row["nodes"] * row["gpus_per_node"] == 4
    run(*job, "--trials", 5, code=3)


def test_a_quota_that_is_never_printed_is_counted_on_only_for_a_named_gpu(quota):
    job = (*JOB, "--cloud", "gcp", *quota(gcp_region({"NVIDIA_T4_GPUS": (1, 0)})))
    assert run_json(*job)["recommendation"]["gpu"] == "t4"
    plan = run_json(*job, "--gpu", "h100")
    assert "quota-unlisted" in [finding["code"] for finding in plan["findings"]]
    run(*job, "--gpu", "l4", code=3)


def test_only_the_quotas_cloud_and_regions_are_bound_by_it(quota):
    files = quota({"Quotas": aws_rows({G: 8}, "eu-west-1")})
    assert run_json(*JOB, *files)["recommendation"] == run_json(*JOB)["recommendation"]
    for regions in ((), ("--region", "any")):
        rows = rows_of(run_json(*JOB, "--cloud", "aws", *files, *regions))
        assert {row["region"] for row in rows if row["market"] != "block"} == {"eu-west-1"}


def test_no_row_breaks_a_quota_and_a_larger_one_never_raises_the_bill(quota):
    """Counts the vCPUs afresh, and does not trust the plan's own account of them."""
    dice, bills = random.Random(1), set()
    for _ in range(3):
        values, last_usd = dict.fromkeys((G, P, G_SPOT, P_SPOT), 4), float("inf")
        for _ in range(5):
            values[dice.choice(list(values))] *= dice.choice([2, 8, 24])
            flags = ("--cloud", "aws", "--market", "on-demand,spot", "--deadline", "100h")
            plan = run_json(*JOB, *flags, *quota(aws_rows(values)), code=(0, 3))
            for row in (row for row in rows_of(plan) if row["market"] != "block"):
                codes = {"g": (G, G_SPOT), "p": (P, P_SPOT)}[row["instance"][0]]
                limit = values[codes[row["market"] == "spot"]]
                assert row["nodes"] * row["vcpus_per_node"] <= limit
            usd = plan["recommendation"]["cost_usd"]["mid"] if plan["recommendation"] else 1e9
            assert usd <= last_usd
            bills.add(last_usd := usd)
    assert len(bills) > 2


def test_the_commands_recorded_output_is_read(reference):
    def plan(cloud, name, code=0):
        file = reference / "cloud/market/quotas" / name
        return run_json(*JOB, "--cloud", cloud, "--quota", file, code=code)

    aws = plan("aws", "aws_list_service_quotas.json")["recommendation"]
    assert aws["region"] == "me-south-1" and aws["nodes"] * aws["vcpus_per_node"] <= 16
    assert plan("gcp", "gcp_region_us-central1.json")["recommendation"]["quota"][0]["available"]
    assert plan("azure", "azure_vm_list_usage.json", 3)["infeasible"]["constraint"] == "quota"


BOMB = "a: &a [x, x]\n" + "".join(
    f"{chr(98 + i)}: &{chr(98 + i)} [{f'*{chr(97 + i)}, ' * 9}x]\n" for i in range(12)
)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ([""], "holds no quotas"),
        ([",a stray comma"], "holds no quotas"),
        (["Unable to locate credentials."], "holds no quotas"),
        (["QUOTAS\tTrue\tFalse\tarn:aws:servicequotas:us-east-1"], "holds no quotas"),
        (['{"Quotas": [{"QuotaCode": "L-'], "JSON"),
        ([aws_rows({"L-0263D0A3": 5})], "limits a machine"),
        ([aws_rows({G: "many"})], "must be a number"),
        ([aws_rows({G: 8}), aws_rows({G: 16})], "another value"),
        ([BOMB], "too large"),
    ],
)
def test_a_file_that_cannot_be_used_is_named_with_the_cause(quota, files, cause):
    error = run(*JOB, *quota(*files), code=2).stderr
    assert "quota-" in error and cause in error


def test_max_gpus_holds_over_nodes_and_trials():
    fastest = (*JOB, "--minimize", "time", "--max-gpus", 6)
    for trials in (1, 3):
        rows = rows_of(run_json(*fastest, "--trials", trials))
        assert max(trials * row["nodes"] * row["gpus_per_node"] for row in rows) in range(3, 7)
    assert "raise --max-gpus" in run(*fastest, "--instance", "p5.48xlarge", code=3).stdout
    failure = run_json(*fastest, "--instance", "p5.48xlarge", code=3)["infeasible"]
    assert failure["constraint"] == "max-gpus" and failure["nearest"]["gpus_per_node"] == 8


def test_a_pattern_picks_machines_and_allows_nothing():
    def machines(pattern):
        plan = run_json(*JOB, "--instance", pattern, "--top", 50)
        return {row["instance"] for row in (plan["recommendation"], *plan["alternatives"])}

    assert len(found := machines("G5.*")) > 3 and all(name.startswith("g5.") for name in found)
    assert machines("g5*") == found  # g5g has an Arm CPU
    assert all(name.endswith("SECURE") for name in machines("?x_RTX4090_*"))
    assert all(name.startswith("Standard_NC") for name in machines("nc*t4*"))
    assert any(name.startswith("n1-custom") for name in machines("n1-c*m"))
    assert "no instance matches" in run(*JOB, "--instance", "z9.*", code=2).stderr


def test_gcps_limit_for_all_regions_is_asked_for_and_a_report_has_the_terms(tmp_path):
    job = ("recommend", "--model", "resnet50", *IMAGENET, "--cloud", "gcp", "--market", "flex")
    assert "--quota-id=GPUS-ALL-REGIONS-per-project" in run(*job, "--details").stdout
    run(*job, "-o", tmp_path / "plan.json")
    report = run("report", tmp_path / "plan.json", "--format", "markdown").stdout
    assert "a wait of up to 2 h" in report and "A new account has less" in report
