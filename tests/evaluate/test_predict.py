import re

import pytest

from conftest import IMAGENET, run, run_json, stage

SYNTHETIC = ("--model", "resnet50", "--loader", "synthetic")


def test_a_retired_machine_can_be_predicted_and_light_models_starve_on_it():
    def on_p3(model, *flags):
        return run_json("predict", "--model", model, *IMAGENET, "--instance", "p3.16xlarge", *flags)

    light, heavy = on_p3("resnet18"), on_p3("resnet152", "--precision", "fp32")
    assert light["bottleneck"] == "cpu" and light["gpu_utilization"] < 0.5
    assert heavy["bottleneck"] == "gpu" and heavy["gpu_utilization"] > 0.85
    assert "retired" in light["warnings"][0]


def test_each_stage_gets_a_bar():
    text = run(
        "predict", "--model", "resnet18", "--dataset", "imagenet-1k", "--instance", "g5.12xlarge"
    ).stdout
    bars = [line for line in text.splitlines() if "###" in line]
    assert [line.split()[0] for line in bars] == ["fetch", "cpu", "transfer", "gpu", "sync"]
    assert sum("<- limit" in line for line in bars) == 1


def test_a_described_machine_is_unpriced():
    def cpu_rate(*flags):
        candidate = run_json("predict", "--model", "resnet18", *IMAGENET, "--gpu", "a10g", *flags)
        assert candidate["cost_usd"] is None and candidate["instance"] is None
        return stage(candidate, "cpu")

    named = cpu_rate("--vcpus", 8, "--cpu", "zen3")
    assert named["basis"] == "estimated" and cpu_rate("--vcpus", 8)["basis"] == "assumed"
    assert (
        cpu_rate("--vcpus", 8, "--cpu", "broadwell")["samples_per_s"] < 0.7 * named["samples_per_s"]
    )
    assert cpu_rate("--vcpus", 16, "--cpu", "zen3")["samples_per_s"] > 2 * named["samples_per_s"]


def test_a_batch_that_does_not_fit_still_gets_its_figures():
    candidate = run_json("predict", *SYNTHETIC, "--gpu", "t4", "--batch-size", 512, code=3)
    assert not candidate["fits"] and candidate["gpu_memory_gib"] > 16
    assert candidate["samples_per_s"]["mid"] > 0
    batch = int(candidate["reason"].split("--batch-size ")[1].split()[0])
    run("predict", *SYNTHETIC, "--gpu", "t4", "--batch-size", batch)
    run("predict", *SYNTHETIC, "--gpu", "t4", "--batch-size", batch + 1, code=3)


def test_a_known_rate_is_kept_on_its_gpu_and_scaled_to_others():
    def gpu_stage(gpu, *flags):
        return stage(run_json("predict", *SYNTHETIC, "--gpu", gpu, *flags), "gpu")

    same = gpu_stage("a10g", "--gpu-rate", "A10G=1000")
    assert (same["samples_per_s"], same["basis"]) == (pytest.approx(1000), "measured")
    other = gpu_stage("l40s", "--gpu-rate", "a10g=1000")
    assert other["basis"] == "scaled"
    # Near the estimate, part of a difference is the GPU's. Beyond that, it is the code's.
    near, slow, slower = (
        gpu_stage("l40s", "--gpu-rate", f"a10g={rate}")["samples_per_s"] for rate in (500, 200, 100)
    )
    assert other["samples_per_s"] / 2 < near < other["samples_per_s"] / 1.5
    assert slower == pytest.approx(slow / 2)
    assert gpu_stage("l4")["basis"] == "assumed"  # nobody published mixed precision on it


def test_this_machine_reports_fetch_and_cpu(photos):
    candidate = run_json(
        "predict", "--data", photos, "--local", "--model", "resnet18", "--time-limit", "5s"
    )
    assert stage(candidate, "fetch")["samples_per_s"] > 0
    assert stage(candidate, "cpu")["samples_per_s"] > 0
    assert candidate["cost_usd"] is None


def test_a_host_type_takes_only_the_gpus_that_are_sold_with_it():
    candidate = run_json(
        "predict", *SYNTHETIC, "--instance", "n1-standard-8", "--gpu", "t4", "--gpus", 2
    )
    assert candidate["instance"] == "n1-standard-8+2xT4"
    assert (
        "not sold"
        in run("predict", *SYNTHETIC, "--instance", "n1-standard-8", "--gpu", "a100", code=2).stderr
    )


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ((), "name a machine"),
        (("--gpu", "a100"), "ambiguous"),
        (("--instance", "g6f.xlarge"), "fractional"),
        (("--instance", "c5.xlarge"), "no GPU"),
        (("--instance", "g5.xlarge", "--vcpus", 64), "--vcpus"),
        (("--instance", "g5.xlarge", "--region", "us-central1"), "not sold in"),
        (("--instance", "g5.xlarge", "--storage", "pd-ssd"), "aws has no"),
        (("--instance", "p3.2xlarge", "--storage", "instance-nvme"), "cannot have"),
        (("--instance", "g5.48xlarge", "--workers", 4), "at least 8"),
    ],
)
def test_an_impossible_machine_is_refused(flags, cause):
    assert cause in run("predict", "--model", "resnet50", *IMAGENET, *flags, code=2).stderr


def test_the_catalog_shows_why_a_machine_is_left_out():
    rows = {row["instance"]: row["excluded"] for row in run_json("catalog", "list")["instances"]}
    assert (rows["g5.xlarge"], rows["p3.2xlarge"], rows["a3-highgpu-1g"]) == (
        None,
        "retired",
        "spot only",
    )
    lines = run("catalog", "list").stdout.splitlines()
    assert "fractional GPU" in next(line for line in lines if " g6f.large " in line)


@pytest.mark.parametrize(
    ("tier", "label"),
    [("instance-nvme", "instance-nvme limits"), ("fsx-lustre-scratch-2", "no source confirms")],
)
def test_a_filled_blank_or_a_doubtful_price_is_labelled(tier, label):
    candidate = run_json(
        "predict", "--model", "resnet50", *IMAGENET, "--instance", "g5.xlarge", "--storage", tier
    )
    assert label in " ".join(candidate["assumptions"])


def test_tensor_cores_never_slow_a_job_down():
    fp32, tf32 = (
        run_json("predict", *SYNTHETIC, "--gpu", "a10g", "--precision", p) for p in ("fp32", "tf32")
    )
    assert tf32["samples_per_s"]["mid"] >= fp32["samples_per_s"]["mid"]


def test_a3_ultra_takes_no_persistent_disk():
    job = ("predict", "--model", "resnet50", *IMAGENET, "--storage", "pd-ssd", "--instance")
    assert run_json(*job, "a3-highgpu-8g")["storage"]["tier"] == "pd-ssd"
    assert "pd-ssd" in run(*job, "a3-ultragpu-8g", code=2).stderr


def test_a_loader_of_bytes_lifts_the_limit_of_one_training_process():
    def rates(loader):
        job = ("--model", "resnet18", "--dataset", "imagenet-1k", "--loader", loader)
        machine = ("--gpu", "h100-sxm5-80gb", "--cpu", "zen3", "--vcpus", 192, "--workers", 96)
        answer = run_json("predict", *job, *machine, "--ram-gib", 1024, "--storage", "ram")
        return [stage(answer, name)["samples_per_s"] for name in ("cpu", "transfer")]

    floats, octets = rates("pytorch"), rates("pytorch-uint8")
    assert 1500 < floats[0] < 3000 < octets[0]
    assert octets[1] == pytest.approx(4 * floats[1])


def test_the_assumed_rates_of_an_unpriced_machine_have_their_units():
    job = ("--model", "resnet50", "--dataset", "imagenet-1k", "--gpu", "a100-sxm4-80gb")
    assumed = " ".join(run_json("predict", *job, "--nodes", 2)["assumptions"])
    assert re.search(r"network rate \(not given: [\d.]+ Gbit/s,", assumed)
    assert re.search(r"copy rate to the GPU \(not given: [\d.]+ GB/s,", assumed)
