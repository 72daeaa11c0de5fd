"""Turns each published language run into a recipe and a machine.

What a source says only in its notes, or leaves to its framework's defaults, is model-labelled here.
"""

import re
from collections.abc import Iterator

from common.tables import Record, Row

# Sources that share their software or their machines are held out together.
FAMILIES = {
    **dict.fromkeys(("megatron-bridge", "dgxc", "nemo"), "nvidia"),
    "torchao": "torchtitan",
    "llama-factory": "llmq",
}
PRECISIONS = {"bf16": "bf16-true", "bf16-mixed": "bf16", "fp16-mixed": "amp", "fp8": "fp8"}
SHARDINGS = {"0": "ddp", "1": "zero1", "2": "zero2", "3": "fsdp"}
HAND_FUSED = ("megatron", "llmq")
FUSED_OPTIMIZER = ("torchtitan", "torchtune", "nanotron")
# What a figure that its source does not name most likely is, from the source's code.
UNLABELLED = {"ultrascale": "reserved", "torchao": "reserved", "torchtune": "allocated"}
META_H100 = {"gpu": "h100-sxm5-80gb", "gpu_memory_gib": 95, "gpu_memory_gb_s": 2400, "watts": 500}
NEMO_RANK = 32
# Real runs, but not what a sound set-up gives.
UNSOUND = {"tp-across-nodes", "power-limited"}
LEAST_MFU = 0.05
# In a run's notes, these tell its software from that of the source's other runs.
VARIANTS = (
    r"container [\d.]+|async TP|\w+wise|MXFP8|Triton|stock|inside backward|head also|autocast on"
)


def sharding(row: Row) -> str:
    if "replicated across" in row["notes"]:
        return "hsdp"
    if row["zero"]:
        return SHARDINGS[row["zero"]]
    return {"megatron": "zero1", "hf-trainer": "zero2"}.get(row["stack"], "fsdp")


def software(row: Row) -> str:
    if row["stack"] in HAND_FUSED:
        return "megatron"
    triton = (
        "triton-kernels" in row["flags"] or "Liger" in row["notes"] or row["stack"] == "nanotron"
    )
    return "liger" if triton else "pytorch-2"


def optimizer(row: Row) -> str:
    if "8bit" in row["optimizer"]:
        return "adam8bit"
    return "adamw-fused" if row["stack"] in FUSED_OPTIMIZER else "adamw"


def recipe(row: Row) -> Record:
    notes, adapts = row["notes"], row["method"] != "full"
    stages = re.search(r"(\d+) virtual stages", notes)
    widened = "stock PEFT" in notes
    precision = PRECISIONS[row["precision"]]
    if adapts and precision == "bf16-true" and row["stack"].startswith("hf"):
        precision = "bf16"  # PEFT keeps its adapters in fp32
    return {
        "batch_size": row["micro_batch"] or 1,
        **{key: row[key] for key in ("global_batch", "tp", "pp", "cp", "ep")},
        "precision": "fp8-true" if (precision, row["stack"]) == ("fp8", "llmq") else precision,
        "optimizer": optimizer(row),
        "recompute": row["checkpointing"],
        "sharding": sharding(row),
        "lora": (row["lora_rank"] or NEMO_RANK) if adapts else 0,
        "lora_targets": (row["lora_targets"] or "q k v") if adapts else "",
        "train_embeddings": "head also trained" in notes,
        "quantize": "nf4" if row["method"] == "qlora" else "",
        "half_weights": row["method"] == "qlora" and not widened,
        "fp32_gradients": row["stack"] == "nanotron",
        "attention": "plain" if row["attention"] == "eager" else "fused",
        "software": software(row),
        "compile": row["compile"] == "yes",
        "fused_loss": row["fused_loss"] in ("yes", "chunked"),
        "offload": row["offload"].replace("+gradients", "").replace("+", ","),
        "virtual_stages": stages[1] if stages else 2 if "interleaved" in notes else 1,
    }


def machine(row: Row) -> Record:
    """A network that is not stated is that of NVIDIA's reference cluster for the GPU."""
    per_node = int(row["gpus_per_node"])
    stated = re.search(r"(\d+)Gb/s per node", row["network"])
    each_gbps = 200 if row["gpu"].startswith("a100") else 400
    return {
        "gpu": row["gpu"],
        "gpus": row["gpus"],
        "nodes": int(row["gpus"]) // per_node,
        "network_gbps": stated[1] if stated else each_gbps * per_node,
        **(META_H100 if row["gpu"] == "h100-96gb-500w" else {}),
    }


def peaks(row: Row) -> Record:
    figures = {kind: row[f"peak_{kind}_gib"] for kind in ("allocated", "reserved", "device")}
    if row["peak_unlabelled_gib"]:
        figures[UNLABELLED.get(row["source"], "device")] = row["peak_unlabelled_gib"]
    return {f"{kind}_gib": gib for kind, gib in figures.items()}


def series(row: Row) -> str:
    """Runs of one job on the same machines and software, which differ only in their layout."""
    same = "source config method precision compile fused_loss offload seq_len global_batch gpu gpus"
    keys = (*same.split(), "optimizer", "flags" if row["source"] == "fms-accel" else "year")
    return " ".join([*(row[key] for key in keys), *re.findall(VARIANTS, row["notes"])])


def language_runs(rows: list[Row]) -> Iterator[Record]:
    seen = set()
    for row in rows:
        # NVIDIA's scaling series repeat one run on more and more replicas.
        repeat = (row["config"], row["seq_len"], str({**recipe(row), "global_batch": 0}))
        if (
            "suspect" in row["flags"]
            or row["gpu"] == "mi300x"
            or (row["source"] == "dgxc" and repeat in seen)
        ):
            continue
        seen |= {repeat} if row["source"] == "dgxc" else set()
        # Memory follows from these, and from the longest batch, which a mean length does not give.
        is_told = (
            all(row[key] for key in ("micro_batch", "checkpointing", "zero"))
            and "variable-length" not in row["flags"]
            and "some whole layers" not in row["notes"]
        )
        yield {
            "kind": "language",
            **{key: row[key] for key in ("id", "source", "mfu")},
            "family": FAMILIES.get(row["source"], row["source"]),
            "series": series(row),
            "model": row["config"],
            "input_size": row["seq_len"],
            **recipe(row),
            **machine(row),
            "tokens_per_gpu_s": "" if "slow-stack" in row["flags"] else row["tokens_per_s_per_gpu"],
            **(peaks(row) if is_told else {}),
            "scored": not UNSOUND & set(row["flags"].split())
            and float(row["mfu"] or 1) >= LEAST_MFU,
            "labelled": not row["peak_unlabelled_gib"],
            "out_of_memory": row["oom"] == "yes" if is_told else "",
        }
