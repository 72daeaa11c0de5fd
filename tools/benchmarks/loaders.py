"""Each real loader against both routes: advisor running it, and the native probe."""

import sys
import time
from pathlib import Path
from statistics import median

from loaders.bench import (
    ENVIRONMENTS,
    ROOT,
    ImageSet,
    Stopwatch,
    local_rate,
    python_for,
    save_profile,
)
from loaders.pipelines import Setup

from .ratios import Pairs, noise, print_row

SHORT_SIDES = (192, 384, 768)  # none of them, and none of these photos, was used in the fit
PHOTOS = slice(150, 246)
OUTPUT_SIZE = 224
BATCH = 32
WORKERS = (1, 2)
REAL_RUN_S = 1.5
WINDOW_S = 2.0  # of a probe, where the default limit gives five seconds


def _own_profile(loader: str, folder: Path, limit_s: float, path: Path) -> None:
    flags = [
        "--loader",
        f"{ROOT}/tools/loaders/pipelines.py:from_environment",
        "--python",
        python_for(loader),
    ]
    env = {"IMAGES": str(folder), "OUTPUT_SIZE": str(OUTPUT_SIZE), "PIPELINE": loader}
    save_profile(path, *flags, "--batch-size", BATCH, "--time-limit", f"{limit_s:.1f}s", env=env)


def _real_rate(watch: Stopwatch, folder: Path, workers: int, earlier: list[float] | None) -> float:
    samples = max(int(REAL_RUN_S * median(earlier or [128])), 96 * workers)
    return 1e3 / watch.time(Setup(folder, OUTPUT_SIZE, workers, BATCH), samples)["wall_ms"]


def run(photos: list[Path], rounds: int, work: Path) -> None:
    folders = {side: ImageSet(side).make(photos[PHOTOS], work) for side in SHORT_SIDES}
    watches: dict[str, Stopwatch] = {}
    limits_s = {}
    for loader in ENVIRONMENTS:
        for _ in range(2):  # the first start reads the framework from disk
            start = time.perf_counter()
            watch = Stopwatch(loader)
            watch.time(Setup(folders[SHORT_SIDES[0]], OUTPUT_SIZE, 1, BATCH), BATCH)
            limits_s[loader] = 2.2 * (time.perf_counter() - start + WINDOW_S)
            if watches.setdefault(loader, watch) is not watch:
                watch.close()

    own, native = Pairs(), Pairs()
    for round_number in range(rounds):
        for side, folder in folders.items():
            print(f"round {round_number + 1} of {rounds}: {side}", file=sys.stderr, flush=True)
            for loader, watch in watches.items():
                keys = [(loader, str(side), str(workers)) for workers in WORKERS]
                # The machine's speed drifts, so each real run borders on the probe of its count.
                real = [_real_rate(watch, folder, WORKERS[0], own.real.get(keys[0]))]
                _own_profile(loader, folder, limits_s[loader], work / "own.json")
                real.append(_real_rate(watch, folder, WORKERS[1], own.real.get(keys[1])))
                save_profile(work / "native.json", "--data", folder, "--time-limit", "1.2s")
                for key, workers, rate in zip(keys, WORKERS, real, strict=True):
                    own.add(key, local_rate(work / "own.json", workers), rate)
                    cached = ("--loader", loader, "--storage", "ram")
                    native.add(key, local_rate(work / "native.json", workers, *cached), rate)
    for watch in watches.values():
        watch.close()

    for title, pairs in (("Your own loader", own), ("Native probe", native)):
        print(title, end="\n\n")
        pairs.print("Loader", "Short side", "Workers")
    print_row("Loader", "Own loader: median, worst", "Native probe: median, worst", "Noise")
    print_row(*["---"] * 4)
    for loader in (*ENVIRONMENTS, "all"):
        cases = [case for case in own.real if loader in (case[0], "all")]
        errors = [[abs(pairs.error(case)) for case in cases] for pairs in (own, native)]
        cells = [f"{median(route):.1%}, {max(route):.1%}" for route in errors]
        print_row(loader, *cells, f"{median(noise(own.real[case]) for case in cases):.1%}")
