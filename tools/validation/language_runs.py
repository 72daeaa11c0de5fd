"""Predicts the published language runs that a recipe can describe. Nothing is fitted to them."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

from common.tables import Record, Row
from loaders.bench import advisor

from .whole_runs import errors_phrase, flags

PRECISIONS = {"bf16": "bf16-true", "bf16-mixed": "bf16", "fp16-mixed": "amp"}
# What a recipe cannot say yet must be as a plain trainer has it.
PLAIN = {
    **dict.fromkeys(("tp", "pp", "cp", "ep"), "1"),
    **dict.fromkeys(("compile", "fused_loss"), "no"),
    "offload": "none",
    "packing": "yes",
}
SOUND_FLAGS = {"gpu-variant-assumed", "oom-inferred"}


def can_be_said(row: Row) -> bool:
    return (
        all(row[key] == value for key, value in PLAIN.items())
        and row["method"] in ("full", "lora")
        and row["precision"] in PRECISIONS
        and row["zero"] in ("0", "3")
        and row["gpus"] == row["gpus_per_node"]
        and all(row[key] for key in ("micro_batch", "checkpointing"))
        and set(row["flags"].split()) <= SOUND_FLAGS
    )


def language_run(row: Row) -> Record:
    rate = row["tokens_per_s_per_gpu"]
    return {
        "kind": "language",
        **{key: row[key] for key in ("id", "source", "gpu", "gpus", "global_batch")},
        "model": row["config"],
        "input_size": row["seq_len"],
        "batch_size": row["micro_batch"],
        "precision": PRECISIONS[row["precision"]],
        "recompute": row["checkpointing"],
        "sharding": "fsdp" if row["zero"] == "3" else "ddp",
        "lora": row["lora_rank"],
        "attention": "plain" if row["attention"] == "eager" else "fused",
        "samples_per_s": rate and float(rate) * int(row["gpus"]) / int(row["seq_len"]),
        "peak_gib": row["peak_reserved_gib"] or row["peak_device_gib"],
        "out_of_memory": row["oom"] == "yes",
    }


def predict(row: Row, configs: Path) -> Any:
    """None for an architecture or a GPU that advisor does not know."""
    job = "input_size batch_size global_batch precision recompute sharding lora attention gpu gpus"
    asked = ("--model", configs / row["model"], *flags(row, job), "--format=json")
    try:
        return advisor("predict", *asked, codes=(0, 3))
    except RuntimeError:
        return None


def error_row(name: str, ratios: list[float]) -> list[str]:
    return [name, str(len(ratios)), errors_phrase(ratios), f"{median(ratios) - 1:+.1%}"]


def share_row(name: str, verdicts: list[bool]) -> list[str]:
    return [name, str(len(verdicts)), f"{sum(verdicts) / len(verdicts):.0%} of them", ""]


def score(table: list[Row], configs: Path) -> list[list[str]]:
    """Its rows of docs/accuracy.md. Their counts show it if a run stops being read."""
    rows = [row for row in table if row["kind"] == "language"]
    with ThreadPoolExecutor(2) as pool:
        answers = pool.map(lambda row: predict(row, configs), rows)
    read = [(row, ours) for row, ours in zip(rows, answers, strict=True) if ours]
    ran = [(row, ours) for row, ours in read if row["out_of_memory"] == "false"]
    timed = [(row, ours["samples_per_s"]) for row, ours in ran if row["samples_per_s"]]
    ratios = [(row, rate["mid"] / float(row["samples_per_s"])) for row, rate in timed]
    return [
        error_row("Language runs: speed", [ratio for _, ratio in ratios]),
        error_row(
            "The same, in bf16-true", [r for row, r in ratios if row["precision"] == "bf16-true"]
        ),
        share_row(
            "Language runs inside the range",
            [rate["low"] <= float(row["samples_per_s"]) <= rate["high"] for row, rate in timed],
        ),
        error_row(
            "Language runs: peak memory",
            [
                ours["gpu_memory_gib"] / float(row["peak_gib"])
                for row, ours in ran
                if row["peak_gib"]
            ],
        ),
        share_row("Language runs that fitted and are said to", [ours["fits"] for _, ours in ran]),
        share_row(
            "Language runs that did not fit and are refused",
            [not ours["fits"] for row, ours in read if row["out_of_memory"] == "true"],
        ),
    ]
