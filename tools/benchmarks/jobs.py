"""Starts running_job.py, under limits that the kernel really enforces."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

SCRIPT = Path(__file__).with_name("running_job.py")
CGROUPS = Path("/sys/fs/cgroup")
IS_VERSION_1 = (CGROUPS / "cpu/cpu.shares").exists()
PERIOD_US = 100_000


def disk_of(path: Path) -> str:
    """The major and minor number of the whole disk, since a partition cannot be throttled."""
    device = Path(f"/sys/dev/block/{os.major(path.stat().st_dev)}:{os.minor(path.stat().st_dev)}")
    disk = device.resolve().parent if (device / "partition").exists() else device
    return (disk / "dev").read_text().strip()


def priority() -> dict[str, str]:
    """So that other programs on a busy machine do not become the job's limit."""
    return {"cpu.shares": "30000"} if IS_VERSION_1 else {"cpu.weight": "3000"}


def quota(cpus: float) -> dict[str, str]:
    each_us = int(cpus * PERIOD_US)
    return {"cpu.cfs_quota_us": str(each_us)} if IS_VERSION_1 else {"cpu.max": f"{each_us}"}


def slow_reads(path: Path, per_s: int) -> dict[str, str]:
    if IS_VERSION_1:
        return {"blkio.throttle.read_iops_device": f"{disk_of(path)} {per_s}"}
    return {"io.max": f"{disk_of(path)} riops={per_s}"}


def _remove(group: Path) -> None:
    """It is busy until its killed processes are gone."""
    for _ in range(200):
        with contextlib.suppress(OSError):
            group.rmdir()
        if not group.exists():
            return
        time.sleep(0.05)


@contextlib.contextmanager
def cgroups(settings: dict[str, str]) -> Iterator[list[Path]]:
    """New groups with these files set. Raises an OSError without the right to make them."""
    name = f"advisor-{uuid.uuid4().hex}"
    groups: set[Path] = set()
    try:
        for file, value in settings.items():
            group = CGROUPS / (file.partition(".")[0] if IS_VERSION_1 else "") / name
            group.mkdir(exist_ok=True)
            groups.add(group)
            with (group / file).open("r+") as setting:
                setting.write(value)
        yield sorted(groups)
    finally:
        for group in groups:
            _remove(group)


@dataclass
class Job:
    process: "subprocess.Popen[bytes]"
    log: Path
    groups: Sequence[Path]

    def change(self, settings: dict[str, str]) -> None:
        """In the cgroups that it has."""
        for file, value in settings.items():
            next(group / file for group in self.groups if (group / file).exists()).write_text(value)

    def steps(self) -> list[float]:
        """When each ended, by `time.monotonic`."""
        return [float(line) for line in self.log.read_text().split("\n")[:-1]]

    def steps_per_s(self, start: float, end: float) -> float:
        inside = [moment for moment in self.steps() if start <= moment <= end]
        return (len(inside) - 1) / (inside[-1] - inside[0])


def _kill_tree(pid: int) -> None:
    """torchrun gives each rank a session of its own."""
    children = []
    for file in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            children += file.read_text().split()
    for kill in (os.killpg, os.kill):
        with contextlib.suppress(ProcessLookupError):
            kill(pid, signal.SIGKILL)
    for child in children:
        _kill_tree(int(child))


@contextlib.contextmanager
def running(
    flags: str,
    launcher: Sequence[str] = (sys.executable, "-B"),
    groups: Sequence[Path] = (),
    cpus: set[int] | None = None,
) -> Iterator[Job]:
    """The job, once it has made its first steps."""

    def enter() -> None:
        for group in groups:
            (group / "cgroup.procs").write_text(str(os.getpid()))
        if cpus:
            os.sched_setaffinity(0, cpus)

    with tempfile.NamedTemporaryFile("ab") as log:
        process = subprocess.Popen(
            [*launcher, SCRIPT, *flags.split()],
            stdin=subprocess.DEVNULL,
            stdout=log,
            start_new_session=True,
            preexec_fn=enter,
        )
        try:
            job = Job(process, Path(log.name), groups)
            deadline = time.monotonic() + 180
            while len(job.steps()) < 4:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"the job did not start: {flags}")
                time.sleep(0.02)
            yield job
        finally:
            _kill_tree(process.pid)
            process.wait()
