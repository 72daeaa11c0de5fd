"""Builds a model from its config with transformers' own code, and never with a repository's."""

from __future__ import annotations

import copy
import inspect
from typing import Any

import torch
import transformers as hf
from transformers.models.auto import modeling_auto
from transformers.models.auto.configuration_auto import CONFIG_MAPPING

from .tracing import BATCH, USUAL_SIDE, USUAL_TOKENS
from .user_code import UsageError

DECODER_TOKENS = 2048
SOUND_SAMPLES = 160_000  # ten seconds at 16 kHz
MOST_LAYERS = 1024
# Each can name code to fetch, or layers that a quantizer would swap in.
DROPPED = ("auto_map", "quantization_config", "attn_implementation", "experts_implementation")
TASKS = (
    "IMAGE_TEXT_TO_TEXT",
    "SEQ_TO_SEQ_CAUSAL_LM",
    "MASKED_LM",
    "CAUSAL_LM",
    "CTC",
    "IMAGE_CLASSIFICATION",
)


def _cleaned(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    for key, count in value.items():
        if key.endswith(("layers", "layer")) and isinstance(count, int) and count > MOST_LAYERS:
            raise UsageError(f"Its {key} is {count}, and at most {MOST_LAYERS} can be traced.")
    return {k: _cleaned(v) for k, v in value.items() if not any(part in k for part in DROPPED)}


def read_config(stated: dict[str, Any]) -> Any:
    model_type = stated["model_type"]
    if model_type not in CONFIG_MAPPING:
        advice = (
            "Its code is in its own repository, which is never run."
            if "auto_map" in stated
            else "Check the model_type, or name an interpreter with a newer one in --python."
        )
        raise UsageError(f"transformers {hf.__version__} does not know it. {advice}")
    return CONFIG_MAPPING[model_type].from_dict(_cleaned(stated))


def _model_class(config: Any) -> Any:
    """The class that the config names, or else the one that such a model is usually trained as."""
    tables = [f"MODEL_FOR_{task}_MAPPING_NAMES" for task in TASKS] + ["MODEL_MAPPING_NAMES"]
    usual = [getattr(modeling_auto, table, {}).get(config.model_type) for table in tables]
    for entry in [*(config.architectures or []), *filter(None, usual)]:
        found = getattr(hf, entry if isinstance(entry, str) else entry[0], None)
        if inspect.isclass(found) and issubclass(found, hf.PreTrainedModel):
            return found
    raise UsageError(f"transformers {hf.__version__} has no whole model for it.")


def _side(config: Any) -> int:
    side = getattr(config, "image_size", None) or USUAL_SIDE
    return side if isinstance(side, int) else int(side[0])


def _longest(config: Any, most: int) -> int:
    longest = getattr(config.get_text_config(), "max_position_embeddings", None)
    return min(longest, most) if isinstance(longest, int) and longest > 0 else most


def _pixels(config: Any, side: int) -> torch.Tensor:
    return torch.empty(BATCH, getattr(config, "num_channels", 3), side, side)


def _tokens(count: int) -> torch.Tensor:
    return torch.zeros(BATCH, count, dtype=torch.long)


def build_from_config(config: Any, size: int) -> tuple[torch.nn.Module, dict[str, torch.Tensor]]:
    """The model with an example batch. Size 0 is a usual one."""
    config = copy.deepcopy(config)
    kind = _model_class(config)
    takes = inspect.signature(kind.forward).parameters
    vision = getattr(config, "vision_config", None)
    if "input_ids" in takes and (kind.can_generate() or vision is None):
        decoder = kind.can_generate() and not config.is_encoder_decoder
        usual = _longest(config, DECODER_TOKENS if decoder else USUAL_TOKENS)
        batch = {"input_ids": _tokens(size or usual)}
    elif "pixel_values" in takes:
        vision = vision or getattr(config, "encoder", config)
        if size and isinstance(getattr(vision, "image_size", None), int):
            vision.image_size = size
        batch = {"pixel_values": _pixels(vision, size or _side(vision))}
        if "input_ids" in takes:  # a caption, as CLIP pairs with each image
            batch["input_ids"] = _tokens(_longest(config, USUAL_TOKENS))
    elif "input_values" in takes:
        config.apply_spec_augment = False  # it draws its masks from real lengths
        batch = {"input_values": torch.empty(BATCH, size or SOUND_SAMPLES)}
    else:
        raise UsageError(f"{kind.__name__} takes {kind.main_input_name}, which cannot be made up.")
    if config.is_encoder_decoder and "decoder_input_ids" in takes:
        batch["decoder_input_ids"] = batch.get("input_ids", _tokens(_longest(config, 128)))
    for part in (config, config.get_text_config()):
        part.use_cache = False
        for key in [key for key in vars(part) if key.endswith("layerdrop")]:
            setattr(part, key, 0.0)  # a layer that is skipped by chance must still fit
    return kind._from_config(config), batch
