"""Operators to the JSON of a model description."""

import json
import math
from collections import Counter
from dataclasses import asdict
from typing import Any

from .trace import Operator


def _exponent(small: float, large: float) -> float:
    return round(math.log2(large / small), 2) if small > 0 and large > 0 else 0


def operator_rows(ops: list[Operator], doubled: list[Operator] | None = None) -> list[Any]:
    """Merges equal operators. `doubled`, traced at twice the size, shows how each one grows."""
    rows = [
        {k: round(v) if isinstance(v, float) else v for k, v in asdict(op).items()} for op in ops
    ]
    if doubled is not None:
        # A larger input can add a kernel (a window shift, say), so pair them in order by name.
        remaining = iter(doubled)
        for row, op in zip(rows, ops, strict=True):
            twin = next(other for other in remaining if other.name == op.name)
            row["macs_exponent"] = _exponent(op.macs, twin.macs)
            row["bytes_exponent"] = _exponent(op.bytes_mixed, twin.bytes_mixed)
    counts = Counter(json.dumps(row) for row in rows)
    return [{"count": count, **json.loads(text)} for text, count in counts.items()]
