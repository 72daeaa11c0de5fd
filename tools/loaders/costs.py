"""Fits per-stage costs to timed runs. No cost may be negative, so that it extrapolates sanely."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.optimize import nnls

from .pipelines import STAGES

# The terms of workload/loader.hpp that each stage may use.
Terms = dict[str, tuple[str, ...]]
SOURCE, OUTPUT, MIXED = (f"ms_per_{part}_megapixel" for part in ("source", "output", "mixed"))
NATIVE = "ms_per_native_ms"
LOADER_TERMS: Terms = {
    "read": ("fixed_ms", "ms_per_mib"),
    "decode": ("fixed_ms", "ms_per_mib", SOURCE, NATIVE),
    "resize": ("fixed_ms", SOURCE, MIXED, NATIVE),
    "normalize": ("fixed_ms", OUTPUT),
    "handoff": ("fixed_ms", OUTPUT),
}
NATIVE_TERMS: Terms = {
    "read": ("fixed_ms", "ms_per_mib"),
    "decode": ("fixed_ms", "ms_per_mib", SOURCE),
    "resize": ("fixed_ms", SOURCE, MIXED, OUTPUT),
    "flip": (OUTPUT,),
    "normalize": (OUTPUT,),
}


@dataclass(frozen=True)
class Sample:
    """An image set at an output size, and what the native probe made of it."""

    image_set: str
    mib: float
    source_megapixels: float
    output_megapixels: float
    native_ms: dict[str, float]
    of_sound: dict[str, float] = field(default_factory=dict)  # by term

    def feature(self, stage: str, term: str) -> float:
        return {
            "fixed_ms": 1,
            "ms_per_mib": self.mib,
            SOURCE: self.source_megapixels,
            OUTPUT: self.output_megapixels,
            MIXED: math.sqrt(self.source_megapixels * self.output_megapixels),
            NATIVE: self.native_ms.get(stage, 0),
            **self.of_sound,
        }[term]


@dataclass(frozen=True)
class Observation:
    sample: Sample
    stages: tuple[str, ...]  # that this time covers
    ms: float
    tolerance_ms: float  # an error of this size counts as one


def up_to(stage: str) -> tuple[str, ...]:
    return STAGES[: STAGES.index(stage) + 1]


def fit(observations: list[Observation], terms: Terms) -> list[dict[str, Any]]:
    columns = [(stage, term) for stage, names in terms.items() for term in names]
    matrix = [
        [o.sample.feature(*c) / o.tolerance_ms if c[0] in o.stages else 0 for c in columns]
        for o in observations
    ]
    values, _ = nnls(np.array(matrix), np.array([o.ms / o.tolerance_ms for o in observations]))
    stages: dict[str, dict[str, Any]] = {stage: {"name": stage} for stage in terms}
    for (stage, term), value in zip(columns, values, strict=True):
        if value > 0:
            stages[stage][term] = float(f"{value:.4g}")
            if term == NATIVE:
                stages[stage]["native_stage"] = stage
    return list(stages.values())


def cost_ms(stages: list[dict[str, Any]], sample: Sample) -> float:
    return sum(
        float(value) * sample.feature(stage["name"], term)
        for stage in stages
        for term, value in stage.items()
        if "ms" in term
    )


def held_out_spread(
    observations: list[Observation],
    fitted: Callable[[list[Observation]], list[dict[str, Any]]],
    totals: list[tuple[Sample, float]],
) -> dict[str, float]:
    """From predicting each image set's whole cost without it. There are few, so both sides pool."""
    errors = []
    for sample, ms in totals:
        rest = [o for o in observations if o.sample.image_set != sample.image_set]
        errors.append(abs(math.log(cost_ms(fitted(rest), sample) / ms)))
    width = round(float(np.quantile(errors, 0.8)), 3)
    return {"below": width, "above": width}
