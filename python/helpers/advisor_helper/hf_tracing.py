"""A Hugging Face config to a description, by tracing the model that transformers builds."""

from __future__ import annotations

import contextlib
from typing import Any

import torch
import transformers as hf

from .describe import describe
from .hf_models import build_from_config, read_config
from .tracing import trace
from .user_code import UsageError


def _count(config: Any, key: str, fallback: int) -> int:
    value = getattr(config.get_text_config(), key, None)
    return value if isinstance(value, int) and value > 0 else fallback


def describe_config(stated: dict[str, Any], size: int) -> dict[str, Any]:
    """Size 0 is a usual one. Whatever goes wrong is a UsageError of one line."""
    hf.logging.set_verbosity_error()
    try:
        config = read_config(stated)
        traced = trace(lambda side: build_from_config(config, side), size, from_config=True)
    except UsageError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:300].rstrip(".")
        raise UsageError(
            f"transformers {hf.__version__}: {type(error).__name__}: {cause}."
        ) from error
    doubled = None
    with contextlib.suppress(Exception):  # many models take one size only
        doubled = trace(
            lambda side: build_from_config(config, side), 2 * traced.input_size, from_config=True
        )
    heads = _count(config, "num_attention_heads", 0)
    return {
        "source": f"a {config.model_type} config, traced on transformers {hf.__version__} "
        f"and torch {torch.__version__}",
        "from_config": True,
        "heads": heads,
        "key_value_heads": _count(config, "num_key_value_heads", heads),
        **describe(traced, traced.input_size, doubled),
    }
