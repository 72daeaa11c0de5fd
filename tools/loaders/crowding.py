"""Times the PyTorch loader with more workers than CPUs, and how long a worker takes to start.

It goes by CPU time, which other programs disturb far less than they do the clock. Run it with the
Python of `tools/python-env torch`.
"""

import argparse
import multiprocessing
import os
import time
import warnings
from pathlib import Path
from statistics import median

from common.jsonfile import write_json

from .pipelines import Setup, pytorch

RECORD = Path(__file__).parents[1] / "validation/loader_runs/crowding.json"
WORKERS_PER_VCPU = (1, 2, 4, 8)
BATCH_SIZE = 16
ROUNDS = 5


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
    write_json(RECORD, {"source": source, "vcpus": vcpus, "worker_start_s": start_s, "runs": runs})


if __name__ == "__main__":
    main()
