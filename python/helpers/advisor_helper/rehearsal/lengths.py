"""What the loader's many batches add to the few that were rehearsed."""

from __future__ import annotations

import copy
import math
import statistics
from typing import Any

from .passes import Pass
from .timing import Batches

PARTS = 512
Z_90 = 1.2816
TAIL_SHARE = 0.05
NOTABLE = 1.05


def _at(ordered: list[float], share: float) -> float:
    return ordered[min(int(share * len(ordered)), len(ordered) - 1)]


def _mean_longest(parts: list[float], batch: int) -> float:
    """Of so many that are drawn at random."""
    chances = [(place / len(parts)) ** batch for place in range(len(parts) + 1)]
    return sum(part * (b - a) for part, a, b in zip(parts, chances, chances[1:], strict=False))


def _longest(padded: list[float], seen_share: float, limit: float) -> float:
    """In the whole dataset. Past those that were seen, the lengths are taken to thin out
    exponentially."""
    tail = padded[-max(round(TAIL_SHARE * len(padded)), 2) :]
    further = (statistics.mean(tail) - tail[0]) * math.log(1 / seen_share)
    return max(min(padded[-1] + further, limit), padded[-1])


def _lengths(seen: Batches, job: dict[str, Any]) -> dict[str, Any]:
    batch, padded = int(job["recipe"]["batch_size"]), sorted(seen.padded)
    shares = [(place + 0.5) / PARTS for place in range(PARTS)]
    rows = sorted(max(row, 1.0) for row in seen.rows)
    parts = [_at(rows, share) for share in shares] if rows else []
    is_constant = padded[0] == padded[-1]
    mean = statistics.mean(padded)
    if not parts or not (is_constant or 1 / NOTABLE < _mean_longest(parts, batch) / mean < NOTABLE):
        # No mask shows the rows, or they are grouped by length. These give the same batches.
        parts = [_at(padded, share**batch) for share in shares]
    count = min(len(padded) * batch, job["samples"] or math.inf)
    seen_share = count / (job["samples"] or count)
    return {
        "parts": parts,
        "longest": math.ceil(_longest(padded, seen_share, job["max_length"] or math.inf)),
        "rows_read": count,
        "error": Z_90
        * statistics.pstdev(padded)
        / mean
        * math.sqrt((1 - seen_share) * batch / count),
        "is_constant": is_constant,
    }


def with_batches(job: dict[str, Any], seen: Batches, passes: list[Pass]) -> dict[str, Any]:
    if job["model"]["input"] == "text":
        # A model may cut or join what the loader gives it, and those lengths are then not its own.
        size, padded = job["model"]["input_size"], seen.padded
        is_own = padded and min(padded) / 2 <= size <= 2 * max(padded)
        return {**job, "lengths": _lengths(seen, job)} if is_own else job
    ratio = seen.most_bytes / max(each.batch_bytes for each in passes) if seen.most_bytes else 1
    if ratio > NOTABLE:  # memory must allow for the largest batch
        job = copy.deepcopy(job)
        for op in job["model"]["operators"]:
            for key in ("saved_bytes_fp32", "saved_bytes_mixed", "block_input_bytes"):
                op[key] = round(ratio * op.get(key, 0))
        note = {"code": "rehearsal-larger-batches", "place": "", "name": "", "number": ratio}
        job["notes"].append(note)
    return job
