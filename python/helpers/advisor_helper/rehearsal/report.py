"""All that was learnt, as the JSON that advisor reads."""

from __future__ import annotations

import os
import statistics
from typing import Any

import torch
from torch import nn

from ..batches import length_of
from . import launch, outbox
from .adapters import base_parameters, lora_settings, remove_adapters
from .description import (
    Replay,
    averaged,
    check_all_counted,
    describe_pass,
    input_of,
    mark,
    models_of,
)
from .loaders import asked_batch
from .passes import Pass
from .ranks import world_size
from .schedule import Schedule
from .settings import optimizer_name, settings_of


def _pretrained(model: nn.Module) -> Any:
    """The model of transformers that holds all of its weights, if there is one."""
    for module in model.modules():
        if any(kind.__name__ == "PreTrainedModel" for kind in type(module).__mro__):
            return module if len([*module.parameters()]) == len([*model.parameters()]) else None
    return None


def _config_of(pretrained: Any) -> str:
    pretrained.config.architectures = [type(pretrained).__name__]
    return str(pretrained.config.to_json_string(use_diff=False))


def _training_flops(seen: Pass) -> float:
    """Each operand that needs a gradient costs the product once more. Attention has four."""

    def passes(op: Any) -> float:
        wanting = seen.gradients[id(op)]
        return 1 + (2 * bool(wanting) if op.kind == "attention" else min(wanting, 2))

    return 2 * sum(op.macs * passes(op) for op in seen.recorder.operators if op.macs)


def _samples_in_epoch(loader: Any, passes: list[Pass]) -> int | None:
    """A sampler may draw more or fewer than the dataset has, and each rank has its own."""
    whole, ranks = length_of(loader.dataset), world_size()
    if loader.batch_sampler is None:
        return None  # its items are batches, or are batched later
    if isinstance(loader.dataset, torch.utils.data.IterableDataset):
        return whole
    if loader.batch_size:
        step = 1
        drawn = (length_of(loader.sampler) or 0) * (ranks if hasattr(loader.sampler, "rank") else 1)
    else:
        sizes = [each.delivery.samples for each in passes if each.delivery]
        step = asked_batch(loader) or round(statistics.mean(sizes))
        drawn = (length_of(loader.batch_sampler) or 0) * step * ranks
        step = step if asked_batch(loader) else max(step, drawn // 4)  # its batches differ in size
    return whole if not drawn or (whole and abs(drawn - whole) < step * ranks) else drawn


def _runs_one_model_once(seen: Pass, models: list[nn.Module]) -> bool:
    """Only then can a recipe's adapters, or a config, stand for what was recorded."""
    calls = [call for call in seen.outermost if call.callee is seen.main().callee]
    return len(models) == 1 and sum(seen.macs_of(call) > 0.1 * seen.macs() for call in calls) == 1


def _parameter_counts(models: list[nn.Module], optimizers: Any) -> tuple[int, int]:
    """All of them, and those that are trained."""
    weights = {p for model in models for p in model.parameters()}
    updated = {p for each in optimizers for group in each.param_groups for p in group["params"]}
    trained = [p for p in updated & weights or weights if p.requires_grad]
    return sum(p.numel() for p in weights), sum(p.numel() for p in trained)


def _model_and_recipe(
    seen: Pass, models: list[nn.Module], counts: tuple[int, int], replay: Replay
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The base model under a recipe's adapters where that can be had, or else all that ran."""
    as_run = settings_of(seen, models, has_adapters=False)
    if _runs_one_model_once(seen, models) and (lora := lora_settings(models[0])):
        recipe = settings_of(seen, models, has_adapters=True) | lora
        remove_adapters(models[0])
        if base := describe_pass(seen, models, (base_parameters(models), 0), replay, again=True):
            return base, recipe
    if outbox.settings.pop("quantize", None):
        outbox.note("rehearsal-unquantized")
    whole = describe_pass(seen, models, (counts[0], counts[0] - counts[1]), replay, again=False)
    assert whole
    return whole, as_run


def job_report(
    passes: list[Pass],
    schedule: Schedule,
    accumulation: int | None,
    optimizers: Any,
    replay: Replay,
) -> dict[str, Any]:
    seen = max(reversed(passes), key=Pass.saved_bytes)
    models, is_text = models_of(seen), input_of(seen)[0] == "text"
    mark(seen, models, is_text)
    check_all_counted(seen, models)
    parameters, trainable = _parameter_counts(models, optimizers)
    description, recipe = _model_and_recipe(seen, models, (parameters, trainable), replay)
    works = [each.macs() for each in passes]
    if not is_text and len(set(map(round, works))) > 1:
        averaged(description, seen, passes)
        error = statistics.stdev(works) / statistics.mean(works) / len(works) ** 0.5
        outbox.note("rehearsal-shapes-vary", str(len(passes)), error)

    loader = seen.feed.loader if seen.feed else None
    is_whole = seen.delivery is not None and seen.delivery.samples == seen.recorder.batch
    asked = asked_batch(loader) if is_whole else None
    optimizer = optimizer_name(optimizers)
    recipe |= outbox.settings | ({"accumulation": accumulation} if accumulation else {})
    # The data at hand may be less than one batch.
    recipe["batch_size"] = max(asked or 1, *(each.recorder.batch for each in passes))
    pretrained = _pretrained(models[0]) if _runs_one_model_once(seen, models) else None
    name = pretrained.config.name_or_path if pretrained else ""
    has_config = pretrained and not description["frozen_parameters"]
    return {
        "model": {"name": name or type(seen.main().callee).__name__, **description},
        "config": _config_of(pretrained) if has_config else None,
        "torch": torch.__version__,
        "parameters": parameters,
        "trainable_parameters": trainable,
        "forward_flops": 2 * statistics.mean(works),
        "training_flops": statistics.mean(map(_training_flops, passes)),
        "passes": len(passes),
        "recipe": {key: str(value).lower() for key, value in recipe.items()},
        "optimizer": optimizer,
        "ranks": world_size(),
        "options": launch.options,
        "machines": launch.machines,
        "one_process": launch.is_one_process(schedule.is_trainers, "RANK" in os.environ),
        "workers": loader.num_workers if loader is not None else None,
        "samples": _samples_in_epoch(loader, passes) if loader is not None else None,
        **schedule.report(accumulation or 1),
        "notes": list(outbox.notes.values()),
    }
