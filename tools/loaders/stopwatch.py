"""Times loaders inside their framework's interpreter, with none of advisor's own code.

Reads one JSON request a line and answers each with one, so that the framework is imported once.
"""

import gc
import json
import multiprocessing
import os
import sys
import time
from pathlib import Path
from typing import Any

from .pipelines import PIPELINES, Setup
from .task_pipelines import TASK_PIPELINES
from .training import training_steps
from .witness import Witness, cpu_seconds_of, share_its_cpu


def _cpu_seconds() -> float:
    workers = (cpu_seconds_of(p.pid or 0) for p in multiprocessing.active_children())
    return time.process_time() + sum(workers)


def _private_gib(pid: int | None) -> float:
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("Private_Dirty")) / 2**20


def time_loader(name: str, setup: Setup, samples: int, witnessed: bool) -> dict[str, Any]:
    """Only one worker, in a process of its own, can be witnessed."""
    pipeline = PIPELINES.get(name) or TASK_PIPELINES[name]
    batches = training_steps(setup) if setup.model_width else iter(pipeline(setup))
    if witnessed:
        (worker,) = multiprocessing.active_children()
        share_its_cpu(worker.pid or 0)
    cycle = max(setup.workers, 1)
    # Behind a slow step the queues must fill before the workers settle to its pace.
    for _ in range((3 if setup.model_width else 2) * cycle):
        next(batches)
    witness = Witness() if witnessed else None
    for _ in range(3 * witnessed):  # the worker filled its queue while the witness started
        next(batches)
    # Workers finish in bursts, so count whole cycles of them.
    count = max(samples // setup.batch_size // cycle, 1) * cycle
    wall, cpu, own = time.perf_counter(), _cpu_seconds(), time.process_time()
    taken_s = witness.cpu_seconds() if witness else 0
    for _ in range(count):
        next(batches)
    wall, cpu = time.perf_counter() - wall, _cpu_seconds() - cpu
    own = time.process_time() - own
    speed = {}
    if witness:
        wall -= witness.cpu_seconds() - taken_s
        speed["reference_ms"] = witness.finish()
    workers = [_private_gib(child.pid) for child in multiprocessing.active_children()]
    per_sample = 1e3 / (count * setup.batch_size)
    return {
        "wall_ms": wall * per_sample,
        "cpu_ms": cpu * per_sample,
        "main_ms": own * per_sample,
        "worker_gib": max(workers, default=0),
        **speed,
    }


def main() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # frameworks print
    for line in sys.stdin:
        request = json.loads(line)
        setup = Setup(**{**request["setup"], "folder": Path(request["setup"]["folder"])})
        result = time_loader(request["loader"], setup, request["samples"], request["witnessed"])
        gc.collect()
        for child in multiprocessing.active_children():
            child.join(5)
        print(json.dumps(result), file=answers, flush=True)


if __name__ == "__main__":
    main()
