"""Recognizes LoRA, as PEFT, torchtune and loralib write it."""

from __future__ import annotations

import re
from typing import Any

from torch import nn

from ..hf_marks import projections_of

FIRST_HALF = re.compile(r"(.*)\.lora_[aA]\b")
SWITCHES = ("_disable_adapters", "disabled", "merged")
LEAST_SHARE = 0.98  # of the trained parameters, that the recipe must account for


def _is_added(name: str) -> bool:
    return "lora_" in name or "modules_to_save" in name


def base_parameters(models: list[nn.Module]) -> int:
    named = {p: name for model in models for name, p in model.named_parameters()}
    return sum(p.numel() for p, name in named.items() if not _is_added(name))


def lora_settings(model: nn.Module) -> dict[str, Any]:
    """Empty unless the recipe can say it: one rank, on the same layers of every block."""
    trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
    ranks = {found[1]: len(p) for name, p in trained.items() if (found := FIRST_HALF.match(name))}
    if len(set(ranks.values())) != 1 or not all(map(projections_of, ranks)):
        return {}
    targets = {each for path in ranks for each in projections_of(path)}
    for path, module in model.named_modules():
        is_layer = hasattr(module, "weight") and targets.intersection(projections_of(path))
        if is_layer and path not in ranks:
            return {}
    words = sum(p.numel() for name, p in trained.items() if re.search("embed|wte|lm_head", name))
    thin = sum(p.numel() for name, p in trained.items() if re.search(r"lora_[aAbB]\b", name))
    if thin + words < LEAST_SHARE * sum(p.numel() for p in trained.values()):
        return {}
    return {
        "lora": next(iter(ranks.values())),
        "lora_targets": ",".join(sorted(targets)),
        "train_embeddings": words > 0,
    }


def remove_adapters(model: nn.Module) -> None:
    """Leaves the model as it would be trained in full: a recipe adds its own adapters to that.

    The script never goes on after this, so nothing is put back.
    """
    for module in model.modules():
        for switch in SWITCHES:
            if isinstance(vars(module).get(switch), bool):
                setattr(module, switch, True)
    for weight in model.parameters():
        weight.requires_grad_(weight.is_floating_point())
