"""Checks the profiler against real programs, times the search, and prints Markdown tables.

Use an idle machine. Needs Pillow; each framework is installed into an environment of its own.
`own-loader` takes 30 minutes and `native` 15, `scan` writes 6 GB under build/ and `text` 10,
and `throttled` and `diagnose` need root.
"""

import argparse
import subprocess
from collections.abc import Callable
from pathlib import Path

from benchmarks import (
    decode,
    diagnose,
    habits,
    loaders,
    peer_bills,
    peers,
    profiler,
    rehearsal,
    scan,
    search,
    task_loaders,
    text,
    training,
)
from loaders.bench import ROOT, photos_in

BENCHMARKS: dict[str, Callable[[list[Path], int, Path], None]] = {
    "own-loader": loaders.run_own,
    "native": loaders.run_native,
    "training": training.run,
    "throttled": training.run_throttled,
    "decode": decode.run,
    "task-loaders": task_loaders.run,
    "media-decode": task_loaders.run_decoding,
    "scan": scan.run,
    "text": text.run,
    "profiler": profiler.run,
    "rehearsal": rehearsal.run,
    "search": search.run,
    "recipes": search.run_recipes,
    "own-machines": search.run_own_machines,
    "diagnose": diagnose.run,
    "habits": habits.run,
    "peers": peers.run,
    "peer-bills": peer_bills.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "photos", type=Path, nargs="?", help="a folder of at least 300 real JPEG photos"
    )
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    without_photos = ["diagnose", "peers", "peer-bills", "recipes", "text"]
    if not args.photos and set(args.only) - set(without_photos):
        parser.error(f"all but `--only {' '.join(without_photos)}` need a folder of photos")
    subprocess.run([ROOT / "tools/build", "all", "-DADVISOR_TESTS=ON"], check=True)
    work = ROOT / "build/benchmark"
    work.mkdir(exist_ok=True)
    for name in args.only:
        BENCHMARKS[name](photos_in(args.photos) if args.photos else [], args.rounds, work)


if __name__ == "__main__":
    main()
