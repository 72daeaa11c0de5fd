"""What ships, against the material that it was made from."""

import csv
import subprocess

import pytest

from conftest import ROOT, run_json


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_the_catalog_is_what_its_program_writes(reference, tmp_path):
    subprocess.run(
        [ROOT / "tools/py", "catalog.build", reference, "-o", tmp_path],
        check=True,
    )
    written = {p.relative_to(tmp_path): p.read_text() for p in tmp_path.rglob("*") if p.is_file()}
    assert len(written) == 15
    assert [
        name for name, text in written.items() if text != (ROOT / "catalogs" / name).read_text()
    ] == []


def test_every_instance_and_price_is_in_the_catalog(reference):
    listed = run_json("catalog", "list", "--region", "any")["instances"]
    assert {(r["cloud"], r["name"]) for r in rows(reference / "cloud/instances.csv")} <= {
        (r["cloud"], r["instance"]) for r in listed
    }
    offers = {(r["cloud"], r["instance"], r["region"]): r for r in listed}
    market = reference / "cloud/market"
    later = {r["instance"]: r for r in rows(market / "gpu_clouds.csv") if r["cloud"] == "lambda"}
    corrected = []
    for row in rows(reference / "cloud/prices.csv"):
        offer = offers[row["cloud"], row["instance"], row["region"]]
        if row["instance"] in later:
            row["on_demand_usd_h"] = later[row["instance"]]["usd_per_hour"]
        keys = ["spot_usd_h"] + ["on_demand_usd_h"] * (offer["excluded"] != "spot only")
        if any(offer[key] != (float(row[key] or 0) or None) for key in keys):
            corrected.append(row["instance"])
    audit = (market / "price_audit.md").read_text()
    assert 0 < len(corrected) <= 9
    assert [
        name
        for name in corrected
        if name.removeprefix("Standard_").removesuffix("-8g") not in audit
    ] == []


def test_every_nvidia_gpu_on_sale_has_specifications(reference):
    machines = rows(reference / "cloud/instances.csv")
    nvidia = {row["name"] for row in machines if row["gpu_vendor"] == "NVIDIA"}
    listed = [row for row in run_json("catalog", "list")["instances"] if row["instance"] in nvidia]
    assert len(listed) > 100
    assert [row["instance"] for row in listed if row["excluded"] == "GPU not modelled"] == []


def test_model_sizes_match_an_independent_count(reference):
    stats = {
        (r["model"], int(r["input_size"])): r
        for r in rows(reference / "measurements/model_stats.csv")
    }
    pairs = [
        (m, stats[key])
        for m in run_json("models")["models"]
        if (key := (m["name"], m["input_size"])) in stats
    ]
    assert len(pairs) >= 15
    for model, row in pairs:
        assert model["parameters"] / 1e6 == pytest.approx(float(row["params_m"]), rel=0.01)
        # The table also counts normalization, which is up to 0.03 GMACs on the smallest models.
        assert model["macs"] / 1e9 == pytest.approx(float(row["gmacs"]), rel=0.05, abs=0.03)


def test_a_language_model_rescales_to_the_published_counts(reference):
    for row in rows(reference / "measurements/model_stats.csv"):
        if row["model"] in ("mpt_1b", "mpt_7b"):
            flags = ("--model", row["model"], "--input-size", row["input_size"], "--no-gpu-probe")
            model = run_json("profile", *flags)["model"]
            assert model["parameters"] / 1e6 == pytest.approx(float(row["params_m"]), rel=0.01)
            assert model["macs"] / 1e9 == pytest.approx(float(row["gmacs"]), rel=0.05)


def test_real_photos_give_a_recommendation(reference):
    data = ("--data", reference / "datasets/imagenet-sample", "--samples", 1281167)
    plan = run_json("recommend", "--model", "resnet18", *data, "--epochs", 90, "--deadline", "48h")
    dataset = plan["workload"]["dataset"]
    assert (dataset["samples_found"], dataset["skipped"]) == (300, [])
    assert dataset["bytes"] == pytest.approx(33_908_010 / 300 * 1_281_167)
    assert plan["recommendation"]["hours"]["high"] <= 48
