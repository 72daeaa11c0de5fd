"""`diagnose --pid` on real jobs, under limits that the kernel really enforces."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from benchmarks import jobs
from conftest import IMAGENET, ROOT, load, python_with, run, run_json, stage
from loopback import Server
from strict import validate

pytestmark = pytest.mark.usefixtures("two_clouds")

CPUS = sorted(os.sched_getaffinity(0))
SLOW_SAMPLES = "--sample-work 10"
needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="one worker would fill this machine")


@pytest.fixture
def start():
    """Starts a job ahead of other tests in the queue for the CPUs, where that is allowed."""
    with contextlib.ExitStack() as stack:

        def start(flags, limits=None, needs_priority=True, **options):
            groups = ()
            try:
                groups = stack.enter_context(jobs.cgroups(jobs.priority() | (limits or {})))
            except OSError as error:
                if limits or needs_priority:
                    pytest.skip(f"this user cannot make cgroups: {error}")
            return stack.enter_context(jobs.running(flags, groups=groups, **options))

        yield start


def with_torch(*launcher):
    return {"launcher": (python_with("torch"), "-B", *launcher)}


def watch(job, *flags, seconds=1.5, **options):
    found = run_json("diagnose", "--pid", job.process.pid, "--seconds", seconds, *flags, **options)
    validate(found, load(ROOT / "docs/schemas/diagnosis.schema.json"))
    return found


def limit(found):
    return found["bottleneck"], found["cause"]


def codes(found):
    return {finding["code"] for finding in found["findings"]}


def changes(found):
    return [fix["change"] for fix in found["suggestions"]]


@pytest.fixture(scope="module")
def data():
    """Beside the build, since the temporary folder may be in RAM."""
    (ROOT / "build").mkdir(exist_ok=True)
    path = ROOT / f"build/running-job-{os.getpid()}.bin"
    with path.open("wb") as file:
        file.write(os.urandom(4 << 20))
        os.fsync(file.fileno())
    yield path
    path.unlink()


def slow_disk(path, per_s=60):
    try:
        return jobs.slow_reads(path, per_s)
    except OSError:
        pytest.skip("the build is not on a block device")


@pytest.fixture(scope="module")
def gpus(tmp_path_factory):
    """The environment in which NVML is a stand-in that shows these GPUs."""
    folder = tmp_path_factory.mktemp("nvml")
    source = Path(__file__).with_name("fake_nvml.c")
    subprocess.run(
        ["cc", "-shared", "-fPIC", source, "-o", folder / "libnvidia-ml.so.1"], check=True
    )

    def showing(*rows):
        listed = {"FAKE_GPUS": "".join(f"{row};" for row in rows)} if rows else {}
        return {"env": os.environ | {"LD_LIBRARY_PATH": str(folder)} | listed}

    return showing


@needs_two_cpus
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_short_of_workers(start, method):
    job = start(f"{SLOW_SAMPLES} --start-method {method}")
    found = watch(job)
    assert limit(found) == ("cpu", "workers")
    [trainer] = found["host"]["trainers"]
    assert (trainer["pid"], trainer["workers"]) == (job.process.pid, 1)
    first = found["suggestions"][0]
    assert (first["change"], first["free"]) == ("workers", True)
    assert first["loader_workers"] >= 2
    assert "prices-need" in codes(found)


@needs_two_cpus
def test_short_of_cores_by_affinity(start):
    found = watch(start(f"{SLOW_SAMPLES} --workers 3", cpus={CPUS[0]}))
    assert limit(found) == ("cpu", "affinity")
    assert found["host"]["trainers"][0]["worker_time"]["queued"] > 0.5
    assert changes(found) == ["cpu-affinity"]


def test_a_quota_is_named_and_is_not_saved_as_the_loader_s_cost(start, tmp_path):
    job = start(f"{SLOW_SAMPLES} --workers 2", jobs.quota(0.25))
    saved = tmp_path / "job.json"
    run_flags = ("--instance", "g5.xlarge", "--observed", 50, "--gpu-util", "10%", "--save", saved)
    found = watch(job, "--model", "resnet50", *IMAGENET, *run_flags, seconds=2)
    assert limit(found) == ("cpu", "quota")
    assert found["host"]["cpu"]["quota"] == 0.25
    assert found["host"]["cpu"]["throttled_share"] > 0.5
    assert changes(found)[0] == "cpu-quota"
    # A quarter of a CPU made 50 samples a second, so a whole one makes 200.
    freed = run_json("predict", "--profile", saved, "--instance", "g5.xlarge", "--workers", 1)
    assert stage(freed, "cpu")["samples_per_s"] == pytest.approx(200, rel=0.3)


def test_short_of_cores_that_another_program_takes(start):
    start(f"{SLOW_SAMPLES} --workers 0", cpus={CPUS[0]})
    assert limit(watch(start(SLOW_SAMPLES, cpus={CPUS[0]}))) == ("cpu", "other-programs")


@pytest.mark.parametrize("workers", [0, 2])
def test_waiting_on_a_throttled_disk(start, data, workers):
    found = watch(start(f"--read {data} --direct --workers {workers}", slow_disk(data)))
    assert limit(found) == ("fetch", "storage")
    disk = found["host"]["disk"]
    assert disk["fetched_mib_s"] == pytest.approx(60 * 64 / 1024, rel=0.4)
    assert data.is_relative_to(disk["mount"])
    assert "nearer-data" in changes(found)


def test_waiting_on_a_slow_server(start, no_proxy):
    with Server() as server:
        server.routes["/sample"] = lambda request: time.sleep(0.05) or request.send(b"x")
        job = start(f"--url {server.url}/sample --workers 2")
        assert limit(watch(job)) == ("fetch", "network")


def test_limited_by_the_model_and_with_an_idle_gpu_by_its_thread(start, data, gpus):
    job = start(f"--step-work 40 --workers 2 --read {data}", needs_priority=False)
    found = watch(job)
    assert (*limit(found), found["suggestions"]) == ("gpu", "model", [])
    found = watch(job, **gpus(f"30 {job.process.pid} 0"))
    assert limit(found) == ("gpu", "main-thread")


def test_one_process_that_loads_and_trains_needs_the_gpu_to_decide(start, data):
    job = start(f"--workers 0 --sample-work 2 --read {data}")
    found = watch(job)
    assert (found["bottleneck"], found["possible"]) == (None, ["cpu", "gpu"])
    assert found["would_decide"]
    assert watch(job, "--gpu-util", "30%")["cause"] == ("no-workers" if CPUS[1:] else "cores")


def test_nvml_shows_the_job_s_own_gpus(start, gpus):
    job = start("--gpu-ms 50", needs_priority=False)
    hot = 0x40
    found = watch(job, **gpus("20 1 0", f"97 {job.process.pid} {hot}", "0 0 0"))
    assert limit(found) == ("gpu", "model")
    [gpu] = found["gpus"]
    assert (gpu["id"], gpu["name"], gpu["memory_used_gib"]) == ("1", "NVIDIA A10G", 5)
    assert found["gpu_utilization"] == pytest.approx(0.97)
    assert {"gpu-slowed", "gpus-unused"} <= codes(found)
    assert "gpu-shared" not in codes(found)
    found = watch(job, seconds=1, **gpus(f"-1 {job.process.pid} 0"))  # as under MIG
    assert (found["bottleneck"], found["gpu_utilization"]) == (None, None)
    assert "gpu-shows-no-utilization" in codes(found)
    assert "--gpu-util" in found["would_decide"][0]


def test_the_same_gpu_on_a_smaller_machine_is_priced_without_a_model(start):
    job = start("--gpu-ms 50", needs_priority=False)
    [fix] = watch(job, "--gpu-util", "98%", "--instance", "g5.8xlarge")["suggestions"]
    usd_h = [
        run_json("predict", "--model", "resnet50", *IMAGENET, "--instance", name)["usd_per_hour"]
        for name in ("g5.xlarge", "g5.8xlarge")
    ]
    assert fix["instance"] == "g5.xlarge"
    assert fix["saving_share"]["mid"] == pytest.approx(1 - usd_h[0] / usd_h[1], abs=0.02)


def without_privileges():
    """For `preexec_fn`: root keeps its own files, and loses its view of other users' processes."""
    drop_capability, capabilities = 24, (1, 2, 19)  # DAC_OVERRIDE, DAC_READ_SEARCH, SYS_PTRACE
    for capability in capabilities:
        ctypes.CDLL(None).prctl(drop_capability, capability, 0, 0, 0)


@needs_two_cpus
def test_another_user_s_job_is_diagnosed_as_far_as_it_can_be_seen(start, gpus):
    job = start(f"{SLOW_SAMPLES} --private")
    # In a container, the driver's pids are not those that we see.
    found = watch(job, preexec_fn=without_privileges, **gpus("35 4194304 0", "0 0 0"))
    assert limit(found) == ("cpu", "workers")
    assert {"not-permitted", "gpu-owner-unknown"} <= codes(found)
    assert (found["host"]["disk"]["read_mib_s"], found["host"]["uses_gpu"]) == (None, None)
    assert found["gpu_utilization"] == pytest.approx(0.35)
    flags = ("--pid", job.process.pid, "--seconds", 1)
    text = " ".join(run("diagnose", *flags, preexec_fn=without_privileges, **gpus()).stdout.split())
    assert "belongs to another user" in text
    assert "Driver Not Loaded" in text


def test_a_stopped_job_is_left_stopped(start):
    job = start("--gpu-ms 10", needs_priority=False)
    os.killpg(job.process.pid, signal.SIGSTOP)
    found = watch(job, seconds=1)
    assert (found["bottleneck"], found["host"]["stopped"]) == (None, True)
    assert "State:\tT" in Path(f"/proc/{job.process.pid}/status").read_text()


def test_the_watch_ends_with_the_job():
    with subprocess.Popen([sys.executable, "-c", "import time; time.sleep(3)"]) as job:
        done = run("diagnose", "--pid", job.pid, "--seconds", 3600, code=(0, 1))
    assert "ended" in done.stdout + done.stderr


@needs_two_cpus
def test_a_dataloader_that_is_short_of_workers_and_restarts_them(start):
    job = start(f"--torch {SLOW_SAMPLES} --epoch-steps 20", **with_torch())
    found = watch(job, seconds=4)
    assert limit(found) == ("cpu", "workers")
    assert changes(found) == ["workers", "persistent-workers"]
    assert found["host"]["trainers"][0]["workers"] == 1


@needs_two_cpus
def test_a_dataloader_that_is_short_of_cores(start):
    job = start(f"--torch {SLOW_SAMPLES} --workers 2", cpus={CPUS[0]}, **with_torch())
    found = watch(job)
    assert limit(found) == ("cpu", "affinity")
    worker = next(each for each in found["host"]["processes"] if each["role"] == "worker")
    refusal = run("diagnose", "--pid", worker["pid"], code=2).stderr
    assert f"Give --pid {job.process.pid}" in refusal


def test_a_dataloader_that_waits_on_storage(start, data):
    # Fast at first, since importing PyTorch from a slow disk would take minutes.
    fast = slow_disk(data, per_s=10**6)
    job = start(f"--torch --read {data} --direct --workers 2", fast, **with_torch())
    job.change(slow_disk(data))
    assert limit(watch(job)) == ("fetch", "storage")


def test_a_dataloader_that_is_ahead_of_its_model(start):
    job = start("--torch --step-work 40 --workers 2", needs_priority=False, **with_torch())
    assert limit(watch(job)) == ("gpu", "model")


@needs_two_cpus
def test_under_torchrun_a_starved_rank_is_found_behind_busy_gpus(start):
    torchrun = with_torch("-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2")
    found = watch(start("--torch --sample-work 25", **torchrun), "--gpu-util", "99%", seconds=2)
    assert limit(found) == ("cpu", "workers")
    assert [trainer["workers"] for trainer in found["host"]["trainers"]] == [1, 1]
    assert found["suggestions"][0]["loader_workers"] >= 4
