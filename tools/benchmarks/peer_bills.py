"""Our bill beside that of the machine that SkyPilot picks when it is given our GPU.

Both are our predictions. SkyPilot's machine gets the best storage, workers and settings that our
search finds for it, so only the choice of the machine differs.
"""

import json
import subprocess
from pathlib import Path
from typing import Any

from loaders.bench import ROOT

from . import sky_catalog
from .ratios import print_row

IMAGENET = "--dataset imagenet-1k --model"
LLAMA = "--unit tokens --model examples/llama-"
JOBS = {
    "ResNet-50, 90 epochs in 48 h": f"{IMAGENET} resnet50 --epochs 90 --deadline 48h",
    "ResNet-50, 90 epochs in 8 h": f"{IMAGENET} resnet50 --epochs 90 --deadline 8h",
    "ResNet-18, 90 epochs in 24 h": f"{IMAGENET} resnet18 --epochs 90 --deadline 24h",
    "AlexNet, 90 epochs in 24 h": f"{IMAGENET} alexnet --epochs 90 --deadline 24h",
    "ViT-B, 300 epochs in 4 d": f"{IMAGENET} vit_base_patch16_224 --epochs 300 --deadline 4d",
    "ViT-L, 90 epochs in 3 d": f"{IMAGENET} vit_large_patch16_224 --epochs 90 --deadline 3d",
    "7B LoRA, 200M tokens in 24 h": f"{LLAMA}7b --lora 16 --samples 200M --deadline 24h",
    "7B in full, 1B tokens in 24 h": f"{LLAMA}7b --samples 1B --deadline 24h",
    "70B QLoRA, 100M tokens in 48 h": f"{LLAMA}70b --lora 16 --quantize nf4 --samples 100M "
    "--deadline 48h",
    "7B in full, 20B tokens in 7 d": f"{LLAMA}7b --samples 20B --deadline 7d",
}


def _best(flags: list[str]) -> Any:
    command = [str(ROOT / "build/advisor"), "recommend", *flags, "--region=any", "--format=json"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if not done.stdout:
        raise RuntimeError(done.stderr)
    return json.loads(done.stdout)["recommendation"]


def _cells(row: dict[str, Any]) -> list[str]:
    return [
        f"{row['nodes']} x {row['instance']} ({row['cloud']})",
        f"{row['hours']['mid']:.1f}",
        f"${row['cost_usd']['mid']:,.0f}",
    ]


def _on(pick: dict[str, str], ours: dict[str, Any], flags: list[str]) -> Any:
    """With our count of nodes, whether or not it meets the deadline."""
    has_host = ours["machine_type"] != ours["instance"] and pick["instance"].startswith("n1-")
    instance = pick["instance"] + ("+" + ours["instance"].split("+")[1] if has_host else "")
    place = ["--instance", instance, "--max-nodes", str(ours["nodes"])]
    job = flags[: flags.index("--deadline")]
    return _best([*flags, *place]) or _best([*job, *place, "--minimize", "time"])


def run(_photos: list[Path], _rounds: int, work: Path) -> None:
    python, home = sky_catalog.python(), work / "sky-home"
    sky_catalog.write_catalog(home)
    print_row("Job", "Our machine", "Hours", "Bill", "SkyPilot's, if another", "Hours", "Bill")
    print_row(*["---"] * 7)
    for name, flags in JOBS.items():
        ours = _best(flags.split())
        gpus = f"{sky_catalog.sky_name(ours['gpu'])}:{ours['gpus_per_node']}"
        pick = sky_catalog.choose(python, home, [gpus], ours["nodes"]).plan
        if pick["instance"] == ours["machine_type"]:
            other = ["", "", ""]
        elif theirs := _on(pick, ours, flags.split()):
            other = _cells(theirs)
        else:
            other = [pick["instance"], "does not fit", ""]
        print_row(name, *_cells(ours), *other)
    print(flush=True)
