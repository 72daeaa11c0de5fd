"""Refits profiles/loaders and the native pipeline's costs by running the real frameworks.

Run it on an idle Zen 3 machine, the reference CPU. It takes about three minutes a loader.
Needs Pillow, numpy and scipy; each framework is installed into an environment of its own.
"""

import argparse
import json
import sys
from collections import defaultdict
from datetime import date
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from common.jsonfile import write_json
from loaders import costs
from loaders.bench import ENVIRONMENTS, ROOT, ImageSet, Stopwatch, advisor, photos_in
from loaders.costs import Observation, Sample
from loaders.pipelines import STAGES, Setup

PHOTOS = 96  # the first of the folder; the benchmark takes others, at other sizes
BATCH = 32
OUTPUT_SIZES = {
    ImageSet(64): (32, 224),
    ImageSet(128, quality=None): (64, 160),
    ImageSet(256): (128, 224),
    ImageSet(None): (224, 384),
    ImageSet(576, quality=75): (160, 299),
    ImageSet(1024): (224,),
}
# Whether the workers are processes, each with a queue of its own.
PROCESSES = ("pytorch", "pytorch-v2", "mxnet")
PREFETCH = 2

Runs = dict[str, list[Any]]  # by "what|image set|output size|last stage"


def measure(photos: Path, loaders: list[str], rounds: int, work: Path) -> Runs:
    runs: Runs = defaultdict(list)
    watches = [Stopwatch(loader) for loader in loaders]
    for round_number in range(rounds):
        for image_set, sizes in OUTPUT_SIZES.items():
            folder = image_set.make(photos_in(photos)[:PHOTOS], work)
            print(f"round {round_number + 1} of {rounds}: {folder.name}", file=sys.stderr)
            for size in sizes:
                profile = advisor(
                    "profile", "--data", folder, "--input-size", size, "--time-limit", "4s"
                )
                runs[f"native|{folder.name}|{size}|"].append(profile)
                for watch in watches:
                    for stage in STAGES if size == sizes[0] else STAGES[2:]:
                        setup = Setup(folder, size, 1, BATCH, stage)
                        timing = watch.time(setup, PHOTOS * (2 if stage == STAGES[-1] else 1))
                        runs[f"{watch.loader}|{folder.name}|{size}|{stage}"].append(timing)
    for watch in watches:
        watch.close()
    return runs


def sample_of(key: str, runs: Runs, reference: dict[str, float]) -> Sample:
    _, image_set, size, _ = key.split("|")
    profiles = runs[f"native|{image_set}|{size}|"]
    probes, dataset = [p["cpu_probe"] for p in profiles], profiles[0]["dataset"]
    native_ms = {
        stage: median(
            p["stage_ms"][stage] * (ms / p["reference_ms"][stage] if ms else 1) for p in probes
        )
        for stage, ms in reference.items()
    }
    mib = dataset["bytes"] / dataset["samples"] / 2**20
    return Sample(image_set, mib, dataset["mean_pixels"] / 1e6, int(size) ** 2 / 1e6, native_ms)


def describe_native(runs: Runs, reference: dict[str, float]) -> dict[str, Any]:
    # Only JPEG: these costs stand in for datasets that nobody probed, and those are JPEG.
    samples = [
        sample_of(k, runs, reference) for k in runs if k.startswith("native") and "png" not in k
    ]
    observations = [
        Observation(s, (stage,), ms, ms) for s in samples for stage, ms in s.native_ms.items()
    ]
    totals = [(sample, sum(sample.native_ms.values())) for sample in samples]
    return {
        "reference_ms": reference,
        "stages": costs.fit(observations, costs.NATIVE_TERMS),
        "spread": costs.held_out_spread(
            observations, partial(costs.fit, terms=costs.NATIVE_TERMS), totals
        ),
    }


def describe_loader(name: str, runs: Runs, reference: dict[str, float]) -> dict[str, Any]:
    worker, main_process, memory = [], [], []
    for key in [key for key in runs if key.startswith(f"{name}|")]:
        sample, stage = sample_of(key, runs, reference), key.split("|")[-1]
        wall_ms = median(run["wall_ms"] for run in runs[key])
        whole = stage == STAGES[-1]
        # The whole pipeline is what gets predicted; the shorter ones only divide it into stages.
        worker.append(
            Observation(sample, costs.up_to(stage), wall_ms, wall_ms if whole else 3 * wall_ms + 1)
        )
        if whole:  # with one worker, CPU time beyond the wall clock's was spent beside it
            beside_ms = median(run["cpu_ms"] - run["wall_ms"] for run in runs[key])
            main_process.append(Observation(sample, ("main",), beside_ms, wall_ms))
            memory.append(median(run["worker_gib"] for run in runs[key]))
    totals = [(o.sample, o.ms) for o in worker if o.stages == STAGES]
    return {
        "name": name,
        "stages": costs.fit(worker, costs.LOADER_TERMS),
        "main_process": costs.fit(main_process, {"main": ("fixed_ms", costs.OUTPUT)})[0],
        "worker_gib": round(max(memory), 3),
        "queued_batches_per_worker": PREFETCH if name in PROCESSES else 0,
        "spread": costs.held_out_spread(
            worker, partial(costs.fit, terms=costs.LOADER_TERMS), totals
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of real JPEG photos")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--reuse", action="store_true", help="fit the last run's timings again")
    args = parser.parse_args()
    work = ROOT / "build/loader-fit"
    if not args.reuse:
        runs = measure(args.photos, list(ENVIRONMENTS), args.rounds, work)
        (work / "runs.json").write_text(json.dumps(runs))
    runs = json.loads((work / "runs.json").read_text())

    probes = [p["cpu_probe"] for key in runs if key.startswith("native") for p in runs[key]]
    reference = {
        s: round(median(p["reference_ms"][s] for p in probes), 4) for s in costs.NATIVE_TERMS
    }
    origin = {"as_of": date.today().isoformat()}
    native = {
        "source": "measured by tools/py fit.loader_costs",
        **origin,
        **describe_native(runs, reference),
    }
    write_json(ROOT / "profiles/calibration/native.json", native)
    for name, environment in ENVIRONMENTS.items():
        pins = (ROOT / f"tools/requirements/{environment}.txt").read_text().splitlines()
        source = (
            f"measured by tools/py fit.loader_costs with {next(pin for pin in pins if '==' in pin)}"
        )
        description = {**describe_loader(name, runs, reference), "source": source, **origin}
        write_json(ROOT / f"profiles/loaders/{name}.json", description)


if __name__ == "__main__":
    main()
