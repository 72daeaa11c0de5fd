"""Each real loader against both routes: advisor running it, and the native probe."""

import sys
import time
from functools import partial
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


def _compare(photos: list[Path], rounds: int, work: Path, own: bool) -> None:
    folders = {side: ImageSet(side).make(photos[PHOTOS], work) for side in SHORT_SIDES}
    watches: dict[str, Stopwatch] = {}
    limits_s = {}
    for loader in ENVIRONMENTS:
        for _ in range(1 + own):  # the first start reads the framework from disk
            start = time.perf_counter()
            watch = Stopwatch(loader)
            watch.time(Setup(folders[SHORT_SIDES[0]], OUTPUT_SIZE, 1, BATCH), BATCH)
            limits_s[loader] = 2.2 * (time.perf_counter() - start + WINDOW_S)
            if watches.setdefault(loader, watch) is not watch:
                watch.close()

    pairs, profile = Pairs(), work / "profile.json"
    for round_number in range(rounds):
        for side, folder in folders.items():
            print(f"round {round_number + 1} of {rounds}: {side}", file=sys.stderr, flush=True)
            for loader, watch in watches.items():
                keys = [(loader, str(side), str(workers)) for workers in WORKERS]
                # The machine's speed drifts, so the real runs lie on either side of the probe.
                real = [_real_rate(watch, folder, WORKERS[0], pairs.real.get(keys[0]))]
                if own:
                    _own_profile(loader, folder, limits_s[loader], profile)
                else:
                    save_profile(profile, "--data", folder, "--time-limit", "1.2s")
                real.append(_real_rate(watch, folder, WORKERS[1], pairs.real.get(keys[1])))
                flags = () if own else ("--loader", loader, "--storage", "ram")
                for key, workers, rate in zip(keys, WORKERS, real, strict=True):
                    pairs.add(key, local_rate(profile, workers, *flags), rate)
    for watch in watches.values():
        watch.close()

    pairs.print("Loader", "Short side", "Workers")
    print_row("Loader", "Median error", "Worst", "Noise")
    print_row(*["---"] * 4)
    for loader in (*ENVIRONMENTS, "all"):
        cases = [case for case in pairs.real if loader in (case[0], "all")]
        errors = [abs(pairs.error(case)) for case in cases]
        usual_noise = median(noise(pairs.real[case]) for case in cases)
        print_row(loader, *(f"{share:.1%}" for share in (median(errors), max(errors), usual_noise)))


run_own = partial(_compare, own=True)
run_native = partial(_compare, own=False)
