"""A model, traced at two sizes, to the JSON of a description."""

from __future__ import annotations

import json
import math
from collections import Counter
from dataclasses import asdict
from typing import Any

from .recorder import Operator, Trace

OPTIONAL = (
    *("causal", "in_block", "block_input_bytes", "projections", "experts", "window"),
    *("fusable", "widens", "in_tower", "frozen", "forward_only"),
)


def _exponent(small: float, large: float) -> float:
    return round(math.log2(large / small), 2) if small > 0 and large > 0 else 0


def _twins(ops: list[Operator], doubled: list[Operator]) -> list[Operator] | None:
    """A larger input can add a kernel (a window shift, say), so pair them in order by name."""
    remaining = iter(doubled)
    twins = [next((other for other in remaining if other.name == op.name), None) for op in ops]
    return [twin for twin in twins if twin] if all(twins) else None


def describe(traced: Trace, size: int, doubled: Trace | None = None) -> dict[str, Any]:
    """Merges equal operators. `doubled`, traced at twice the size, shows how each one grows."""
    rows = [
        {
            key: round(value) if isinstance(value, float) else value
            for key, value in asdict(op).items()
            if value or key not in OPTIONAL
        }
        for op in traced.operators
    ]
    twins = _twins(traced.operators, doubled.operators) if doubled else None
    position_parameters = 0
    if doubled and twins:
        for row, op, twin in zip(rows, traced.operators, twins, strict=True):
            if op.macs:
                row["macs_exponent"] = _exponent(op.macs, twin.macs)
            row["bytes_exponent"] = _exponent(op.bytes_mixed, twin.bytes_mixed)
        added = max(doubled.parameters - traced.parameters, 0)
        position_parameters = added // (3 if traced.input == "image" else 1)
    counts = Counter(json.dumps(row) for row in rows)
    return {
        "input": traced.input,
        "input_size": size,
        "fixed_input_size": not twins,
        "parameters": traced.parameters,
        "position_parameters": position_parameters,
        "frozen_parameters": traced.frozen_parameters,
        **({"warnings": traced.warnings} if traced.warnings else {}),
        **({"saved_in": traced.saved_in} if traced.saved_in else {}),
        "operators": [{"count": count, **json.loads(text)} for text, count in counts.items()],
    }
