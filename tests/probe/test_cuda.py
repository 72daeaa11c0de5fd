"""The CUDA module and the injection library, on a simulated GPU and with none at all."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from conftest import BINARY, ROOT, python_with, run, run_json, stage

BUILD = Path(BINARY).parent


def built(name):
    if not (BUILD / name).exists():
        # The sanitized build leaves CUDA out.
        required = os.environ.get("CI") and not os.environ.get("ADVISOR_SANITIZED")
        assert not required, f"CI must build {name}"
        pytest.skip(f"{name} needs the CUDA toolkit, with cuDNN and nvJPEG")
    return BUILD / name


def simulated(**more):
    return {**os.environ, "ADVISOR_CUDA_MODULE": str(built("fakes/libfake_gpu.so")), **more}


def trainer(arguments):
    return f"{built('fakes/fake-trainer')} {arguments}"


def checks(done):
    return {check["name"]: check for check in json.loads(done.stdout)["checks"]}


def test_doctor_says_what_is_there_and_what_is_missing():
    built("fakes/libfake_gpu.so")
    no_gpu = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    found = checks(run("doctor", "--format", "json", "--python", "/no/python", env=no_gpu))
    assert all(
        found[name]["present"] for name in ("CUDA module", "CUPTI", "cuDNN", "cuBLASLt", "nvJPEG")
    )
    assert not found["GPU"]["present"]
    assert "--python" in found["Python"]["detail"]


def test_the_program_runs_without_its_cuda_libraries(tmp_path):
    shutil.copy(BINARY, tmp_path)
    (tmp_path / "share").symlink_to(BUILD / "share")

    def alone(*args):
        return subprocess.run([tmp_path / "advisor", *args], capture_output=True, text=True)

    assert "toolkit" in checks(alone("doctor", "--format", "json"))["CUDA module"]["detail"]
    assert alone("profile", "--model", "resnet18").returncode == 0
    assert "--trace" in alone("profile", "--train-cmd", "true").stderr


def test_a_driver_that_shows_no_gpu_costs_only_a_warning():
    module = {"ADVISOR_CUDA_MODULE": str(built("lib/advisor/libadvisor_cuda.so"))}
    done = run(
        "profile", "--model", "resnet18", env={**os.environ, **module, "CUDA_VISIBLE_DEVICES": ""}
    )
    assert "no GPU can be used" in done.stderr
    assert json.loads(done.stdout)["gpu_probe"] is None


@pytest.mark.parametrize(
    "job",
    [
        ("alexnet", "--precision", "fp32"),
        ("inception_v3",),
        ("resnext101_32x4d", "--input-size", 448),
        ("efficientnet_b0", "--layout", "nhwc"),
        ("ssd300_resnet50",),
        ("gpt2", "--precision", "tf32"),
    ],
)
def test_the_probe_runs_each_operator_at_its_own_shape(job):
    profile = run_json("profile", "--model", *job, "--batch-size", 8, env=simulated())
    model, probe = profile["model"], profile["gpu_probe"]
    assert (probe["timer"], probe["warnings"]) == ("cupti", [])
    assert probe["copies"]["memory_gb_s"] == pytest.approx(800, rel=1e-3)
    assert probe["copies"]["pinned_gb_s"] == pytest.approx(12, rel=1e-3)
    timed = {time["index"]: time["ms"] for time in probe["operators"]}
    for index, op in enumerate(model["operators"]):
        if op["kind"].endswith("conv") or op["kind"] == "matmul":
            macs = 8 * op["macs"]
            passes = 2 if op["kind"] == "conv" and op["input_shape"][1] == 3 else 3
            assert timed[index] == pytest.approx(passes * macs / 5e9, rel=0.01, abs=1e-5), op


def test_the_probe_decodes_the_users_images_and_anchors_other_gpus(photos, tmp_path):
    saved = tmp_path / "job.json"
    run(
        "profile",
        "--model",
        "resnet50",
        "--data",
        photos,
        "--time-limit",
        "6s",
        "-o",
        saved,
        env=simulated(),
    )
    probe = json.loads(saved.read_text())["gpu_probe"]
    assert probe["decode"]["backend"] == "gpu-hybrid"
    assert probe["decode"]["kernel_ms"] == pytest.approx(0.2)
    assert probe["decode"]["augment_ms"] == pytest.approx(0.01)
    assert probe["sharing"]["memory_gib"] > 128 * 12 * 224**2 / 2**30
    own, other = (
        stage(run_json("predict", "--profile", saved, "--gpu", g), "gpu") for g in ("t4", "l40s")
    )
    assert own["basis"] == other["basis"] == "scaled" and "GPU probe on t4" in other["evidence"]
    matrix_only_per_s = 5e12 / (3 * 4.09e9)
    assert (
        0.5 * matrix_only_per_s < own["samples_per_s"] < matrix_only_per_s < other["samples_per_s"]
    )
    assert (
        run_json("profile", "--model", "resnet50", "--no-gpu-probe", env=simulated())["gpu_probe"]
        is None
    )


def test_a_probe_that_fails_leaves_the_others(photos):
    job = ("profile", "--model", "vgg16", "--data", photos, "--time-limit", "4s")
    crashed = run_json(*job, env=simulated(FAKE_GPU_CRASHES="1", FAKE_CUPTI_TAKEN="1"))
    probe = crashed["gpu_probe"]
    assert crashed["cpu_probe"] and probe["operators"] and not probe["decode"]
    assert probe["timer"] == "events" and "the driver fell over" in probe["warnings"][-1]
    too_large = run_json("profile", "--model", "gpt2", "--batch-size", 192, env=simulated())[
        "gpu_probe"
    ]
    assert too_large["operators"] and "out of memory" in " ".join(too_large["warnings"])


def traced(command, *flags, code=0, **more):
    """Only a machine that seems to have a GPU traces."""
    flags = ("--no-gpu-probe", "--train-cmd", command, *flags)
    return run("profile", *flags, code=code, env=simulated(**more))


@pytest.mark.parametrize("arguments", ["exit 20", "kill 20", "forever 0"])
def test_a_command_is_traced_however_it_ends(arguments):
    trace = json.loads(traced(trainer(arguments), "--model", "resnet18").stdout)["trace"]
    assert trace["steps"] >= 12
    expected = {"step_ms": 50, "kernel_ms": 35, "nccl_ms": 5, "idle_ms": 15, "longest_gap_ms": 15}
    assert {key: trace[key] for key in expected} == pytest.approx(expected, rel=1e-3)
    assert (trace["precision"], trace["limited_by"]) == ("amp", "gpu")


def test_two_ranks_give_the_rate_of_one_gpu():
    both = f"{trainer('exit 20')} & {trainer('exit 20')}; wait"
    job = ("--batch-size", 30, "--trace-gpu", "t4")
    trace = json.loads(traced(both, *job, FAKE_CUPTI_DROPS="1").stdout)["trace"]
    assert trace["ranks"] == 2 and "dropped" in trace["warnings"][-1]
    predicted = run_json("predict", "--train-cmd", both, *job, "--gpu", "t4", env=simulated())
    assert stage(predicted, "gpu")["samples_per_s"] == pytest.approx(1000, rel=1e-3)


def test_on_a_gpu_a_script_is_rehearsed_for_its_model_and_traced_for_its_rate():
    cases = ROOT / "tests/rehearsal/scripts/cases.py"
    script = f"{python_with('torch')} {cases} teacher"
    command = f'if [ -n "$ADVISOR_REHEARSAL" ]; then {script}; else {trainer("exit 20")}; fi'
    profile = json.loads(traced(command, "--loader", "synthetic").stdout)
    assert profile["model"]["parameters"] == profile["rehearsal"]["parameters"]
    assert (profile["batch_per_gpu"], profile["trace"]["batch"]) == (4, 4)
    assert (
        json.loads(traced(command, "--loader", "synthetic", "--rehearse").stdout)["trace"] is None
    )


def test_only_an_unprotected_command_writes_for_real(tmp_path):
    command = f"touch {tmp_path}/made; {trainer('exit 20')}"
    traced(command)
    assert not (tmp_path / "made").exists()
    traced(command, "--unprotected")
    assert (tmp_path / "made").exists()


def test_a_command_that_cannot_be_traced_says_why():
    def error(command, *flags, **more):
        return traced(command, "--model", "resnet18", *flags, code=1, **more).stderr

    assert "another tool" in error(trainer("forever 0"), FAKE_CUPTI_TAKEN="1")
    assert "no repeating steps" in error(trainer("exit 1"))
    assert "forward passes only" in error(trainer("infer 20"))
    assert "never started CUDA" in (said := error("echo oops >&2; exit 3")) and "oops" in said
    assert "time limit" in error("sleep 99", "--time-limit", "1s")
    traced("no-such-program", code=2)


def test_training_goes_on_when_cupti_is_taken(tmp_path):
    (tmp_path / "out").touch()
    env = {
        "CUDA_INJECTION64_PATH": str(built("lib/advisor/libadvisor_injection.so")),
        "ADVISOR_TRACE_FILE": str(tmp_path / "out"),
        "FAKE_CUPTI_TAKEN": "1",
    }
    subprocess.run(trainer("exit 5").split(), env=env, check=True, timeout=60)
    assert " error " in (tmp_path / "out").read_text()
