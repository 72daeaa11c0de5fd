"""How much `diagnose --pid` slows the job that it watches, and whether its fixes gain what it says.

A job runs on while the watch is switched on and off, and each watched window is set against the
mean of the unwatched ones on either side of it.
"""

import json
import resource
import subprocess
import time
from pathlib import Path
from statistics import mean, median, quantiles
from typing import Any

from loaders.bench import ROOT

from .jobs import Job, cgroups, quota, running
from .ratios import print_row

WINDOW_S = 4
GPU_MS = 10
# Between them, each keeps two cores busy, so that whatever the watcher uses is taken from it.
SLOWED = {
    "4 workers that fill the CPUs": "--torch --workers 4 --sample-work 2",
    "The model's step, beside 2 workers": "--torch --workers 2 --sample-work 1.5 --step-work 10",
}


def torch_launcher() -> tuple[str, ...]:
    folder = subprocess.check_output([ROOT / "tools/python-env", "torch"], text=True).strip()
    return (f"{folder}/bin/python", "-B")


def diagnose(job: Job, seconds: float, *flags: str) -> Any:
    command = ["diagnose", "--pid", str(job.process.pid), "--seconds", str(seconds), *flags]
    return json.loads(subprocess.check_output([ROOT / "build/advisor", *command, "--format=json"]))


def rate_during(job: Job, watched: bool) -> float:
    start = time.monotonic()
    if watched:
        diagnose(job, WINDOW_S)
    else:
        time.sleep(WINDOW_S)
    return job.steps_per_s(start, time.monotonic())


def cpu_seconds_to_watch(job: Job, seconds: float) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    diagnose(job, seconds)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def slowdown(name: str, rounds: int) -> None:
    with running(SLOWED[name], torch_launcher()) as job:
        rates = [rate_during(job, watched=window % 2 == 1) for window in range(2 * rounds + 1)]
        losses = [1 - rates[i] / mean(rates[i - 1 : i + 2 : 2]) for i in range(1, len(rates), 2)]
        low, _, high = quantiles(losses, n=4)
        cpu_s = cpu_seconds_to_watch(job, 30)
    print_row(name, f"{median(losses):+.1%}", f"{low:+.1%} to {high:+.1%}", f"{cpu_s:.2f} s")


def gain(name: str, workers: int, limits: dict[str, str]) -> None:
    """Follows the first suggestion, which lifts the limits or adds workers."""
    flags = f"--torch --sample-work 10 --gpu-ms {GPU_MS} --workers"
    with cgroups(limits) as groups, running(f"{flags} {workers}", torch_launcher(), groups) as job:
        before = rate_during(job, watched=False)
        busy = f"{before * GPU_MS / 1e3:.0%}"
        fix = diagnose(job, WINDOW_S, "--gpu-util", busy)["suggestions"][0]
    with running(f"{flags} {fix['loader_workers']}", torch_launcher()) as job:
        after = rate_during(job, watched=False)
    said = "{mid:.2f} ({low:.2f} to {high:.2f})".format(**fix["speedup"])
    print_row(name, fix["change"], said, f"{after / before:.2f}")


def run(_photos: list[Path], rounds: int, _work: Path) -> None:
    print_row("Job", "Slowed by", "Middle half of the rounds", "CPU time of a 30 s watch")
    print_row(*["---"] * 4)
    for name in SLOWED:
        slowdown(name, rounds)
    print()
    print_row("Job", "Fix", "Speedup, as given", "Real")
    print_row(*["---"] * 4)
    gain("One worker", 1, {})
    gain("Two workers under a quota of 0.75 CPUs", 2, quota(0.75))
    print(flush=True)
