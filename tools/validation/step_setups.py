"""How each source of published step times and peaks ran its model. It is model-labelled."""

import re

from common.tables import Record, Row

# Variants of one design must be held out together, whatever they are called. The first match wins.
FAMILIES = {
    "bert": "bert",
    "gpt": "mpt|gpt2",
    "t5": "t5_",
    "convnext": "convnext|focalnet",
    "resnet": "res|senet",
    "mobile": "efficientnet|mobilenet|mixnet|tinynet|fbnet|rexnet|lcnet|nas",
    "vit": "vit|eit|cait|xcit|swin",
    "plain": "vgg|alexnet",
}
LITGPT_RANK = 8  # its recipes adapt fewer layers at a higher rank


def code_base(row: Row) -> str:
    """Lambda's benchmarks are NVIDIA's examples."""
    return "nvidia-dle" if row["source"].startswith("lambda") else row["source"]


def software(version: str) -> str:
    if version.startswith("tensorflow"):
        return "tensorflow-1"
    # NVIDIA's containers moved to PyTorch 2 in 2023.
    container = version.startswith("pytorch NGC") and version < "pytorch NGC 23"
    return "pytorch-1" if container or version.startswith("pytorch 1.") else "pytorch-2"


def layout(row: Row) -> str:
    """NVIDIA's SSD is channels-last by default, as its whole jobs are described."""
    by_default = (row["source"], row["model"]) == ("nvidia-dle", "ssd300_resnet50")
    return "nhwc" if by_default or row.get("layout") == "nhwc" else "nchw"


def optimizer(row: Row) -> str:
    if code_base(row) == "nvidia-dle" and row["model"].startswith("bert"):
        return "adamw-fused"  # apex's
    return "sgd" if row.get("task") == "image-classification" or "SGD" in row["notes"] else ""


def training(row: Row) -> Record:
    notes, batch, gpus = row["notes"], int(row["batch_per_gpu"]), int(row["gpus"])
    accumulation = re.search(r"grad_accum=(\d+)", notes)
    nvidias = code_base(row) == "nvidia-dle"
    families = (name for name, parts in FAMILIES.items() if re.search(parts, row["model"]))
    return {
        **{key: row[key] for key in ("source", "model", "input_size", "precision", "gpus")},
        "code_base": code_base(row),
        "family": next(families, "other"),
        "software_version": row.get("framework_version"),
        "gpu": row["gpu_id"],
        "batch_size": batch,
        "global_batch": accumulation and batch * gpus * int(accumulation[1]),
        "layout": layout(row),
        "optimizer": optimizer(row),
        "recompute": "full" if "act_ckpt=True" in notes else "none",
        "sharding": "fsdp" if "FSDP" in notes else "ddp",
        "lora": LITGPT_RANK if "lora.yaml" in notes else 0,
        "half_weights": nvidias and row["model"].startswith("bert"),  # apex O2
        "attention": "plain" if nvidias or row["source"] in ("timm", "pollux") else "fused",
        "software": software(row.get("framework_version", "")),
        "fp32_products": "fp32 matmul" in notes,  # PyTorch's default keeps tf32 to convolutions
    }
