"""The bundle of tools/gpu-check: its runner, its jobs, and a dry run of what it packs."""

import csv
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from common.tables import read_table
from conftest import ROOT, load, python_with, run, run_json, stage
from test_cuda import BUILD, built
from validation.gpu import report
from validation.gpu.bench import Bench
from validation.gpu.cases import CASES, JOBS
from validation.gpu.command import TIME_LIMIT_S, chosen_parts
from validation.gpu.parts import all_parts
from validation.gpu.runner import Result
from validation.observations import write_table
from validation.own_runs import own_runs

H100 = "h100-sxm5-80gb"
DRY_PARTS = ["host", "probe-llama", "cupti-llama", "rehearse-llama", "diagnose-fed", "llama-lora"]

# The runner ends every descendant of its process, so it gets a process of its own.
RUNNER = """
import os, subprocess, sys, time
from pathlib import Path
from validation.gpu.runner import Part, run_parts

def hangs(result):
    stubborn = subprocess.Popen(["sh", "-c", "trap '' TERM; sleep 60"], start_new_session=True)
    result.keep(pid=stubborn.pid)
    time.sleep(60)

def orphans(result):
    result.keep(pid=int(subprocess.check_output("sleep 60 >/dev/null & echo $!", shell=True)))

def misses(result):
    result.compare("near", 101, 100, within=0.02)
    result.compare("far", 103, 100, within=0.02)
    result.compare("absent", None, 100, within=0.02)
    result.compare("estimate", 300, 100)

parts = [
    Part("hangs", 0.5, hangs),
    Part("dies", 5, lambda result: os.abort()),
    Part("raises", 5, lambda result: {}["key"]),
    Part("misses", 5, misses),
    Part("orphans", 5, orphans),
    Part("outlasts", 8, lambda result: time.sleep(60)),
    Part("late", 5, lambda result: None),
]
end = time.monotonic() + 9
list(run_parts(parts, Path(sys.argv[1]), False, end))
sys.exit(time.monotonic() > end)
"""

# As the driver's program prints them.
NVIDIA_SMI = """\
#!/bin/sh
if [ "$1" = dmon ]; then
  echo '# gpu    pwr  gtemp  mtemp     sm    mem    enc    dec'
  echo '# Idx      W      C      C      %      %      %      %'
  row='    0    610     61     70     98     55      0      0'
else
  echo 'timestamp, index, name, utilization.gpu [%], utilization.memory [%], memory.used [MiB],' \\
    'memory.total [MiB], power.draw [W], clocks.current.sm [MHz]'
  row='2026/01/01 10:00:00.000, 0, NVIDIA H100 80GB HBM3, 98 %, 55 %, 33000 MiB, 81559 MiB,'
  row="$row 610.00 W, 1980 MHz"
fi
while echo "$row"; do sleep 0.1; done
"""


def test_a_part_that_hangs_or_dies_costs_the_others_nothing(tmp_path):
    env = {**os.environ, "PYTHONPATH": str(ROOT / "tools")}
    subprocess.run(
        [sys.executable, "-B", "-c", RUNNER, tmp_path], env=env, cwd=tmp_path, check=True
    )
    results = {path.stem: Result.load(tmp_path, path.stem) for path in tmp_path.glob("parts/*")}
    assert {name: result.status for name, result in results.items()} == {
        **dict.fromkeys(("dies", "raises", "misses"), "failed"),
        **dict.fromkeys(("hangs", "outlasts"), "stopped"),
        "orphans": "passed",
        "late": "skipped",
    }
    for name in ("hangs", "orphans"):
        assert not Path(f"/proc/{results[name].data['pid']}").exists()
    assert "KeyError" in results["raises"].log.read_text()
    assert [text.split(":")[0] for text in results["misses"].failures] == ["far", "absent"]
    assert "estimate 300 / 100 +200.0%" in report.paragraph(results["misses"])


def test_every_case_is_trained_before_anything_is_compared_with_it(tmp_path):
    parts = all_parts(Bench(tmp_path, tmp_path, tmp_path, H100, "0", "13", False), ["12"])
    names = [part.name for part in parts]
    assert len(set(names)) == len(names) and set(CASES) < set(names)
    assert all(part.needs in names[:at] for at, part in enumerate(parts) if part.needs)
    assert max(part.limit_s for part in parts) < TIME_LIMIT_S / 5 and TIME_LIMIT_S < 8 * 60
    assert [part.name for part in chosen_parts(parts, ["cupti-llama"])] == ["llama", "cupti-llama"]
    with pytest.raises(ValueError, match="no part lama"):
        chosen_parts(parts, ["lama"])


@pytest.mark.parametrize("name", CASES)
def test_a_case_is_a_job_that_leaves_room_on_an_h100(name):
    candidate = run_json("predict", *CASES[name].flags, "--gpu", H100, "--loader", "synthetic")
    assert candidate["gpu_memory_gib"] < 60
    assert CASES[name].recipe.items() <= candidate["recipe"].items()


def test_each_recipe_trains_the_llama_that_transformers_does():
    """Compiling takes a CPU most of a minute, so that recipe is left to a whole dry run."""
    flags = {
        name: case.tiny().flags
        for name, case in CASES.items()
        if case.is_language and not case.recipe["compile"]
    }
    flags["exact-loss"] = [*flags["llama-tf32"], "--fused-loss", "--attention=plain"]
    done = subprocess.run(
        [python_with("torch"), "-B", Path(__file__).with_name("gpu_jobs.py")],
        input=json.dumps(flags),
        env={**os.environ, "PYTHONPATH": str(JOBS), "OMP_NUM_THREADS": "1"},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    seen = json.loads(done.stdout)
    for name, figures in seen.items():
        most = 1e-4 if "--precision=tf32" in flags[name] else 0.03
        assert figures["loss"] < most and figures["gradients"] < most, name
    assert seen["llama"]["trained"] == run_json("profile", *flags["llama"])["model"]["parameters"]
    assert seen["llama-lora"]["trained"] == 2 * 16 * (2 * 128 + 2 * 96 + 3 * 240)
    ways = ("llama", "llama-recompute-selective", "llama-recompute-full")
    none, selective, full = (seen[name]["backward_flops"] for name in ways)
    assert none < selective < full
    assert seen["llama"]["keeps_logits"] and not seen["llama-fused-loss"]["keeps_logits"]
    assert seen["llama-plain-attention"]["keeps_scores"] and not seen["llama"]["keeps_scores"]


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    built("fakes/libfake_gpu.so")
    python_with("torch")
    folder = tmp_path_factory.mktemp("bundle")
    packed = folder / "b.tar.gz"
    subprocess.run([ROOT / "tools/py", "validation.gpu.pack", packed, BUILD], check=True)
    assert packed.stat().st_size < 50e6
    with tarfile.open(packed) as archive:
        archive.extractall(folder)
    return folder / "gpu-check"


def check(bundle, *args, **more):
    return subprocess.run(
        [python_with("torch"), bundle / "check.py", *args],
        cwd=bundle.parent,
        env={**os.environ, **more},
        capture_output=True,
        text=True,
    )


@pytest.fixture(scope="module")
def dry_run(bundle, tmp_path_factory):
    """The results as they come back, in the archive."""
    smi = tmp_path_factory.mktemp("path") / "nvidia-smi"
    smi.write_text(NVIDIA_SMI)
    smi.chmod(0o755)
    done = check(
        bundle, "--dry-run", "--parts", *DRY_PARTS, PATH=f"{smi.parent}:{os.environ['PATH']}"
    )
    assert done.returncode == 0, done.stdout + done.stderr
    folder = tmp_path_factory.mktemp("back")
    with tarfile.open(bundle.parent / "gpu-check-dry-run.tar.gz") as archive:
        archive.extractall(folder)
    return folder / "gpu-check-dry-run"


def test_the_bundle_brings_its_own_libraries(bundle):
    loaded = subprocess.check_output(["ldd", bundle / "bin/advisor"], text=True).splitlines()
    needed = [line for line in loaded if "onnx" in line or "libxml" in line]
    assert needed and all(str(bundle) in line for line in needed)
    assert list(bundle.glob("cuda/*/libnvjpeg.so.*"))


def test_the_check_refuses_to_start_without_a_gpu_or_over_earlier_results(bundle, dry_run):
    without = check(bundle, PATH="")
    assert without.returncode == 2 and "--dry-run tries" in without.stderr
    again = check(bundle, "--dry-run")
    assert again.returncode == 2 and "exists" in again.stderr


def test_a_cpus_training_is_not_taken_for_a_gpus(bundle, tmp_path):
    """As when PyTorch cannot use the driver. It must stop before it builds the whole model."""
    flags = ("--gpu", H100, "--parts", "llama", "--output", tmp_path / "out")
    done = check(bundle, *flags, CUDA_VISIBLE_DEVICES="")
    assert done.returncode == 1 and "PyTorch finds no GPU" in done.stdout
    assert not read_table(tmp_path / "out/observations.csv")


def test_a_dry_run_goes_through_every_route(dry_run):
    results = {name: Result.load(dry_run, name) for name in ("llama", *DRY_PARTS)}
    assert all(result.status == "passed" and result.dry_run for result in results.values())
    errors = {each["what"]: each["error"] for each in results["rehearse-llama"].comparisons}
    assert errors["parameters"] == 0 and abs(errors["FLOPs"]) < 0.02
    assert results["cupti-llama"].data["trace"]["step_ms"] == pytest.approx(50, rel=1e-3)
    for log in ("csv", "dmon"):
        assert results["diagnose-fed"].data[log]["gpu_utilization"] == pytest.approx(0.98)
        assert (dry_run / f"logs/diagnose-fed.{log}").stat().st_size


def test_a_dry_runs_figures_cannot_be_used_as_a_gpus(dry_run, tmp_path):
    assert (dry_run / "report.txt").read_text().startswith("A DRY RUN")
    for name in ("tiny-llama-64", "cupti-llama"):
        job = ("--profile", dry_run / f"profiles/{name}.json", "--samples", "1M")
        assert "dry-run" in run("recommend", *job, code=2).stderr
    with pytest.raises(SystemExit, match="of a dry-run"):
        own_runs(dry_run.parent, tmp_path)


@pytest.fixture
def relabelled(dry_run, tmp_path):
    """The same files as a GPU's run would have them, with made-up peaks."""
    folder = shutil.copytree(dry_run, tmp_path / "measured/run")
    for profile in folder.glob("profiles/*"):
        profile.write_text(profile.read_text().replace('"dry-run"', f'"{H100}"'))
    rows = read_table(folder / "observations.csv")
    # So that the constants of one fold serve, with no refit.
    real = {"source": "gpu-check", "gpu": H100, "family": "torchtitan", "device_gib": 2}
    with (folder / "observations.csv").open("w") as file:
        table = csv.DictWriter(file, list(rows[0]))
        table.writeheader()
        table.writerows(row | real for row in rows)
    return folder


def test_recommend_rests_on_the_rates_that_come_back(relabelled):
    job = (
        "--profile",
        relabelled / "profiles/tiny-llama-64.json",
        "--samples",
        "1M",
        "--gpu",
        H100,
    )
    for name, flags in {"llama": (), "llama-lora": ("--lora", 16)}.items():
        gpu = stage(run_json("predict", *job, *flags), "gpu")
        rate = load(relabelled / f"parts/{name}.json")["data"]["real"]["samples_per_s"]
        assert (gpu["basis"], gpu["samples_per_s"]) == ("measured", pytest.approx(rate, rel=0.01))
    assert "your rate" in stage(run_json("recommend", *job)["recommendation"], "gpu")["evidence"]


def test_the_fit_reads_the_rows_that_come_back(relabelled, reference, tmp_path):
    write_table(reference / "measurements", tmp_path / "table", relabelled.parent)
    command = [BUILD / "advisor-fit", "runs", tmp_path / "table", ROOT / "tools/validation/folds"]
    lines = subprocess.check_output(command, text=True).splitlines()
    predicted = {row["id"]: row for row in csv.DictReader(lines)}
    for row, name in zip(
        read_table(relabelled / "observations.csv"), ("llama", "llama-lora"), strict=True
    ):
        estimate = load(relabelled / f"parts/{name}.json")["data"]["estimate"]
        allocated_gib = float(predicted[row["id"]]["shipped_allocated_gib"])
        assert allocated_gib == pytest.approx(estimate["gpu_allocated_gib"], rel=1e-3)
