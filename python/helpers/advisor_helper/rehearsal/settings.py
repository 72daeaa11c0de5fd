"""The recipe that a recorded pass shows, by the keys of advisor's own."""

from __future__ import annotations

from collections import Counter
from typing import Any

import torch
from torch import nn

from . import outbox
from .passes import Pass

MOST = 0.5  # of the work, for a setting to count as the model's


def _share_within(seen: Pass, region: str) -> float:
    """Of the work in the blocks, or in the whole model if it has none."""
    operators = seen.recorder.operators
    places = {
        i for call in seen.calls if call.callee == region for i in range(call.start, call.end)
    }
    has_blocks = any(op.in_block for op in operators)
    work = {
        i: op.macs
        for i, op in enumerate(operators)
        if not op.forward_only and (op.in_block or not has_blocks)
    }
    return sum(macs for i, macs in work.items() if i in places) / (sum(work.values()) or 1)


def _commonest_dtype(weights: list[nn.Parameter]) -> torch.dtype | None:
    counts: Counter[torch.dtype] = Counter()
    for weight in weights:
        counts[weight.dtype] += weight.numel()
    return counts.most_common(1)[0][0] if counts else None


def _precision(seen: Pass, weights: list[nn.Parameter], has_adapters: bool) -> dict[str, Any]:
    products = seen.macs_in.most_common(1)[0][0] if seen.macs_in else torch.float32
    trained = _commonest_dtype([p for p in weights if p.requires_grad])
    held = _commonest_dtype(weights)
    if products.itemsize == 1:
        return {"precision": "fp8-true" if trained is torch.bfloat16 else "fp8"}
    if products.itemsize > 2:
        convolutions = sum(op.macs for op in seen.recorder.operators if op.kind.endswith("conv"))
        backend = (
            torch.backends.cudnn
            if convolutions > MOST * seen.macs()
            else torch.backends.cuda.matmul
        )
        named = getattr(backend, "conv", backend)
        stated = getattr(named, "fp32_precision", None)
        is_tf32 = stated == "tf32" if stated else backend.allow_tf32
        return {"precision": "tf32" if is_tf32 else "fp32"}
    if products is trained is torch.bfloat16:
        return {"precision": "bf16-true"}
    is_wide = held is torch.float32
    return {
        "precision": "bf16" if products is torch.bfloat16 else "amp",
        "half_weights": not is_wide and not has_adapters,
        "fp32_frozen": is_wide and has_adapters and "quantize" not in outbox.settings,
    }


def _fuses_loss(seen: Pass, models: list[nn.Module]) -> bool:
    """Whether the head's product is made in parts, or is not kept."""
    tables = [m for model in models for m in model.modules() if isinstance(m, nn.Embedding)]
    words = max((table.num_embeddings for table in tables), default=0)
    operators = seen.recorder.operators
    heads = [
        i
        for i, op in enumerate(operators)
        if words and op.kind.endswith("matmul") and not op.in_block and not op.forward_only
    ]
    unkept = [call for call in seen.calls if call.callee in ("full", "function")]
    in_parts = sum(operators[i].weight_shape[0] == words for i in heads) > 1
    return in_parts or any(call.start <= i < call.end for call in unkept for i in heads)


def optimizer_name(optimizers: list[Any]) -> str:
    """Of the one that holds the most, spelt as trainers' files do."""

    def held(optimizer: Any) -> int:
        return sum(p.numel() for group in optimizer.param_groups for p in group["params"])

    if not optimizers:
        return ""
    chosen = max(optimizers, key=held)
    if type(chosen).__name__ == "ZeroRedundancyOptimizer":
        outbox.settings["sharding"] = "zero1"
        chosen = chosen.optim
    name = type(chosen).__name__
    if getattr(getattr(chosen, "args", None), "optim_bits", 32) == 8 and "8bit" not in name:
        return f"{name}8bit"
    return "adamw_torch_fused" if name.startswith("Adam") and chosen.defaults.get("fused") else name


def settings_of(seen: Pass, models: list[nn.Module], has_adapters: bool) -> dict[str, Any]:
    weights = list({p: None for model in models for p in model.parameters()})
    operators = seen.recorder.operators
    recomputed = {kind: _share_within(seen, kind) for kind in ("full", "selective")}
    kind = max(recomputed, key=recomputed.__getitem__)
    if 0.05 < recomputed[kind] < 0.9:
        outbox.note("rehearsal-partly-recomputed", number=recomputed[kind])
    is_plain = not any(op.kind == "attention" for op in operators) and any(
        op.kind == "softmax" and op.in_block for op in operators
    )
    return {
        "layout": "nhwc" if seen.is_channels_last else "nchw",
        "recompute": kind if recomputed[kind] > MOST else "none",
        "compile": _share_within(seen, "compile") > MOST,
        "fused_loss": _fuses_loss(seen, models),
        "attention": "plain" if is_plain else "fused",
        "sharding": "ddp",
        "software": "pytorch-2",
        "quantize": "none",
        "offload": "none",
        "lora": 0,
        **dict.fromkeys(("half_weights", "fp32_frozen", "train_embeddings"), False),
        **_precision(seen, weights, has_adapters),
    }
