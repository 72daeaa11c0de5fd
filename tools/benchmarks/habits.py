"""Our predicted bill beside the predicted bills of two common ways to choose a machine."""

import json
from pathlib import Path
from statistics import median
from typing import Any

from loaders.bench import ROOT, advisor

from .ratios import print_row

IMAGENET = "--dataset imagenet-1k --epochs"
WORKLOADS = {
    "AlexNet, ImageNet": f"--model alexnet {IMAGENET} 90",
    "ResNet-18, ImageNet": f"--model resnet18 {IMAGENET} 90",
    "ResNet-50, ImageNet": f"--model resnet50 {IMAGENET} 90",
    "MobileNetV3, ImageNet": f"--model mobilenetv3_large_100 {IMAGENET} 150",
    "ViT-B/16, ImageNet": f"--model vit_base_patch16_224 {IMAGENET} 300",
    "ResNet-18, CIFAR-10": "--model resnet18 --dataset cifar10 --input-size 32 --epochs 200",
    "SSD300, COCO": "--model ssd300_resnet50 --dataset coco2017 --epochs 65",
    "BERT-base, 20M sequences": "--model bert_base --samples 20M",
    "GPT-2, 10M sequences": "--model gpt2 --samples 10M",
    "Llama 7B LoRA, 1M sequences": "--model llama_7b --lora 16 --precision bf16 --samples 1M",
}


def machines() -> list[dict[str, Any]]:
    """The sellers' own whole NVIDIA GPUs, on demand in the default regions, by hourly price."""
    listed = json.loads((ROOT / "catalogs/gpus.json").read_text())["gpus"]
    gpus = {gpu["id"] for gpu in listed if not gpu["architecture"].startswith("cdna")}
    found = []
    for path in sorted((ROOT / "catalogs/clouds").iterdir()):
        cloud = json.loads(path.read_text())
        for instance in cloud["instances"]:
            usd_h = {row[0]: row[1] for row in instance.get("prices", [])}.get(
                cloud["default_region"]
            )
            if (
                usd_h
                and instance.get("gpu") in gpus
                and instance["gpus"] >= 1
                and not any(map(instance.get, ("unavailable", "sold_out_on", "marketplace")))
            ):
                found.append({**instance, "usd_h": usd_h})
    return sorted(found, key=lambda machine: machine["usd_h"])


def predict(job: list[str], machine: dict[str, Any]) -> Any:
    return advisor("predict", *job, "--instance", machine["name"], "--format", "json", codes=(0, 3))


def lowest_hourly(job: list[str], on_sale: list[dict[str, Any]]) -> Any:
    return next(c for machine in on_sale if (c := predict(job, machine))["fits"])


def smallest_host_of_the_fastest(job: list[str], on_sale: list[dict[str, Any]]) -> Any:
    smallest: dict[str, Any] = {}
    for machine in sorted(on_sale, key=lambda m: (m["gpus"], m["vcpus"])):
        if machine["gpu"] not in smallest and (candidate := predict(job, machine))["fits"]:
            smallest[machine["gpu"]] = candidate

    def one_gpu_per_s(candidate: Any) -> float:
        rates = {stage["name"]: stage["samples_per_s"] for stage in candidate["stages"]}
        return float(rates["gpu"] / candidate["gpus_per_node"])

    return max(smallest.values(), key=one_gpu_per_s)


def outcome(candidate: Any) -> str:
    usd, hours = candidate["cost_usd"]["mid"], candidate["hours"]["mid"]
    return f"${usd:,.{2 if usd < 10 else 0}f}, {hours:,.{1 if hours < 10 else 0}f} h"


def run(_photos: list[Path], _rounds: int, _work: Path) -> None:
    on_sale = machines()
    headings = ("Lowest hourly price that fits", "Smallest host of the fastest GPU")
    print_row("Workload", "`recommend`", "With `--allow all`", *headings)
    print_row(*["---"] * 5)
    ratios = []
    for name, flags in WORKLOADS.items():
        job = flags.split()
        plans = [
            advisor("recommend", *job, *more, "--format", "json")
            for more in ([], ["--allow", "all"])
        ]
        chosen = [plan["recommendation"] for plan in plans]
        chosen += [lowest_hourly(job, on_sale), smallest_host_of_the_fastest(job, on_sale)]
        bills = [candidate["cost_usd"]["mid"] for candidate in chosen]
        ratios.append([bill / bills[0] for bill in bills])
        print_row(name, *map(outcome, chosen))
    print_row("Median ratio", *(f"{median(column):.2f}" for column in zip(*ratios, strict=True)))
    print(flush=True)
