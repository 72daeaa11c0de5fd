"""A script that saves at every step leaves its folder as it was, however its run ends."""

import itertools
import os
import signal
from pathlib import Path

import pytest
import sandbox_bench
from sandbox_bench import PYTHON, on, processes_with, snapshot, wait_for

bench, programs = sandbox_bench.bench, sandbox_bench.programs

# Its sign that it has done all this is a process, since none of its files can be seen.
TRAIN = """
import ctypes, os, shutil, subprocess, sys, threading, time
from pathlib import Path
libc = ctypes.CDLL(None)
libc.fopen.restype = ctypes.c_void_p
def step(number):
    Path("saves/new").mkdir()
    Path("saves/new/weights").write_bytes(os.urandom(1 << 16))
    os.rename("saves/new", f"saves/{number}")
    shutil.rmtree(f"saves/{number - 2}")
    Path("last.pt.tmp").write_text(str(number))
    os.replace("last.pt.tmp", "last.pt")
    file = ctypes.c_void_p(libc.fopen(b"native.log", b"a"))
    assert libc.fputs(b"step", file) >= 0 and libc.fclose(file) == 0
    shell = f"echo {number} >> ~/history; cp last.pt best.pt; chmod 600 train.py; rm -f notes"
    subprocess.run(shell, shell=True, check=True)
for number in range(2, 5):
    step(number)
assert sorted(os.listdir("saves")) == ["3", "4"] and Path("best.pt").read_text() == "4"
assert Path("native.log").read_text() == "old" + 3 * "step" and not Path("notes").exists()
def go_on():
    for number in range(5, 10**6):
        step(number)
        time.sleep(0.02)
threading.Thread(target=go_on, daemon=True).start()
subprocess.run(f"(setsid sleep 600.{sys.argv[2]}1 >/dev/null 2>&1 &)", shell=True, check=True)
subprocess.run(["sleep", f"600.{sys.argv[2]}2"])
if sys.argv[1] == "crash":
    ctypes.string_at(0)
"""


def start_training(bench, ending, limit="60s"):
    """Once the script is past its checks: advisor, and the process that holds the script up."""
    names = ("saves/0/weights", "saves/1/weights", "last.pt", "best.pt", "native.log", "notes")
    bench.write({"train.py": TRAIN, "../home/history": "old", **dict.fromkeys(names, "old")})
    bench.before = snapshot(bench.files)
    bench.mark = str(bench.top.stat().st_ino) + str(os.getpid())
    command = f"{PYTHON} train.py {ending} {bench.mark}"
    flags = ("--train-cmd", command, "--time-limit", limit, "--python", PYTHON)
    advisor = bench.start(bench.programs / "advisor", "profile", *flags, start_new_session=True)

    def holder():
        assert advisor.poll() is None, advisor.stderr.read()
        return processes_with(f"600.{bench.mark}2")

    return advisor, wait_for(holder)[0]


def scratch_folders(advisor):
    held = [path.resolve() for path in Path(f"/proc/{advisor.pid}/fd").iterdir()]
    return [path for path in held if path.name.startswith("advisor-sandbox-")]


@pytest.mark.parametrize(
    ("bench", "ending"),
    [
        *itertools.product(("root", "user", "docker"), ("end", "crash", "SIGINT", "SIGKILL")),
        ("user", "SIGTERM"),
        ("no-landlock", "SIGKILL"),
    ],
    indirect=["bench"],
)
def test_nothing_is_changed_or_left(bench, ending):
    advisor, holder = start_training(bench, ending)
    scratch = scratch_folders(advisor)
    if ending.startswith("SIG"):
        os.killpg(advisor.pid, getattr(signal, ending))
    else:
        os.kill(holder, signal.SIGTERM)
    advisor.communicate(timeout=30)
    assert scratch and advisor.returncode != 0

    def is_clean():
        return not processes_with(bench.mark) and not any(path.exists() for path in scratch)

    wait_for(is_clean, 10 if ending == "SIGKILL" else 0)
    assert snapshot(bench.files) == bench.before


@on("user")
def test_the_time_limit_holds(bench):
    advisor, _ = start_training(bench, "end", "4s")
    advisor.communicate(timeout=8)
    assert not processes_with(bench.mark) and not list(bench.tmp.iterdir())
    assert snapshot(bench.files) == bench.before


@on("user")
def test_the_next_run_sweeps_up_when_all_of_ours_were_killed(bench):
    advisor, _ = start_training(bench, "end")
    scratch = scratch_folders(advisor)
    ours = processes_with(f"--train-cmd\0{PYTHON} train.py end {bench.mark}")
    for how in (signal.SIGSTOP, signal.SIGKILL):
        for pid in reversed(ours):
            os.kill(pid, how)
    advisor.communicate(timeout=30)
    wait_for(lambda: not processes_with(bench.mark))
    assert (scratch[0] / "layer").exists()
    bench.python("pass")
    assert not any(path.exists() for path in scratch)
    assert snapshot(bench.files) == bench.before
