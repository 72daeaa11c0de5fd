"""The published peaks of GPU memory, as rows of the table of observations."""

from collections.abc import Iterator

from common.tables import Record, Row

from .step_setups import training


def peaks(measured: list[Row], timed: list[Row]) -> Iterator[Record]:
    """litgpt's other recipes quantize weights, which is not modelled."""
    kept = [r for r in measured if r["source"] != "litgpt" or "/lora.yaml" in r["notes"]]
    kept = [r for r in kept if r["source"] != "litgpt" or r["gpus"] == "1"]
    for row in kept + [r for r in timed if "FSDP" in r["notes"]]:  # those show that they fitted
        mib = row.get("peak_mib")
        yield {
            "kind": "memory",
            **training(row),
            # Sizes and heads of one model are held out together.
            "family": row["model"].split("_")[0]
            if mib and row["source"] != "litgpt"
            else row["source"],
            "peak_gib": float(mib) / 1024 if mib else 0,
            "tensors_only": bool(mib) and row["kind"] == "torch_max_allocated",
        }
