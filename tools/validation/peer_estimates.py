"""Asks other estimators about language runs. It runs in their environment, with no network.

It reads the runs as JSON, and writes each tool's answers by the run's id. A tool has no answer for
a run whose model or techniques it has no setting for.
"""

import json
import os
import sys
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from common.tables import Record

MIB = 2**20
GIB = 2**30
ZERO_STAGES = {"ddp": 0, "zero1": 1, "zero2": 2, "fsdp": 3}
LATENT_ATTENTION = "kv_lora_rank"
PROJECTIONS = ("q", "k", "v", "o", "gate", "up", "down")
# Each tool's own name for a GPU. It is given the others' figures from our catalog.
FITCHECK_GPUS = {"a100-sxm4-80gb": "a100-80", "h100-sxm5-80gb": "h100-80", "rtx4090": "4090"}
PREFLIGHT_GPUS = {"a100-sxm4-80gb": "a100-80gb", "h100-sxm5-80gb": "h100", "rtx4090": "rtx4090"}
ANALYSIS_GPUS = {"a100-sxm4-80gb": "a100-sxm-80gb", "h100-sxm5-80gb": "h100-sxm-80gb"}
# llm-analysis's README gives this for training. Its default of 1 is meant as a bound.
ANALYSIS_EFFICIENCY = 0.5


def experts(config: Record) -> int:
    keys = ("num_local_experts", "num_experts", "n_routed_experts")
    return int(next((config[key] for key in keys if key in config), 1))


def head_width(config: Record) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def has_usual_heads(config: Record) -> bool:
    """Whether the heads together are as wide as the model, as a tool with no such field assumes."""
    width = head_width(config) * config["num_attention_heads"]
    return LATENT_ATTENTION not in config and width == config["hidden_size"]


def is_beyond_all(run: Record) -> bool:
    return (
        run["precision"].startswith("fp8")
        or run["cp"] != "1"
        or run["sharding"] not in ZERO_STAGES
        or "adamw" not in run["published"]["optimizer"]
        or "inside backward" in run["published"]["notes"]
    )


def has_stock_kernels(run: Record) -> bool:
    """Compiled and hand-written kernels keep fewer tensors than those of transformers."""
    return (run["software"], run["compile"], run["fused_loss"]) == ("pytorch-2", "false", "false")


def offloads(run: Record) -> set[str]:
    return set(run["offload"].split(",")) - {"", "none"}


def hub_name(run: Record) -> str:
    """Puts the run's config where the hub's client looks when it is offline."""
    name, revision = Path(run["model"]).stem, "0" * 40
    repository = Path(os.environ["HF_HUB_CACHE"]) / f"models--published--{name}"
    # Real configs name their class, from which torch-preflight learns that there are logits.
    config = {"architectures": ["ModelForCausalLM"], **run["config"]}
    for path, text in (
        (repository / "refs/main", revision),
        (repository / "snapshots" / revision / "config.json", json.dumps(config)),
    ):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return f"published/{name}"


def ask_fitcheck(run: Record) -> Record | None:
    import fitcheck
    from fitcheck.overhead_db import DEFAULT_OVERHEAD_PROFILE

    config, rank, tokens = run["config"], int(run["lora"]), int(run["input_size"])
    targets = run["lora_targets"].split()
    if (
        run["gpus"] != "1"
        or not has_stock_kernels(run)
        or offloads(run)
        or run["recompute"] == "selective"
        or experts(config) > 1
        or not config.get("gated_mlp", True)
        or (config.get("sliding_window") or tokens) < tokens
        or run["train_embeddings"] == "true"
        or not set(targets) <= set(PROJECTIONS)
        # Its 4-bit base is NF4 as stock PEFT prepares it, with the other weights in fp32.
        or run["half_weights"] == "true"
        # Its full training always keeps fp32 master weights.
        or (not rank and run["precision"] == "bf16-true")
    ):
        return None
    training = fitcheck.TrainingConfig(
        precision="fp16" if run["precision"] == "amp" else "bf16",
        quantization=run["quantize"] or "none",
        optimizer="adam8bit" if run["optimizer"] == "adam8bit" else "adamw",
        batch_size=int(run["batch_size"]),
        seq_len=tokens,
        lora_rank=rank or None,
        lora_targets=[f"{target}_proj" for target in targets],
        grad_checkpoint=run["recompute"] == "full",
        flash_attn=run["attention"] == "fused",
    )
    name = FITCHECK_GPUS.get(run["gpu"])
    gpu = fitcheck.get_gpu(name, None if name else int(run["sheet"]["memory_gib"] * GIB / MIB))
    report = fitcheck.estimate(fitcheck.fetch_model_config(hub_name(run)), training, gpu)
    return {
        "allocated_gib": (report.total_mib - report.overhead_mib) * MIB / GIB,
        "reserved_gib": (report.total_mib - DEFAULT_OVERHEAD_PROFILE.base_context_mib) * MIB / GIB,
        "device_gib": report.total_mib * MIB / GIB,
        "fits": report.fits,
    }


def trained_beside_frozen_base(run: Record) -> int:
    """The parameters that a LoRA run trains."""
    config = run["config"]
    hidden, inner = config["hidden_size"], config["intermediate_size"]
    keys = head_width(config) * config["num_key_value_heads"]
    sides = {
        **dict.fromkeys(("q", "o"), 2 * hidden),
        **dict.fromkeys(("k", "v"), hidden + keys),
        **dict.fromkeys(("gate", "up", "down"), hidden + inner),
        "c_attn": 2 * hidden + 2 * keys,
    }
    layer = int(run["lora"]) * sum(sides[target] for target in run["lora_targets"].split())
    tables = (1 if config["tie_word_embeddings"] else 2) * (run["train_embeddings"] == "true")
    return int(layer * config["num_hidden_layers"] + tables * config["vocab_size"] * hidden)


def ask_preflight(run: Record) -> Record | None:
    from torch_preflight import vram

    if (
        (run["tp"], run["pp"]) != ("1", "1")
        or not has_stock_kernels(run)
        or offloads(run) - {"optimizer"}
        or run["recompute"] == "selective"
        or run["quantize"]
        or experts(run["config"]) > 1
        or not has_usual_heads(run["config"])
    ):
        return None
    model = vram.resolve_profile(hub_name(run), allow_network=True)
    if not model.resolved:
        raise RuntimeError(model.reason)
    precision = vram.PrecisionMode.AMP
    # It has one format for all weights, so a base in bf16 counts, whatever the adapters are in.
    if run["published"]["precision"] == "bf16":
        precision = vram.PrecisionMode.PURE_BF16
    elif run["source"] == "xtuner" or "DeepSpeed" in run["published"]["notes"]:
        precision = vram.PrecisionMode.FP16_MASTER
    stage = ZERO_STAGES[run["sharding"]]
    trained = trained_beside_frozen_base(run) if int(run["lora"]) else model.param_count
    training = vram.RunConfig(
        batch_size=int(run["batch_size"]),
        seq_len=int(run["input_size"]),
        precision=precision,
        optimizer=vram.OptimizerKind("adamw-8bit" if run["optimizer"] == "adam8bit" else "adamw"),
        gradient_checkpointing=run["recompute"] == "full",
        flash_attention=run["attention"] == "fused",
        world_size=int(run["gpus"]),
        sharding=vram.Sharding(f"zero-{stage}" if stage else "ddp"),
        offload_optimizer=bool(offloads(run)),
        frozen_fraction=1 - trained / model.param_count,
    )
    name = PREFLIGHT_GPUS.get(run["gpu"])
    capacity = None if name else int(run["sheet"]["memory_gib"] * GIB)
    report = vram.estimate_config(
        model, training, gpu=name, gpu_memory=capacity, with_remediations=False
    )
    reserved = report.total - report.breakdown.cuda_context
    return {
        "allocated_gib": (reserved - report.breakdown.fragmentation) / GIB,
        "reserved_gib": reserved / GIB,
        "device_gib": report.total / GIB,
        "fits": not report.band.is_failure,
    }


def register_with_analysis(run: Record) -> tuple[str, str]:
    """Adds the run's model and GPU to the tables of llm-analysis, and returns their names."""
    from llm_analysis import config as tables

    config, sheet = run["config"], run["sheet"]
    # Its MLP has two matrices, so a gated one is given as half as wide again.
    inner = config.get("moe_intermediate_size", config["intermediate_size"])
    inner = inner * 3 // 2 if config.get("gated_mlp", True) else inner
    tables.model_configs[run["model"]] = tables.ModelConfig(
        name=run["model"],
        num_layers=config["num_hidden_layers"],
        n_head=config["num_attention_heads"],
        hidden_dim=config["hidden_size"],
        vocab_size=config["vocab_size"],
        max_seq_len=int(run["input_size"]),
        num_key_value_heads=config["num_key_value_heads"],
        ffn_embed_dim=inner,
        expansion_ratio=inner / config["hidden_size"],
        model_type=config["model_type"],
        moe_num_experts=experts(config),
        moe_top_k=config.get("num_experts_per_tok", 1),
    )
    if run["gpu"] in ANALYSIS_GPUS and not run["gpu_memory_gib"]:
        return run["model"], ANALYSIS_GPUS[run["gpu"]]
    tables.gpu_configs["given"] = tables.GPUConfig(
        name="given",
        mem_per_GPU_in_GB=sheet["memory_gib"],
        hbm_bandwidth_in_GB_per_sec=sheet["memory_gb_s"],
        peak_fp16_TFLOPS=sheet["fp16_tflops"],
        # It requires these two, and leaves them out of the time of a training step.
        intra_node_bandwidth_in_GB_per_sec=1,
        intra_node_min_message_latency=0,
    )
    return run["model"], "given"


def ask_analysis(run: Record) -> Record | None:
    from llm_analysis.analysis import train

    gpus, tp, pp, batch = (int(run[key] or 1) for key in ("gpus", "tp", "pp", "batch_size"))
    gpus_per_node = gpus // int(run["nodes"])
    if (
        int(run["lora"])
        or offloads(run)
        or run["fused_loss"] == "true"
        or tp > gpus_per_node
        or not has_usual_heads(run["config"])
    ):
        return None
    model, gpu = register_with_analysis(run)
    # Gradients are as wide as its master weights, and the optimizer holds those and the rest.
    master = 2 if run["precision"] == "bf16-true" else 4
    moments = 2 if run["optimizer"] == "adam8bit" else 2 * master
    summary = train(
        model_name=model,
        gpu_name=gpu,
        log_level="CRITICAL",
        batch_size_per_gpu=batch,
        global_batch_size=int(run["global_batch"] or batch * gpus // (tp * pp)),
        seq_len=int(run["input_size"]),
        activation_recomputation={"selective": 1, "full": 2}.get(run["recompute"], 0),
        ds_zero=ZERO_STAGES[run["sharding"]],
        total_num_gpus=gpus,
        tp_size=tp,
        pp_size=pp,
        ep_size=int(run["ep"]),
        master_weights_dtype_bytes=master,
        other_op_bytes=moments - master if run["precision"] == "bf16-true" else moments,
        flash_attn=run["attention"] == "fused",
        mlp_gated_linear_units=run["config"].get("gated_mlp", True),
        flops_efficiency=ANALYSIS_EFFICIENCY,
        num_gpus_per_node=gpus_per_node,
    )
    tokens = summary["global_batch_size"] * summary["seq_len"]
    return {
        "allocated_gib": summary["(weight+op_state+grad+act)_memory_per_gpu"] / GIB,
        "fits": summary["memory_left_per_gpu"] >= 0,
        "tokens_per_gpu_s": tokens / summary["latency_per_iter"] / gpus,
    }


@cache
def accelerate_bytes(name: str) -> int:
    """The cell "Training using Adam" for float16. The command itself asks the hub first."""
    import torch
    from accelerate import init_empty_weights
    from accelerate.commands.estimate import estimate_training_usage
    from accelerate.utils import calculate_maximum_sizes
    from transformers import AutoConfig, AutoModel

    with init_empty_weights():
        model = AutoModel.from_config(AutoConfig.from_pretrained(name), dtype=torch.float32)
    size, _largest_layer = calculate_maximum_sizes(model)
    return int(max(estimate_training_usage(size, "float16").values()))


def ask_accelerate(run: Record) -> Record | None:
    if run["gpus"] != "1" or int(run["lora"]) or offloads(run) or run["optimizer"] == "adam8bit":
        return None
    gib = accelerate_bytes(hub_name(run)) / GIB
    return {"allocated_gib": gib, "fits": gib <= run["sheet"]["memory_gib"]}


PEERS: dict[str, Callable[[Record], Record | None]] = {
    "fitcheck-llm": ask_fitcheck,
    "torch-preflight": ask_preflight,
    "llm-analysis": ask_analysis,
    "accelerate": ask_accelerate,
}


def main() -> None:
    runs = [run for run in json.load(sys.stdin) if not is_beyond_all(run)]
    result, sys.stdout = sys.stdout, sys.stderr  # some print their progress
    answers = {
        f"{package} {version(package)}": {run["id"]: said for run in runs if (said := ask(run))}
        for package, ask in PEERS.items()
    }
    json.dump(answers, result)


if __name__ == "__main__":
    main()
