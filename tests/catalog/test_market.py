"""The sellers that ship, the ways to buy from them, and the age of their prices."""

import json
import math
import shutil

import pytest

from conftest import IMAGENET, ROOT, load, run, run_json, stage

JOB = ("--model", "resnet50", *IMAGENET)
LORA = ("--model", ROOT / "examples/llama-7b", "--lora", 16, "--samples", "100k")
SELLERS = ["runpod", "hyperstack", "nebius", "verda", "crusoe", "oci", "vast"]
HEADER = "cloud,instance,gpu,gpus,vcpus,ram_gib,on_demand_usd_h,as_of\n"


def winner(*flags, job=JOB):
    return run_json("recommend", *job, *flags)["recommendation"]


def predict(instance, *flags, code=0):
    return run_json("predict", *JOB, "--instance", instance, *flags, code=code)


def lines(row):
    return {line["item"]: line for line in row["cost_lines"]}


def listed(*flags):
    return run_json("catalog", "list", *flags)["instances"]


@pytest.mark.parametrize("job", [(*JOB, "--deadline", "48h"), LORA])
def test_the_sellers_are_cheaper_than_the_large_clouds_at_a_dated_price(job):
    best, before = winner(job=job), winner("--cloud", "aws,azure,gcp,lambda", job=job)
    assert best["cloud"] in SELLERS and best["cost_usd"]["mid"] < before["cost_usd"]["mid"]
    source = load(ROOT / "catalogs/sources.json")["sources"][best["price_source"]]
    assert best["price_as_of"] == source["as_of"]


@pytest.mark.parametrize("cloud", SELLERS)
def test_each_seller_answers_and_pays_for_its_data(cloud):
    row = winner("--cloud", cloud)
    assert row["data_from"]["cloud"] == "aws"
    assert lines(row)["data-transfer"]["usd"] > 12
    assert ("data-ingress" in lines(row)) == (cloud == "vast")
    assert any("CPU speed" in sentence for sentence in row["assumptions"])


def test_a_few_vcpus_beside_a_fast_gpu_are_found_out():
    starved, fed = predict("1x_RTX5090_SECURE"), predict("n3-RTX-A6000x1")
    assert (starved["bottleneck"], fed["bottleneck"]) == ("cpu", "gpu")


def test_nodes_are_joined_only_where_they_can_be():
    fastest = ("--minimize", "time", "--max-global-batch", 8192)
    assert winner("--cloud", "runpod", *fastest)["nodes"] == 1
    assert winner("--cloud", "nebius", *fastest)["nodes"] > 1
    assert "can be joined" in predict("1x_A40_SECURE", "--nodes", 2, code=3)["reason"]


def test_a_marketplace_is_used_only_when_it_is_allowed_or_named():
    third_party = {row["instance"] for row in listed() if row["marketplace"]}

    def offered(*flags):
        plan = run_json("recommend", *LORA, "--top", 40, *flags)
        return third_party & {
            row["instance"] for row in (plan["recommendation"], *plan["alternatives"])
        }

    assert not offered() and not offered("--cloud", "runpod") and not offered("--gpu", "h100")
    assert not offered("--cloud", "runpod,vast") - {
        row["instance"] for row in listed("--cloud", "vast")
    }
    for flags in (("--allow", "marketplace"), ("--allow", "all"), ("--cloud", "vast")):
        assert offered(*flags)
    assert offered("--instance", "1x_H100-SXM_COMMUNITY")
    savings = run_json("recommend", *LORA)["suggestions"]
    assert [s["change"] for s in savings if s["candidate"]["instance"] in third_party] == [
        "marketplace"
    ]


def test_amd_needs_allowing_and_has_a_wider_range():
    machine = ("--instance", "BM.GPU.MI300X.*")
    assert run_json("recommend", *LORA, *machine, code=3)["infeasible"]["constraint"] == "software"
    assert winner(*machine, "--allow", "amd", job=LORA) == winner(
        *machine, "--gpu", "mi300x", job=LORA
    )

    def width(gpu):
        rates = stage(run_json("predict", *JOB, "--gpu", gpu), "gpu")["range"]
        return rates["high"] / rates["low"]

    assert width("mi325x") > width("rtx5090") > width("l40") > width("l40s")
    refused = run_json("predict", *JOB, "--gpu", "mi300x", "--placement", "gpu-decode", code=3)
    assert "NVIDIA" in refused["reason"]


def test_a_machine_that_is_sold_out_does_not_win():
    (row,) = listed("--instance", "1x_RTXA5000_SECURE")
    assert row["excluded"].startswith("sold out on")
    plan = run_json("recommend", *JOB, "--instance", row["instance"], code=3)
    assert plan["infeasible"]["constraint"] == "availability"
    assert any("sold out" in warning for warning in predict(row["instance"])["warnings"])


def test_time_is_billed_in_the_sellers_unit():
    for instance, unit_hours in (("gpu_1x_a10", 1 / 60), ("1A100.22V", 1)):
        bill = lines(predict(instance))
        used, paid = bill["compute"]["quantity"], bill["unused-time"]["quantity"]
        assert used + paid == pytest.approx(unit_hours * math.ceil(used / unit_hours))
    assert "unused-time" not in lines(predict("1x_A40_SECURE"))


def test_flex_waits_unbilled_and_cannot_run_past_a_week():
    flex, plain = predict("a2-highgpu-1g", "--market", "flex"), predict("a2-highgpu-1g")
    assert flex["usd_per_hour"] == 2 and flex["cost_usd"]["mid"] < 0.6 * plain["cost_usd"]["mid"]
    assert flex["hours"]["high"] == pytest.approx(plain["hours"]["high"] + 2)
    assert lines(flex)["compute"]["quantity"] == pytest.approx(lines(plain)["compute"]["quantity"])
    long = ("--market", "flex", "--epochs", 900)
    assert "168 h" in predict("a2-highgpu-1g", *long, code=3)["reason"]
    row = winner(*long)
    assert row["market"] == "flex" and row["hours"]["high"] <= 168 + 2


@pytest.mark.parametrize(("epochs", "days_a_step"), [(90, 1), (500, 1), (8000, 7)])
def test_a_block_is_paid_in_whole_days_that_cover_the_slow_end(epochs, days_a_step):
    row = predict("p4d.24xlarge", "--market", "block", "--epochs", epochs)
    booked = row["terms"]["prepaid_hours"]
    assert booked % (24 * days_a_step) == 0
    needed = row["hours"]["high"] - row["terms"]["most_wait_hours"] + 0.5
    assert needed <= booked < needed + 24 * days_a_step
    assert lines(row)["compute"]["usd"] + lines(row)["unused-time"]["usd"] == pytest.approx(
        11.8 * booked
    )
    assert row["quota"] == []


def test_another_market_is_offered_as_a_saving_that_its_flags_repeat():
    job = (*JOB, "--cloud", "gcp", "--gpu", "a100")
    (saving,) = [s for s in run_json("recommend", *job)["suggestions"] if s["change"] == "flex"]
    assert winner(*saving["flags"], job=job) == saving["candidate"]
    assert "168 h" in saving["summary"]
    assert (
        winner("--market", "any", job=job)["cost_usd"]["mid"]
        <= saving["candidate"]["cost_usd"]["mid"]
    )
    assert "flex" not in [
        s["change"] for s in run_json("recommend", *job, "--market", "any")["suggestions"]
    ]


def test_no_export_rents_on_demand_what_was_priced_in_another_market(tmp_path):
    plan = tmp_path / "plan.json"
    run("recommend", *JOB, "--market", "flex", "--format", "json", "-o", plan)
    assert "run_duration: 604800" in run("export", plan, "--to", "skypilot").stdout
    assert "ADVISOR_MARKET=flex" in run("export", plan, "--to", "env").stdout
    assert "flex market" in run("export", plan, "--to", "terraform", code=2).stderr


def test_sustained_use_lowers_the_price_of_long_runs_on_n1_alone():
    def share(instance, epochs, *flags):
        row = predict(instance, "--epochs", epochs, *flags)
        return lines(row)["compute"]["unit_usd"] / row["usd_per_hour"]

    t4 = "n1-standard-8+1xT4"
    assert share(t4, 30) == share(t4, 9000, "--market", "spot") == share("g2-standard-8", 9000) == 1
    assert 0.8 < share(t4, 400) < 0.9
    assert share(t4, 90000) == pytest.approx(0.7, abs=0.005)


def test_an_old_price_widens_the_range_and_does_not_win_by_a_little(tmp_path):
    def plan(old_usd_h, *flags):
        rows = f"lab,old,l40s,1,32,256,{old_usd_h},2026-01-01\nlab,new,l40s,1,32,256,1,2026-12-01\n"
        (machines := tmp_path / "machines.csv").write_text(HEADER + rows)
        return run_json(
            "recommend", *JOB, "--catalog", machines, "--cloud", "lab", "--max-nodes", 1, *flags
        )

    same = plan(1)
    new, old = same["recommendation"]["cost_usd"], plan(1, "--instance", "old")["recommendation"]
    assert old["cost_usd"]["mid"] == new["mid"]
    assert old["cost_usd"]["low"] < new["low"] < new["high"] < old["cost_usd"]["high"]
    assert any("may have moved" in sentence for sentence in old["assumptions"])
    assert [plan(usd_h)["recommendation"]["instance"] for usd_h in (0.9, 0.5)] == ["new", "old"]
    budget = 1.01 * new["high"]
    assert plan(0.75, "--budget", budget)["recommendation"]["instance"] == "new"


def test_the_users_own_machines_pay_for_data_unless_it_is_beside_them():
    lab = ("--catalog", ROOT / "examples/machines.csv", "--cloud", "lab")
    assert lines(winner(*lab))["data-transfer"]["usd"] > 12
    assert "data-transfer" not in lines(winner(*lab, "--data-location", "lab"))


def test_a_stored_catalog_opens_though_its_names_now_ship(tmp_path):
    (machines := tmp_path / "machines.csv").write_text(
        HEADER.replace("as_of", "region") + "RunPod,1x_A40_SECURE,a40,1,9,50,0.4,texas\n"
        "mine,n3-A100x1,a100-pcie-80gb,1,28,120,1,\n"
    )
    row = winner("--catalog", machines, "--cloud", "runpod")
    assert (row["instance"], row["region"]) == ("1x_A40_SECURE", "texas")
    assert [row["cloud"] for row in listed("--catalog", machines, "--instance", "n3-A100x1")] == [
        "mine"
    ]
    cloud = {**load(ROOT / "tests/fixtures/v1/cloud.json"), "cloud": "oci"}
    (whole := tmp_path / "oci.json").write_text(json.dumps(cloud))
    done = run("catalog", "list", "--catalog", whole, "--cloud", "oci")
    assert cloud["instances"][0]["name"] in done.stdout and "BM.GPU" not in done.stdout
    assert "stands in" in done.stderr


def test_the_shipped_prices_are_those_of_the_reference(reference):
    rows = {(row["cloud"], row["instance"]): row for row in listed()}
    table = (reference / "cloud/market/gpu_clouds.csv").read_text().splitlines()
    cells = [line.split(",") for line in table]
    known = [(rows[c[0], c[1]], c) for c in cells if (c[0], c[1]) in rows]
    assert len(known) > 50
    assert all(row["on_demand_usd_h"] == pytest.approx(float(c[9])) for row, c in known)
    assert rows["gcp", "a3-ultragpu-8g"]["on_demand_usd_h"] == 84.81
    assert rows["gcp", "a4-highgpu-8g"]["spot_usd_h"] == 43.6
    assert rows["lambda", "gpu_8x_h100_sxm5"]["local_nvme_gib"] == pytest.approx(22 * 1024, abs=1)


def test_a_pod_on_amd_asks_for_amds_gpus(tmp_path):
    plan = tmp_path / "plan.json"
    machine = ("--instance", "Standard_ND96isr_MI300X_v5", "--region", "any")
    run("recommend", "--model", "resnet50", *IMAGENET, *machine, "-o", plan)
    done = run("export", plan, "--to", "kubernetes", "--image", "i", "--command", "c")
    assert "amd.com/gpu" in done.stdout and "nvidia" not in done.stdout
    assert "ROCm" in done.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"vcpus": -1}, "instances[2].vcpus"),
        ({"prices": [["any", 1.0, 99, None, None]]}, "whose origin is not in price_origins"),
    ],
)
def test_a_fault_in_a_shipped_machine_is_named(change, message, tmp_path):
    shutil.copytree(ROOT / "catalogs", tmp_path / "catalogs")
    path = tmp_path / "catalogs/clouds/lambda.json"
    cloud = load(path)
    cloud["instances"][2] |= change
    path.write_text(json.dumps(cloud))
    done = run("catalog", "list", env={"ADVISOR_DATA_DIR": str(tmp_path)}, code=2)
    assert "lambda.json" in done.stderr and message in done.stderr
