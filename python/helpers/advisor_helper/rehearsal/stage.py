"""Puts every stand-in in place, once PyTorch is imported."""

from __future__ import annotations

from . import cuda, ranks, training, weights
from .device import PretendGpu
from .director import Director
from .fakes import Fakes
from .loaders import Loaders


def set_stage() -> None:
    fakes = Fakes()
    gpu = PretendGpu(fakes)
    director = Director(fakes, gpu, Loaders())
    cuda.install()
    ranks.install()
    weights.install()
    training.install(director)
    fakes.__enter__()
    gpu.__enter__()
