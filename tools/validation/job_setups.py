"""The published whole jobs, and the GPU rates that came with them, as rows of the observations.

What a source leaves to its code or its notes is model-labelled here.
"""

from collections.abc import Iterator

from common.tables import Record, Row

from .step_setups import training

# These repeat runs that the table has already: among the language runs, or as a whole job, whose
# rate includes its validation.
REPEATED = ("llmq", "torchtitan", "torchtune", "philschmid")
# rasbt's script has a batch of 8 until its last step, and fuses AdamW before it goes to bf16.
# That step's 22.5 GB are of the largest batch that fits, so its A100 is one of 40 GB.
RASBT_BATCH, RASBT_LARGER_BATCH = 8, 32
# The flags that say what a job's own columns and notes state, and its `advisor_args` leave out.
STATED = {
    "ps-bert-a10g": "--validation-samples 3080",
    "ps-bert-a10g-compiled": "--validation-samples 3080 --optimizer adamw-fused",
    "tinyllama-22b": "--software liger",  # the nearest to its own fused norm, loss and SwiGLU
}


def as_rasbt_ran(row: Row) -> Record:
    narrow = "16-bit weights" in row["notes"] or row["compile"] == "yes"
    batch = RASBT_LARGER_BATCH if "larger batch" in row["notes"] else RASBT_BATCH
    return {
        **training({**row, "gpu_id": "a100-sxm4-40gb", "batch_per_gpu": str(batch)}),
        "precision": "bf16-true" if narrow else row["precision"],
        "optimizer": "adamw-fused" if narrow else "adamw",
        "attention": "plain" if "plain attention" in row["notes"] else "fused",
    }


def job_rates(rows: list[Row]) -> Iterator[Record]:
    """Leaves out the runs whose GPU, batch or input size is not known."""
    for row in rows:
        is_told = all(row[key] for key in ("gpu_id", "batch_per_gpu", "input_size"))
        if row["source"] in REPEATED or not (is_told or row["source"] == "rasbt"):
            continue
        yield {
            "kind": "rate",
            **(as_rasbt_ran(row) if row["source"] == "rasbt" else training(row)),
            **({"optimizer": "adam"} if "Adam" in row["notes"] else {}),
            "compile": row["compile"] == "yes",
            "nodes": 1,
            "samples_per_s": row["samples_per_s"],
        }


def whole_jobs(rows: list[Row]) -> Iterator[Record]:
    """Leaves out the jobs that their table does not describe in flags."""
    for row in rows:
        if not row["advisor_args"]:
            continue
        flags = [
            row["advisor_args"],
            "--compile" if row["compile"] == "yes" else "",
            STATED.get(row["id"], ""),
            # NVIDIA's code collates bytes, and normalizes on the GPU.
            "--loader pytorch-uint8" if row["id"].startswith("dle-eff") else "",
        ]
        yield {
            "kind": "job",
            **{key: row[key] for key in ("id", "source", "hours", "match", "stack_kind")},
            "compile": row["compile"] == "yes",
            "flags": " ".join(filter(None, flags)),
            "phases": row["phases_scored"],
        }
