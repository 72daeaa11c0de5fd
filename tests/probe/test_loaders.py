"""The user's own loader. Rates are checked only where sleeping, not the machine, sets them."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from conftest import BINARY, ROOT, python_with, run, run_json, stage


@pytest.fixture
def loader(tmp_path):
    def write(body, head=""):
        lines = "".join(f"    {line}\n" for line in body.strip().splitlines())
        (tmp_path / "mine.py").write_text(
            f"import os, subprocess, time\n{head}\ndef make(workers, batch_size):\n{lines}"
        )
        return ("--loader", f"{tmp_path}/mine.py:make", "--python", sys.executable)

    return write


def is_running(pid):
    return Path(f"/proc/{pid}").exists()


# A helper of the loader's that leaves its session and its parent.
STRAY = "subprocess.run('setsid sleep 300 & echo $! > {0}.tmp; mv {0}.tmp {0}', shell=True)"


@pytest.mark.parametrize(
    ("pipeline", "framework", "processes"),
    [
        ("pytorch", "torch", True),
        ("tf-data", "tensorflow", False),
        ("mxnet", "mxnet", True),
        ("dali", "dali", False),
    ],
)
def test_each_real_loader_runs_through_the_helper(
    photos, monkeypatch, tmp_path, pipeline, framework, processes
):
    for name, value in {"IMAGES": photos, "OUTPUT_SIZE": 64, "PIPELINE": pipeline}.items():
        monkeypatch.setenv(name, str(value))
    flags = (
        "--loader",
        f"{ROOT}/tools/loaders/pipelines.py:from_environment",
        "--python",
        python_with(framework),
    )
    done = run(
        "profile", *flags, "--batch-size", 8, "--time-limit", "60s", "-o", tmp_path / "p.json"
    )
    runs = json.loads((tmp_path / "p.json").read_text())["loader_probe"]["runs"]
    assert runs[0]["workers"] == 1 and len(runs) >= 2
    mean_bytes = sum(path.stat().st_size for path in photos.glob("*/*")) / 24
    for entry in runs:
        assert entry["batch_samples"] == 8
        assert entry["batch_bytes"] == pytest.approx(8 * 3 * 64 * 64 * 4, rel=0.01)
        if pipeline == "dali":  # it maps its files
            assert "not seen to read" in done.stderr
        else:
            assert entry["read_bytes"] == pytest.approx(mean_bytes, rel=0.25)
        assert 0 < entry["main_ms"] < entry["cpu_ms"] / 2
        assert (entry["worker_gib"] is not None) == processes
        assert entry["worker_gib"] is None or entry["worker_gib"] < entry["memory_gib"] / 2

    def cpu_on(*machine):
        return stage(run_json("predict", "--profile", tmp_path / "p.json", *machine), "cpu")

    here = cpu_on("--local", "--workers", 1)
    large = cpu_on("--model", "resnet18", "--instance", "p4d.24xlarge", "--workers", 88)
    assert (here["basis"], large["basis"]) == ("measured", "scaled")
    assert large["samples_per_s"] > 2 * here["samples_per_s"]


def test_a_small_torch_dataset_is_counted_and_repeated_without_restarts(loader, photos):
    body = f"""
shrink = transforms.Compose([transforms.Resize((32, 32)), transforms.ToTensor()])
images = datasets.ImageFolder({str(photos)!r}, shrink)
print("batch 999999")
return torch.utils.data.DataLoader(images, batch_size, shuffle=True, num_workers=workers)
"""
    flags = loader(body, "import torch; from torchvision import datasets, transforms")
    profile = run_json("profile", *flags, "--python", python_with("torch"), "--batch-size", 12)
    assert profile["samples"] == 24
    assert [entry["batch_samples"] for entry in profile["loader_probe"]["runs"]][:2] == [12, 12]
    assert not any("restarting" in warning for warning in profile["loader_probe"]["warnings"])


def test_start_up_and_the_prefetch_burst_are_left_out(loader):
    body = """
time.sleep(0.5)
yield from [[0] * batch_size] * 200
while True:
    time.sleep(0.05)
    yield [0] * batch_size
"""
    probe = run_json("profile", *loader(body), "--batch-size", 10, "--time-limit", "6s")[
        "loader_probe"
    ]
    assert all(entry["samples_per_s"] <= 200 for entry in probe["runs"])


@pytest.mark.skipif(not Path("/proc/self/schedstat").exists(), reason="no scheduler statistics")
def test_waiting_for_a_busy_cpu_is_not_taken_for_the_loaders_own_wait(loader):
    def on_one_cpu():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    body = "while True:\n    sum(range(100_000))\n    yield [0] * batch_size"
    spin = [sys.executable, "-c", "while True: pass"]
    # The scheduler shares a CPU between sessions first, so the rival has one of its own.
    with subprocess.Popen(spin, preexec_fn=on_one_cpu, start_new_session=True) as rival:
        try:
            flags = (*loader(body), "--batch-size", 8, "--time-limit", "5s")
            probe = run_json("profile", *flags, preexec_fn=on_one_cpu)["loader_probe"]
        finally:
            rival.kill()
    assert all(entry["throttled"] for entry in probe["runs"])
    assert any("other programs" in warning for warning in probe["warnings"])


def test_audio_is_counted_in_its_own_unit_and_decoding_is_the_limit(loader, tmp_path):
    body = """
def batches():
    while True:
        end = time.process_time() + {cpu_s}
        while time.process_time() < end:
            pass
        yield {{"waveform": b"x" * 1000, "units": 15.5 * batch_size}}
return batches()
"""
    rates = []
    for cpu_s in (0.05, 0.005):  # compressed, and converted once
        flags = (
            *loader(body.format(cpu_s=cpu_s)),
            "--unit",
            "audio-seconds",
            "--batch-size",
            4,
            "--time-limit",
            "4s",
        )
        run(
            "profile",
            *flags,
            "--model",
            "resnet18",
            "--gpu-rate",
            "t4=5000",
            "-o",
            tmp_path / "p.json",
        )
        args = ("predict", "--profile", tmp_path / "p.json", "--gpu", "t4", "--cpu", "zen3")
        rates.append(run_json(*args))
        assert "audio-seconds/s" in run(*args).stdout
    first = json.loads((tmp_path / "p.json").read_text())["loader_probe"]["runs"][0]
    assert first["batch_samples"] == 62
    assert first["cpu_ms"] == pytest.approx(5 / 62, rel=0.25)
    assert [rate["bottleneck"] for rate in rates] == ["cpu", "gpu"]
    assert stage(rates[1], "gpu")["samples_per_s"] == pytest.approx(5000)


def test_memory_that_keeps_growing_is_warned_about(loader):
    body = """
held = []
while True:
    time.sleep(0.05)
    held.append(b"x" * {bytes})
    yield [0] * batch_size
"""
    assert (
        "still growing"
        in run("profile", *loader(body.format(bytes=1 << 20)), "--time-limit", "9s").stderr
    )
    assert (
        "still growing"
        not in run("profile", *loader(body.format(bytes=10)), "--time-limit", "9s").stderr
    )


def test_a_loader_that_raises_shows_its_own_traceback(loader):
    message = run("profile", *loader("yield [1]\nraise KeyError('no such label')"), code=1).stderr
    assert 'mine.py", line 5, in make' in message and "KeyError: 'no such label'" in message
    assert "run_loader" not in message


@pytest.mark.parametrize(
    "before", ["", "for _ in range(40):\n    time.sleep(0.01)\n    yield [1]\n"]
)
def test_a_loader_that_hangs_is_stopped_with_its_children(loader, tmp_path, before):
    body = f"{STRAY.format(tmp_path / 'pid')}\n{before}time.sleep(300)\nyield [1]"
    message = run("profile", *loader(body), "--time-limit", "6s", code=1).stderr
    assert "stopped at the time limit" in message and "mine.py" in message
    assert not is_running((tmp_path / "pid").read_text().strip())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_child_and_no_profile(loader, tmp_path, stop):
    body = f"{STRAY.format(tmp_path / 'pid')}\nwhile True:\n    time.sleep(0.01)\n    yield [1]"
    (tmp_path / "p.json").write_text("earlier")
    process = subprocess.Popen(
        [BINARY, "profile", *loader(body), "-o", tmp_path / "p.json"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (tmp_path / "pid").exists():
        assert process.poll() is None
        time.sleep(0.02)
    process.send_signal(stop)
    assert process.wait(60) == -stop
    assert not is_running((tmp_path / "pid").read_text().strip())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine.py", "p.json", "pid"]
    assert (tmp_path / "p.json").read_text() == "earlier"


def test_a_misnamed_loader_is_bad_input(loader, tmp_path):
    flags = loader("return 5")
    assert "iterable of batches" in run("profile", *flags, code=2).stderr
    assert (
        "It defines: make"
        in run("profile", *flags, "--loader", f"{tmp_path}/mine.py:mkae", code=2).stderr
    )
    assert "FILE.py:FUNC" in run("profile", "--loader", tmp_path / "mine.py", code=2).stderr
    assert "no file" in run("profile", "--loader", "absent.py:make", code=2).stderr
    assert "cannot run" in run("profile", *flags, "--python", "/absent/python", code=2).stderr
    assert "not found" in run("profile", "--loader-cmd", "absent-program", code=2).stderr
    assert "batch SAMPLES" in run("profile", "--loader-cmd", "echo hello", code=1).stderr


def test_any_program_can_be_the_loader(tmp_path):
    batch = "sleep 0.1; echo batch $(({workers} * {batch_size})) 4096"
    command = f"echo total 5000; while :; do echo chatter; {batch}; done"
    run(
        "profile",
        "--loader-cmd",
        command,
        "--batch-size",
        10,
        "--time-limit",
        "8s",
        "-o",
        tmp_path / "p.json",
    )
    profile = json.loads((tmp_path / "p.json").read_text())
    assert profile["samples"] == 5000 and "sleep" not in json.dumps(profile)
    runs = profile["loader_probe"]["runs"]
    assert len(runs) >= 2
    for entry in runs:
        assert (entry["batch_samples"], entry["batch_bytes"]) == (10 * entry["workers"], 4096)
        assert entry["samples_per_s"] <= 101 * entry["workers"]


def first_run(flags, *more):
    profile = run_json("profile", *flags, "--batch-size", 8, "--time-limit", "2s", *more)
    return profile, profile["loader_probe"]["runs"][0]


@pytest.mark.parametrize(
    "batch",
    [
        "[[0] * 8] * 5",
        "([[0] * 8] * 10, [0] * 8)",
        "[[0] * 3] * 8",
        "{'units': [9] * 8, 'x': [0] * 8}",
    ],
)
def test_a_batch_counts_for_its_samples_however_many_fields_it_has(loader, batch):
    _, entry = first_run(loader(f"while True:\n    time.sleep(0.02)\n    yield {batch}"))
    assert entry["batch_samples"] == 8


def test_units_are_related_to_the_samples_that_a_batch_really_holds(loader):
    body = """
class Clips:
    dataset = range(1000)
    def __iter__(self):
        while True:
            time.sleep(0.02)
            yield {"audio": [0, 0], "units": [10, 20]}
return Clips()
"""
    profile, entry = first_run(loader(body), "--unit", "audio-seconds")
    assert (entry["batch_samples"], profile["samples"]) == (30, 15_000)
    assert any("counted as 2 sample" in text for text in profile["loader_probe"]["warnings"])


def test_a_loader_in_a_package_can_import_its_neighbours(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/__init__.py").write_text("from time import sleep")
    (tmp_path / "mine/data.py").write_text(
        "from . import sleep\ndef make(w, b):\n  while True:\n    yield sleep(0.02) or [0] * b"
    )
    assert first_run(("--loader", f"{tmp_path}/mine/data.py:make"))[1]["batch_samples"] == 8


def test_a_stuck_worker_shows_its_stack_and_leaves_no_shared_memory(loader, tmp_path):
    body = f"""
class Stuck(torch.utils.data.Dataset):
    def __len__(self):
        return 1000
    def __getitem__(self, index):
        open("{tmp_path}/pid", "w").write(str(os.getpid()))
        time.sleep(0 if index < batch_size else 999)
        return torch.zeros(4)
torch.multiprocessing.set_sharing_strategy("file_system")
held = []
for batch in torch.utils.data.DataLoader(Stuck(), batch_size, num_workers=workers):
    held.append(batch)
    yield batch
"""
    flags = (*loader(body, "import torch"), "--python", python_with("torch"))
    assert "in __getitem__" in run("profile", *flags, "--time-limit", "15s", code=1).stderr
    assert not list(Path("/dev/shm").glob(f"torch_{(tmp_path / 'pid').read_text()}_*"))
