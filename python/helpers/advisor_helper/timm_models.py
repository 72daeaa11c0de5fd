"""Builds timm's models at any image side."""

from __future__ import annotations

import timm
from torch import nn


def own_size(name: str) -> int:
    config = timm.get_pretrained_cfg(name)
    return int(config.input_size[-1]) if config else 224


def build_timm(name: str, size: int) -> nn.Module:
    try:
        return timm.create_model(name, img_size=size)
    except TypeError:  # convolutional models take any size
        return timm.create_model(name)
