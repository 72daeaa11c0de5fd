"""Choosing a machine as a whole process: advisor against SkyPilot's optimizer, on one catalog."""

from pathlib import Path
from statistics import median

from loaders.bench import ROOT

from . import sky_catalog
from .ratios import print_row
from .search import WIDEST, Run, timed

JOB = "--model resnet50 --dataset imagenet-1k --epochs 90 --deadline 48h --format json"
SEARCHES = {
    "default regions": [],
    "`--region any`": ["--region", "any"],
    "`--region any --market any --allow all`": list(WIDEST),
}
ONE_GPU = ["A100:8"]


def run(_: list[Path], rounds: int, work: Path) -> None:
    python, home = sky_catalog.python(), work / "sky-home"
    every_gpu = sky_catalog.write_catalog(home)
    questions = {
        f"SkyPilot, given {ONE_GPU[0]}": ONE_GPU,
        f"SkyPilot, given any of {len(every_gpu)} GPUs": every_gpu,
    }
    runs: dict[str, list[Run]] = {}
    for _round in range(rounds + 1):  # the first warms the caches
        for name, gpus in questions.items():
            runs.setdefault(name, []).append(sky_catalog.choose(python, home, gpus))
        for name, flags in SEARCHES.items():
            runs.setdefault(f"advisor, {name}", []).append(timed([*JOB.split(), *flags], ROOT))
    fastest = next(iter(runs.values()))[1:]
    print_row("Choosing a machine", "Seconds", "Peak MB", "Times as fast", "Share of the memory")
    print_row(*["---"] * 5)
    for name, (_warm_up, *timings) in runs.items():
        pairs = list(zip(fastest, timings, strict=True))
        print_row(
            name,
            f"{median(r.seconds for r in timings):.2f}",
            f"{median(r.megabytes for r in timings):.0f}",
            f"{median(sky.seconds / r.seconds for sky, r in pairs):.1f}",
            f"{median(r.megabytes / sky.megabytes for sky, r in pairs):.0%}",
        )
    print(flush=True)
