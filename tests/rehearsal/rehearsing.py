"""What the tests of rehearsals share."""

import json
import os
import subprocess
from pathlib import Path

from conftest import python_with, run

HERE = Path(__file__).parent
SCRIPTS = HERE / "scripts"
UNTIMED = ("--loader", "synthetic")  # timing a loader takes most of a small rehearsal


def with_torch(**more):
    folder = Path(python_with("torch")).parent
    offline = {"HF_HUB_OFFLINE": "1", "YOLO_OFFLINE": "true"}
    return {**os.environ, "PATH": f"{folder}:{os.environ['PATH']}", **offline, **more}


def rehearsed(*command, flags=UNTIMED, cwd=SCRIPTS, **environment):
    done = run("profile", *flags, "--", *command, env=with_torch(**environment), cwd=cwd)
    return json.loads(done.stdout)


def refusal(*command, flags=(), code=1):
    return run("profile", *flags, "--", *command, env=with_torch(), cwd=SCRIPTS, code=code).stderr


def codes(profile):
    return {finding["code"] for finding in profile["findings"]}


def recipe_of(profile):
    return {**profile, **profile["training"], "batch_size": profile["batch_per_gpu"]}


def line_with(text, script="cases.py"):
    lines = (SCRIPTS / script).read_text().splitlines()
    return f"{script}:{1 + next(n for n, line in enumerate(lines) if text in line)}"


def counted_for_real(command, cwd):
    """Of the first batch. The command writes what it likes, so its caches go under `cwd`."""
    folders = dict.fromkeys(("HF_HOME", "YOLO_CONFIG_DIR"), str(cwd))
    (cwd / "Ultralytics").mkdir(exist_ok=True)
    (cwd / "Ultralytics/Arial.ttf").touch()  # or it would look for one online
    done = subprocess.run(
        list(map(str, command)),
        env=with_torch(PYTHONPATH=str(HERE / "truth"), **folders),
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert "TRUTH" in done.stdout, done.stderr[-2000:]
    return json.loads(done.stdout.partition("TRUTH")[2].splitlines()[0])
