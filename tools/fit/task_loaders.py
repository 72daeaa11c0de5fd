"""Refits the loaders of speech, video, detection, tables and bytes in profiles/loaders.

It runs the real ones, and takes about ten minutes. Any CPU will do, since a witness beside each run
scales its CPU time to the reference CPU.
Needs Pillow, numpy and scipy.
"""

import argparse
import json
import sys
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from statistics import median
from typing import Any

from common.jsonfile import write_json
from loaders import costs
from loaders.bench import ROOT, ImageSet, Stopwatch, advisor, photos_in
from loaders.costs import MIXED, NATIVE, OUTPUT, SOURCE, Observation, Sample, Terms
from loaders.pipelines import STAGES, Setup
from loaders.task_sets import Boxes, Recordings, Table, TaskSet, Videos

PHOTOS = 96  # the first of the folder; the benchmark takes others, and other sets
SECOND, VALUES = "ms_per_second", "ms_per_million_values"
RESAMPLED = "ms_per_million_resampled"
REFERENCE_MS = json.loads((ROOT / "profiles/calibration/native.json").read_text())["reference_ms"]


@dataclass(frozen=True)
class Task:
    sets: list[tuple[TaskSet, int]]  # each with its output size
    batch_size: int
    samples: int  # to time, in whole passes over a set
    terms: Terms
    traits: dict[str, Any]
    stages: tuple[str, ...] = ("handoff",)  # after which the real one can be stopped
    main_terms: tuple[str, ...] = ("fixed_ms", OUTPUT)
    as_probed: tuple[str, ...] = ()  # stages that make the probe's own calls to FFmpeg
    starts_as: str = ""  # a loader with the same code up to the first of `stages`


RECORDINGS = [
    Recordings("wav", 16_000, 1, 3),
    Recordings("wav", 44_100, 2, 8),
    Recordings("flac", 16_000, 1, 12),
    Recordings("flac", 48_000, 1, 5),
    Recordings("mp3", 44_100, 2, 14),
    Recordings("mp3", 32_000, 1, 4),
    Recordings("ogg", 22_050, 1, 9),
    Recordings("opus", 48_000, 1, 6),
]
VIDEOS = [
    (Videos("h264", 240, 250), 224),
    (Videos("h264", 360, 30), 112),
    (Videos("h264", 720, 60), 224),
    (Videos("hevc", 480, 90), 160),
    (Videos("hevc", 288, 30), 288),
    (Videos("vp9", 432, 120), 224),
]
IMAGES = [
    (ImageSet(64), 32),
    (ImageSet(128, quality=None), 160),
    (ImageSet(256), 224),
    (ImageSet(None), 128),
    (ImageSet(None), 384),
    (ImageSet(576, quality=75), 299),
    (ImageSet(1024), 224),
]
BOXES: list[tuple[TaskSet, int]] = [
    (Boxes(ImageSet(256)), 320),
    (Boxes(ImageSet(None)), 416),
    (Boxes(ImageSet(None)), 640),
    (Boxes(ImageSet(576, quality=75)), 800),
    (Boxes(ImageSet(1024)), 320),
    (Boxes(ImageSet(1024)), 640),
]
IMAGE_TERMS: Terms = {
    "read": ("fixed_ms",),
    "decode": (NATIVE,),
    "normalize": (OUTPUT,),
}
TASKS = {
    "speech": Task(
        [(each, 224) for each in RECORDINGS],
        16,
        128,
        {
            "decode": ("fixed_ms", VALUES, NATIVE),
            "resize": (VALUES, RESAMPLED),
            "normalize": ("fixed_ms", SECOND),
            "handoff": (SECOND,),
        },
        {"takes": "audio", "uses_sndfile": True, "usual_for": ["audio"]},
        ("decode", "resize", "handoff"),
        ("fixed_ms",),
    ),
    "datasets-speech": Task(
        [(Table(each), 224) for each in RECORDINGS],
        16,
        64,
        {"read": (), "decode": (), "resize": (), "normalize": ("fixed_ms", SECOND)},
        {"takes": "audio", "usual_for": ["parquet", "arrow"]},
        main_terms=("fixed_ms",),
        as_probed=("read", "decode", "resize"),
    ),
    "video": Task(
        list(VIDEOS),
        2,
        20,
        {
            "read": (),
            "decode": (SOURCE,),
            "resize": (SOURCE, MIXED),
            "normalize": (OUTPUT,),
            "handoff": (OUTPUT,),
        },
        {"takes": "video", "usual_for": ["video"]},
        ("decode", "resize", "handoff"),
        as_probed=("read", "decode"),
    ),
    "datasets": Task(
        [(Table(images), size) for images, size in IMAGES],
        32,
        2 * PHOTOS,
        {**IMAGE_TERMS, "resize": (SOURCE,)},
        {"usual_for": ["parquet", "arrow"]},
    ),
    "pytorch-uint8": Task(
        list(IMAGES),
        32,
        PHOTOS,
        {stage: costs.LOADER_TERMS[stage] for stage in ("normalize", "handoff")},
        {"bytes_per_value": 1},
        ("resize", "normalize", "handoff"),
        starts_as="pytorch",
    ),
    "yolo": Task(BOXES, 8, PHOTOS, IMAGE_TERMS, {"usual_for": ["yolo"], "bytes_per_value": 1}),
    "detection": Task(BOXES, 8, PHOTOS, IMAGE_TERMS, {"usual_for": ["coco"]}),
}


def speed_in(profile: dict[str, Any]) -> float:
    probe = profile["media_probe"] or profile["cpu_probe"]
    return float(REFERENCE_MS["decode"] / probe["reference_ms"]["decode"])


def sample_in(profile: dict[str, Any], name: str, size: int, task: Task) -> Sample:
    """As src/perf/input/stage_costs.cpp sees it."""
    speed, dataset = speed_in(profile), profile["dataset"]
    if not profile["media_probe"]:
        native = {"decode": speed * profile["cpu_probe"]["stage_ms"]["decode"]}
        return Sample(name, 0, dataset["mean_pixels"] / 1e6, size**2 / 1e6, native)
    work = profile["media_probe"]["work"]
    decode = "sndfile_ms" if task.traits.get("uses_sndfile") else "decode_ms"
    keys = {"read": "open_ms", "decode": decode, "resize": "convert_ms"}
    return Sample(
        name,
        0,
        work["pixels_kept"] / 1e6,
        work["frames_kept"] * size**2 / 1e6,
        {stage: speed * work[key] for stage, key in keys.items()},
        {
            SECOND: work["seconds"],
            VALUES: work["source_values"] / 1e6,
            RESAMPLED: work["resampled_values"] / 1e6,
        },
    )


def measure(name: str, photos: list[Path], rounds: int, work: Path) -> list[dict[str, Any]]:
    task, watch = TASKS[name], Stopwatch(name)
    runs = []
    for _ in range(rounds):
        for each, size in task.sets:
            folder = each.make(photos[:PHOTOS], work)
            print(name, folder.name, size, file=sys.stderr, flush=True)
            limit = "5s" if name == "video" else "2s"
            flags = ("--input-size", size, "--time-limit", limit, "--no-gpu-probe")
            profile = advisor("profile", "--data", folder, *flags)
            timings = {}
            for stage in task.stages:
                setup = Setup(folder, size, 1, task.batch_size, stage)
                timings[stage] = watch.time(setup, task.samples, witnessed=True)
            runs.append({"set": folder.name, "size": size, "profile": profile, "timings": timings})
    watch.close()
    return runs


def with_shared_start(task: Task, worker: list[Observation]) -> dict[str, Any]:
    """The same code must cost the same in both, so only what follows it is fitted."""
    other = json.loads((ROOT / f"profiles/loaders/{task.starts_as}.json").read_text())
    shared, each = costs.up_to(task.stages[0]), len(task.stages)
    further = [
        replace(later, ms=later.ms - worker[first].ms)
        for first in range(0, len(worker), each)
        for later in worker[first + 1 : first + each]
    ]
    start = [stage for stage in other["stages"] if stage["name"] in shared]
    return {"stages": start + costs.fit(further, task.terms), "spread": other["spread"]}


def describe(name: str, runs: list[dict[str, Any]]) -> dict[str, Any]:
    task = TASKS[name]
    worker, main_process = [], []
    for run in runs:
        sample = sample_in(run["profile"], run["set"], run["size"], task)
        for stage, timing in run["timings"].items():
            speed = REFERENCE_MS["decode"] / timing["reference_ms"]
            ms = speed * (timing["cpu_ms"] - timing["main_ms"])
            whole = stage == STAGES[-1]
            stages = costs.up_to(stage)
            known = {part: sample.native_ms[part] for part in task.as_probed if part in stages}
            tolerance_ms = ms if whole else 3 * ms + 1
            worker.append(Observation(sample, stages, ms - sum(known.values()), tolerance_ms))
            if whole:
                main_process.append(Observation(sample, ("main",), speed * timing["main_ms"], ms))

    def fitted(observations: list[Observation]) -> list[dict[str, Any]]:
        return [
            stage | {NATIVE: 1, "native_stage": stage["name"]}
            if stage["name"] in task.as_probed
            else stage
            for stage in costs.fit(observations, task.terms)
        ]

    totals = [(each.sample, each.tolerance_ms) for each in worker if each.stages == STAGES]
    return {
        "name": name,
        **task.traits,
        "stages": fitted(worker),
        "main_process": costs.fit(main_process, {"main": task.main_terms})[0],
        "worker_gib": round(median(run["timings"]["handoff"]["worker_gib"] for run in runs), 3),
        "queued_batches_per_worker": 2,
        "spread": costs.held_out_spread(worker, fitted, totals),
        "source": "measured by tools/py fit.task_loaders with tools/requirements/torch.txt",
        "as_of": date.today().isoformat(),
        **(with_shared_start(task, worker) if task.starts_as else {}),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of real JPEG photos")
    parser.add_argument("--only", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--reuse", action="store_true", help="fit the last run's timings again")
    args = parser.parse_args()
    work = ROOT / "build/loader-fit"
    work.mkdir(exist_ok=True)
    for name in args.only:
        saved = work / f"{name}.json"
        if not args.reuse:
            saved.write_text(json.dumps(measure(name, photos_in(args.photos), args.rounds, work)))
        description = describe(name, json.loads(saved.read_text()))
        write_json(ROOT / f"profiles/loaders/{name}.json", description)


if __name__ == "__main__":
    main()
