"""Which of a batch's tensors holds its samples, and how."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import torch

from ..recorder import tensors_in


def first_input(arguments: Any) -> torch.Tensor | None:
    """The one that says what a sample is: pixels, sound or tokens, and not labels or masks."""
    named = {**next((arg for arg in arguments[0] if isinstance(arg, Mapping)), {}), **arguments[1]}
    likely = [named.get(key) for key in ("input_ids", "tokens", "pixel_values", "input_features")]
    likely += [arg for arg in arguments[0][:1] if isinstance(arg, torch.Tensor)]
    tensors = [t for t in tensors_in(likely) if t.dim() > 1]
    others = [t for t in tensors_in(arguments) if t.dim() > 0]
    return tensors[0] if tensors else max(others, key=torch.Tensor.numel, default=None)


def is_in_list(first: torch.Tensor, arguments: Any) -> bool:
    """Detection models take their images one by one."""
    return first.dim() == 3 and any(isinstance(arg, (list, tuple)) for arg in arguments[0][:1])


def tokens_a_sample(ids: torch.Tensor, samples: int) -> int:
    """The samples may be its rows, or its columns, or joined in one row."""
    is_by_row = len(ids) % samples == 0 and (len(ids) == samples or ids.shape[1] != samples)
    return int(ids.shape[1]) if is_by_row else math.ceil(ids.numel() / samples)
