"""`--discount`, `--catalog` and `--config`."""

import json

import pytest

from conftest import IMAGENET, ROOT, run, run_json

JOB = ("--model", "resnet50", *IMAGENET)
HEADER = "cloud,instance,gpu,gpus,vcpus,ram_gib,on_demand_usd_h"
BOX = "lab,box,a100-sxm4-80gb,4,64,512,"


def written(folder, name, text, encoding="utf-8"):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


@pytest.mark.parametrize(
    "machine",
    [
        "--instance g5.xlarge --storage ebs-gp3 --market spot --data-location aws/eu-west-1",
        "--instance n1-custom-12-46080+1xT4 --storage pd-ssd",
    ],
)
def test_a_discount_comes_off_every_line_of_its_cloud(machine):
    job = ("predict", *JOB, *machine.split())
    full = run_json(*job)
    less = run_json(*job, "--discount", "aws=25%,GCP=0.25")
    assert [line["usd"] for line in less["cost_lines"]] == pytest.approx(
        [0.75 * line["usd"] for line in full["cost_lines"]], rel=1e-4
    )
    assert "less your 25%" in less["price_source"]
    assert run_json(*job, "--discount", "azure=25%") == full


def test_a_negotiated_price_is_not_discounted_again(tmp_path):
    prices = written(
        tmp_path, "p.csv", "cloud,instance,region,on_demand_usd_h\naws,g5.xlarge,any,0.8"
    )
    job = ("predict", *JOB, "--instance", "g5.xlarge", "--prices", prices)
    assert run_json(*job, "--discount", "aws=50%")["usd_per_hour"] == 0.8


@pytest.mark.parametrize(
    "text", ["aws=25", "aws=100%", "aws=-5%", "aws=nan", "25%", "asw=5%", "aws=5%,aws=6%", ""]
)
def test_a_doubtful_discount_is_refused(text):
    assert run("catalog", "list", "--discount", text, code=2).stdout == ""


@pytest.mark.parametrize(
    ("date", "expected"),
    [
        ("2026/3/4", "2026-03-04"),
        ("4.3.2026", "2026-03-04"),
        ("3/14/2026", "2026-03-14"),
        ("3/4/2026", "day or the month"),
        ("2026-02-30", "not a date"),
    ],
)
def test_a_date_is_read_or_refused_but_never_guessed(tmp_path, date, expected):
    path = written(tmp_path, "m.csv", f"{HEADER},as_of\n{BOX}2,{date}")
    done = run(
        "catalog", "list", "--cloud", "lab", "--catalog", path, "--format", "json", code=(0, 2)
    )
    assert expected in done.stdout + done.stderr


def test_a_private_cluster_can_win_and_be_reported_and_exported(tmp_path):
    catalog = ("--catalog", written(tmp_path, "m.csv", f"{HEADER}\n{BOX}0.5\n"))
    plan = tmp_path / "plan.json"
    run("recommend", *JOB, *catalog, "--deadline", "48h", "--data-location", "lab", "-o", plan)
    row = json.loads(plan.read_text())["recommendation"]
    assert (row["cloud"], row["instance"]) == ("lab", "box")
    assert [line["item"] for line in row["cost_lines"]] == ["compute"]
    assert "your catalog m.csv" in run("report", plan, "--format", "markdown").stdout
    assert "box" in run("export", plan, "--to", "env").stdout
    run("export", plan, "--to", "kubernetes", "--image", "i", "--command", "c", *catalog)
    for place in ((), ("--data-location", "aws/us-east-1")):
        moved = run_json("predict", *JOB, *catalog, "--instance", "box", *place)
        assert "data-transfer" in [line["item"] for line in moved["cost_lines"]]


def test_a_spreadsheets_machines_are_the_clean_files(tmp_path):
    clean = f"{HEADER},region,local_nvme_gib\n{BOX}1.5,east,1536\n{BOX}1.25,west,1536\n"
    messy = (
        "Our machines\r\n\r\n"
        "Region;RAM GiB;Cloud;Instance;GPU;GPUs;vCPUs;On-demand USD/h;Local NVMe GiB\r\n"
        "EAST;512 GiB;Lab;box;A100 SXM4 80GB;4;64;$ 1,50;1,5 TiB\r\n;;;\r\n"
        "West;512;LAB;box;a100-sxm4-80gb;4,0;64;1,25 USD;1536\r\n"
    )
    job = ("recommend", *JOB, "--cloud", "lab", "--region", "any", "--catalog")
    plan = run_json(*job, written(tmp_path, "a/m.csv", clean))
    assert plan["recommendation"]["region"] == "west"
    assert run_json(*job, written(tmp_path, "b/m.csv", messy, "utf-16")) == plan


def test_a_new_type_on_a_shipped_cloud_pays_for_that_clouds_disks(tmp_path):
    path = written(tmp_path, "m.csv", f"{HEADER}\naws,g9.big,l40s,1,32,64,2\n")
    row = run_json(
        "predict", *JOB, "--catalog", path, "--instance", "g9.big", "--storage", "ebs-gp3"
    )
    assert row["region"] == "us-east-1"
    assert {"boot-disk", "storage-capacity"} <= {line["item"] for line in row["cost_lines"]}


@pytest.mark.parametrize("usd", ["0", "", "n/a"])
def test_a_machine_without_a_price_is_never_free(tmp_path, usd):
    path = written(tmp_path, "m.csv", f"{HEADER}\n{BOX}{usd}\n")
    done = run("recommend", *JOB, "--catalog", path, "--format", "json")
    assert "line 2 has no price" in done.stderr
    assert json.loads(done.stdout)["recommendation"]["cloud"] != "lab"


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("lab,box,z9000,1,8,32,1", "line 2: unknown"),
        ("lab,box,t4,0.5,8,32,1", "whole number of gpus"),
        ("lab,box,,2,8,32,1", "or neither"),
        ("lab,box,t4,1,-8,32,1", "vcpus"),
        ("lab,box,t4,1,8,1e12,1", "ram_gib"),
        ("lab,box,t4,1,8,,1", "ram_gib"),
        ("lab,,t4,1,8,32,1", "needs a name"),
        ("lab,G5.xlarge,t4,1,8,32,1", "aws already has"),
        (f"{BOX}1\n{BOX}2", "line 3: box is listed twice"),
        (f"{BOX}1\nlab,box,t4,1,8,32,1", "line 3: an earlier row"),
    ],
)
def test_a_doubtful_machine_names_its_line(tmp_path, rows, cause):
    path = written(tmp_path, "m.csv", f"{HEADER}\n{rows}\n")
    message = run("catalog", "list", "--catalog", path, code=2).stderr
    assert "m.csv, line" in message and cause in message


def test_a_whole_cloud_comes_from_json(tmp_path):
    cloud = json.loads((ROOT / "catalogs/clouds/lambda.json").read_text())
    path = written(tmp_path, "c.json", json.dumps(cloud))
    assert "already" in run("catalog", "list", "--catalog", path, code=2).stderr
    for machine in cloud["instances"]:
        machine["name"] = "twin-" + machine["name"]
    path.write_text(json.dumps(cloud | {"cloud": "twin"}))
    twin, original = (
        run_json("recommend", *JOB, "--catalog", path, "--cloud", name)["recommendation"]
        for name in ("twin", "lambda")
    )
    assert twin["cost_usd"] == original["cost_usd"]


CONFIG = """
model = "resnet50"
dataset = "imagenet-1k"
epochs = 90
deadline = "2d"
gpu = "a10g"
prices = "prices.csv"
activation_checkpointing = true

[recommend]
cloud = ["aws", "gcp"]
max-nodes = 2

[catalog.list]
what = "gpus"
"""


@pytest.fixture
def config(tmp_path):
    written(tmp_path, "prices.csv", "cloud,instance,region,on_demand_usd_h\naws,g5.2xlarge,any,0.8")
    return written(tmp_path, "advisor.toml", CONFIG.replace("\n", "\r\n"), "utf-8-sig")


def test_a_config_is_its_flags_from_any_folder(config):
    flags = "--deadline 48h --gpu a10g --activation-checkpointing --cloud aws,gcp --max-nodes 2"
    typed = ("recommend", *JOB, *flags.split(), "--prices", config.with_name("prices.csv"))
    assert run_json("recommend", "--config", config, cwd="/") == run_json(*typed)
    assert run_json("catalog", "list", "--config", config)["gpus"]


def test_the_command_line_wins_over_a_key_and_its_rival(config, photos):
    flags = ("--epochs", 3, "--data", photos, "--loader", "synthetic")
    profile = run_json("profile", "--config", config, *flags, "--no-activation-checkpointing")
    assert profile["training"]["recompute"] == "none"
    assert (profile["epochs"], profile["dataset"]["samples"]) == (3, 24)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\nepocs = 3", "line 2: unknown key 'epocs'. Did you mean epochs"),
        ("deadline = 48h", "line 1: "),
        ("[recomend]\ntop = 1", "unknown command 'recomend'"),
        ("[predict]\ndeadline = '1h'", "line 2: unknown key"),
        ("exhaustive = 'yes'", "true or false"),
        ("top = [1, 2]", "takes one value"),
        ("\n\ndeadline = 'soon'", "line 3: --deadline"),
        ("budget = inf", "line 1: --budget"),
        ("cloud = 'asw'", "line 1: unknown cloud"),
        ("a" + ".a" * 50_000 + " = 1", "dots"),
        ("a = " + "[" * 50_000, "line 1"),
    ],
    ids=range(11),
)
def test_a_mistake_in_a_config_names_its_line(tmp_path, text, cause):
    path = written(tmp_path, "advisor.toml", text)
    message = run("recommend", *JOB, "--config", path, code=2).stderr
    assert "advisor.toml" in message and cause in message


def test_a_mark_that_could_group_thousands_is_refused(tmp_path):
    path = written(tmp_path, "m.csv", HEADER.replace(",", ";") + "\nlab;a;l4;1;64;1.024;4,00\n")
    assert "thousands mark" in run("catalog", "list", "--catalog", path, code=2).stderr


def test_pairs_may_be_a_table_and_amounts_take_more_spellings(tmp_path):
    text = 'discount = { aws = "25%" }\nbudget = "US$300"\nthroughput = "60k images/min"'
    flags = ("--discount", "aws=25%", "--budget", "300$", "--throughput", 1000)
    job = ("recommend", *JOB, "--cloud", "aws")
    assert run_json(*job, "--config", written(tmp_path, "a.toml", text)) == run_json(*job, *flags)


def machines_in(folder, text):
    path = written(folder, "m.csv", text)
    return run_json("catalog", "list", "--cloud", "lab", "--catalog", path)["instances"]


@pytest.mark.parametrize(
    "date",
    ["23 Nov 2026", '"November 23, 2026"', "23-Nov-26", "23\u00a0nov.\u00a02026", "20261123"],
)
def test_a_date_may_name_its_month(tmp_path, date):
    clean = machines_in(tmp_path, f"{HEADER},as_of\n{BOX}2,2026-11-23")
    assert machines_in(tmp_path, f"{HEADER},as_of\n{BOX}2,{date}") == clean


@pytest.mark.parametrize("gap", ["NaN", "nan", "NULL", "#N/A", "<NA>", "NA", "None"])
def test_the_mark_of_an_empty_cell_is_an_empty_cell(tmp_path, gap):
    header = f"{HEADER},spot_usd_h,as_of,cpu,network_gbps,nvlink"
    clean = machines_in(tmp_path, f"{header}\n{BOX}2,,,,,")
    assert machines_in(tmp_path, f"{header}\n{BOX}2" + f",{gap}" * 5) == clean


@pytest.mark.parametrize("space", ["\u00a0", "\u202f"])
def test_a_number_may_hold_a_no_break_space(tmp_path, space):
    clean = machines_in(tmp_path, f"{HEADER}\nlab,box,h200,8,64,2048,12.5")
    typed = f"{HEADER}\nlab,box,h200,8,64,2{space}048,12.5{space}$"
    assert machines_in(tmp_path, typed) == clean
    prices = f"cloud;instance;region;on_demand_usd_h\naws;p5.48xlarge;any;1{space}000,50{space}$"
    job = ("--instance", "p5.48xlarge", "--prices", written(tmp_path, "p.csv", prices))
    assert run_json("predict", *JOB, *job)["usd_per_hour"] == 1000.5
