"""The published peaks of GPU memory, as rows of the table of observations.

A peak of zero says only that the run fitted, and an infinite one that it did not.
"""

import math
import re
from collections.abc import Iterator

from common.tables import Record, Row

from .step_setups import training

BEFORE_PYTORCH_2 = ("timm", "lambda-v0")
WHISPER = {"model": "whisper_tiny_encoder", "input_size": "3000"}  # frames, of 30 s


def _peak(row: Row, gib: float) -> Record:
    has_design = 0 < gib < math.inf and row["source"] != "litgpt"
    return {
        "kind": "memory",
        **training(row),
        "software": "pytorch-1" if row["source"] in BEFORE_PYTORCH_2 else "pytorch-2",
        # Sizes and heads of one model count as one design.
        "family": re.split(r"_|(?<=resnet)\d", row["model"])[0] if has_design else row["source"],
        "peak_gib": gib,
        "tensors_only": row.get("kind") == "torch_max_allocated",
    }


def _rung_above(batch: int) -> int:
    """timm's benchmark steps down through 512, 384, 256, 192 and so on, until a batch runs."""
    return max(batch * 3 // 2, 2) if batch.bit_count() == 1 else batch * 4 // 3


def peaks(measured: list[Row], timed: list[Row]) -> Iterator[Record]:
    """litgpt's other recipes quantize weights, which is not modelled."""
    kept = [r for r in measured if r["source"] != "litgpt" or "/lora.yaml" in r["notes"]]
    kept = [r for r in kept if r["source"] != "litgpt" or r["gpus"] == "1"]
    for row in kept + [r for r in timed if "FSDP" in r["notes"]]:  # those show that they fitted
        yield _peak(row, float(row.get("peak_mib") or 0) / 1024)
        if row.get("kind") == "max_batch_on_ladder":
            above = _rung_above(int(row["batch_per_gpu"]))
            yield _peak({**row, "batch_per_gpu": str(above)}, math.inf)


def job_peaks(rates: list[Row]) -> Iterator[Record]:
    """milabench's notes give what nvidia-smi showed."""
    for row in rates:
        if (mib := re.search(r"peak (\d+) MiB", row["notes"])) and row["gpu_id"]:
            named = {**row, **WHISPER} if row["model"] == "whisper-tiny encoder" else row
            yield _peak(named, int(mib[1]) / 1024)
