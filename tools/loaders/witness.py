"""The speed of one CPU while real work runs on it.

A virtual machine's speed can change by half within seconds, as its neighbours come and go. A probe
times its reference photo between samples for that reason, and this does the same for a real run.
"""

import os
import subprocess
import time
from pathlib import Path

PROGRAM = Path(__file__).parents[2] / "build/advisor-witness"
CPU = {max(os.sched_getaffinity(0))}


def cpu_seconds_of(pid: int) -> float:
    # Linux names the CPU clock of another process by a formula on its pid.
    return time.clock_gettime(~pid << 3 | 2)


def share_its_cpu(pid: int = 0) -> None:
    os.sched_setaffinity(pid, CPU)


class Witness:
    def __init__(self) -> None:
        self._process = subprocess.Popen([PROGRAM], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        share_its_cpu(self._process.pid)
        assert self._process.stdout
        self._process.stdout.readline()

    def cpu_seconds(self) -> float:
        """What it has taken from the work."""
        return cpu_seconds_of(self._process.pid)

    def finish(self) -> float:
        """The reference photo's decoding time, in ms."""
        return float(self._process.communicate()[0])
