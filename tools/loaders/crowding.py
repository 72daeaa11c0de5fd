"""Times the PyTorch loader with more workers than CPUs, a worker's start, and pinning a batch.

It goes by CPU time, which other programs disturb far less than they do the clock. Run it with the
Python of `tools/python-env torch`.
"""

import argparse
import json
import multiprocessing
import os
import time
import warnings
from pathlib import Path
from statistics import median

from common.jsonfile import write_json

from .bench import ROOT
from .pipelines import Setup, pytorch
from .witness import Witness, share_its_cpu

RECORD = Path(__file__).parents[1] / "validation/loader_runs/crowding.json"
WORKERS_PER_VCPU = (1, 2, 4, 8)
BATCH_SIZE = 16
PINNED_BATCH_SIZE = 64
ROUNDS = 11


def tree_cpu_seconds() -> float:
    pids = [os.getpid(), *(child.pid for child in multiprocessing.active_children())]
    threads = [stat for pid in pids for stat in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    return sum(int(stat.read_text().split()[0]) for stat in threads) / 1e9


def time_once(photos: Path, workers: int, timed_batches: int) -> tuple[float, float]:
    """CPU seconds to start one worker, and for a sample."""
    loader = pytorch(Setup(photos, 224, workers, BATCH_SIZE))
    before = time.thread_time()
    batches = iter(loader)
    start_s = (time.thread_time() - before) / workers
    for _ in range(2 * workers):
        next(batches)
    before = tree_cpu_seconds()
    for _ in range(timed_batches):
        next(batches)
    return start_s, (tree_cpu_seconds() - before) / (timed_batches * BATCH_SIZE)


def pin_ms_per_mib(photos: Path) -> float:
    """The further cost of copying a batch out of shared memory, on the reference CPU.

    That is what `pin_memory` does, into buffers that it uses again. Each page read is new to it.
    """
    import torch

    torch.set_num_threads(1)
    native = json.loads((ROOT / "profiles/calibration/native.json").read_text())
    batches = iter(pytorch(Setup(photos, 224, 1, PINNED_BATCH_SIZE)))
    buffers = [next(batches)[0].clone() for _ in range(4)]  # more than a cache holds
    share_its_cpu()
    witness = Witness()
    seconds: dict[bool, list[float]] = {True: [], False: []}
    for turn in range(24 * ROUNDS):
        images, _ = next(batches)
        before = time.thread_time()
        if copies := turn % 2 == 0:
            buffers[turn // 2 % len(buffers)].copy_(images)
        del images
        seconds[copies].append(time.thread_time() - before)
    speed = native["reference_ms"]["decode"] / witness.finish()
    further_ms = 1e3 * (median(seconds[True]) - median(seconds[False]))
    return round(float(speed * further_ms / (buffers[0].nbytes / 2**20)), 4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="in class folders")
    photos = parser.parse_args().photos
    warnings.filterwarnings("ignore", "This DataLoader will create")
    vcpus = len(os.sched_getaffinity(0))
    counts = [each * vcpus for each in WORKERS_PER_VCPU]
    rounds = [{n: time_once(photos, n, 2 * counts[-1]) for n in counts} for _ in range(ROUNDS)]
    runs = [
        {"workers": n, "cpu_ms": round(1e3 * median(timed[n][1] for timed in rounds), 3)}
        for n in counts
    ]
    start_s = round(median(timed[n][0] for timed in rounds for n in counts), 4)
    source = "measured by tools/py loaders.crowding"
    costs = {"worker_start_s": start_s, "pin_ms_per_mib": pin_ms_per_mib(photos)}
    write_json(RECORD, {"source": source, "vcpus": vcpus, "costs": costs, "runs": runs})


if __name__ == "__main__":
    main()
