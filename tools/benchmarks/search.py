"""The widest search as a whole process: against --exhaustive, and on ten times the catalog."""

import json
import os
import random
import shutil
import subprocess
import time
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from loaders.bench import ROOT, save_profile

from .ratios import print_row

WIDEST = ("--region", "any", "--market", "any", "--allow", "all", "--format", "json")
JOBS = {
    "resnet50, 90 epochs within 48 h": "--model resnet50 --epochs 90 --deadline 48h",
    "resnet18, 90 epochs": "--model resnet18 --epochs 90",
    "vit_large, the shortest time": "--model vit_large_patch16_224 --epochs 90 --minimize time",
    "alexnet, one epoch": "--model alexnet",
    "resnet50, 5 epochs, far data": "--model resnet50 --epochs 5 --data-location gcp/us-central1",
}
PRETRAINING = "--unit tokens --samples 100B --deadline 14d --max-nodes 64"
RECIPE_JOBS = ("--allow parallelism", "--allow all", "--allow all --region any --market any")
EXHAUSTIVE_EVERY = 3  # rounds


class Run(NamedTuple):
    seconds: float
    cores: float
    megabytes: float
    plan: Any


def timed(flags: list[str], data: Path) -> Run:
    command = [str(ROOT / "build/advisor"), "recommend", *flags]
    return timed_command(command, {"ADVISOR_DATA_DIR": str(data)})


def timed_command(command: list[str], env: dict[str, str]) -> Run:
    """It must print JSON."""
    # A child of this process would count this one's memory in its peak.
    measured = ["/usr/bin/time", "--format=\n%U %S %M", *command]
    start = time.perf_counter()
    done = subprocess.run(measured, capture_output=True, env=env, check=True)
    seconds = time.perf_counter() - start
    user_s, system_s, kib = map(float, done.stderr.splitlines()[-1].split())
    return Run(seconds, (user_s + system_s) / seconds, kib * 1024 / 1e6, json.loads(done.stdout))


def _varied(instance: dict[str, Any], copy: int, dice: random.Random) -> dict[str, Any]:
    factor = dice.uniform(0.9, 1.1)
    prices = [
        [cell * factor if column in (1, 3) and cell else cell for column, cell in enumerate(row)]
        for row in instance.get("prices", [])
    ]
    return {**instance, "name": f"{instance['name']}-{copy}", "prices": prices}


def tenfold_data(folder: Path) -> Path:
    """Ten of every machine, helpers and custom shapes included, at prices up to 10% apart."""
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(ROOT / "catalogs", folder / "catalogs")
    (folder / "profiles").symlink_to(ROOT / "profiles")
    dice = random.Random(1)
    for path in sorted((folder / "catalogs/clouds").iterdir()):
        cloud = json.loads(path.read_text())
        instances, rules = list(cloud["instances"]), list(cloud.setdefault("custom_shapes", []))
        for copy in range(1, 10):
            cloud["instances"] += [_varied(instance, copy, dice) for instance in instances]
            cloud["custom_shapes"] += [
                {**r, "suffix": f"{r.get('suffix', '')}-{copy}"} for r in rules
            ]
        path.write_text(json.dumps(cloud))
    return folder


def own_machines(count: int, work: Path) -> list[str]:
    """The flags of a search over that many machines of the user's own."""
    dice = random.Random(1)
    rows = [
        f"lab,box{i},{dice.choice(['a10g', 'l4', 'l40s', 'h200'])},{dice.choice([1, 2, 4, 8])},"
        f"{dice.choice([16, 32, 64])},256,{dice.uniform(1, 30):.2f}"
        for i in range(count)
    ]
    path = work / f"machines-{count}.csv"
    path.write_text("\n".join(["cloud,instance,gpu,gpus,vcpus,ram_gib,on_demand_usd_h", *rows]))
    job = "--model resnet50 --dataset imagenet-1k --epochs 90 --cloud lab --format json"
    return [*job.split(), "--catalog", str(path)]


def run_own_machines(_photos: list[Path], rounds: int, work: Path) -> None:
    few, many = own_machines(1000, work), own_machines(10_000, work)
    pairs = [(timed(few, ROOT).seconds, timed(many, ROOT).seconds) for _ in range(rounds)]
    print(
        f"10,000 own machines: {median(b for _, b in pairs):.2f} s, "
        f"{median(b / a for a, b in pairs):.1f} times as long as 1,000\n"
    )


def run_recipes(_photos: list[Path], rounds: int, _work: Path) -> None:
    model = ["--model", str(ROOT / "examples/llama-70b"), "--format", "json"]
    jobs = [[*model, *f"{PRETRAINING} {more}".split()] for more in RECIPE_JOBS]
    runs = [[timed(flags, ROOT) for flags in jobs] for _ in range(rounds)]
    print_row("With", "Seconds", "Cores busy", "Peak MB", "`--exhaustive`")
    print_row(*["---"] * 5)
    for more, flags, own in zip(RECIPE_JOBS, jobs, zip(*runs, strict=True), strict=True):
        full, seconds = timed([*flags, "--exhaustive"], ROOT), median(r.seconds for r in own)
        assert {**full.plan, "search": None} == {**own[0].plan, "search": None}, more
        print_row(
            f"`{more}`",
            f"{seconds:.2f}",
            f"{median(r.cores for r in own):.1f}",
            f"{max(r.megabytes for r in own):.0f}",
            f"{full.seconds / seconds:.1f} times as long",
        )
    print(flush=True)


def run(photos: list[Path], rounds: int, work: Path) -> None:
    profile, tenfold = work / "search.json", tenfold_data(work / "tenfold")
    save_profile(profile, "--data", os.path.commonpath(photos), "--samples", 1_281_167)
    print_row("Job", "Seconds", "Cores busy", "Peak MB", "`--exhaustive`", "Ten times the catalog")
    print_row(*["---"] * 6)
    for name, job in JOBS.items():
        flags = ["--profile", str(profile), *job.split(), *WIDEST]
        pruned, larger, slowdowns = [], [], []
        for number in range(rounds):
            pruned.append(timed(flags, ROOT))
            larger.append(timed(flags, tenfold))
            if number % EXHAUSTIVE_EVERY == 0:
                full = timed([*flags, "--exhaustive"], ROOT)
                assert {**full.plan, "search": None} == {**pruned[-1].plan, "search": None}, name
                slowdowns.append(full.seconds / pruned[-1].seconds)
        growth = median(b.seconds / a.seconds for a, b in zip(pruned, larger, strict=True))
        print_row(
            name,
            f"{median(r.seconds for r in pruned):.2f}",
            f"{median(r.cores for r in pruned):.1f}",
            f"{max(r.megabytes for r in pruned):.0f}",
            f"{median(slowdowns):.1f} times as long",
            f"{growth:.1f} times as long, {max(r.megabytes for r in larger):.0f} MB",
        )
    print(flush=True)
