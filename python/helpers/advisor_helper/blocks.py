"""Finds a model's repeated blocks, which are what checkpointing recomputes and FSDP gathers."""

from __future__ import annotations

from torch import nn

CONTAINERS = (nn.Sequential, nn.ModuleList, nn.ModuleDict)


def _is_composite(module: nn.Module) -> bool:
    layers = [part for part in module.modules() if getattr(part, "weight", None) is not None]
    return len(layers) > 1 and not isinstance(module, CONTAINERS)


def repeated_blocks(model: nn.Module) -> list[nn.Module]:
    """The innermost modules of a class that some container holds a row of."""
    repeated = set()
    for parent in model.modules():
        if isinstance(parent, CONTAINERS):
            classes = [type(child) for child in parent.children() if _is_composite(child)]
            repeated |= {kind for kind in classes if classes.count(kind) > 1}
    return [
        module
        for module in model.modules()
        if type(module) in repeated
        and not any(type(part) in repeated for part in module.modules() if part is not module)
    ]
