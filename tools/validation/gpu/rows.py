"""A real run, as rows of the table that tools/validation/observations.py makes."""

import json
import shutil
from collections.abc import Iterator
from typing import Any

from .bench import DRY_RUN, Bench
from .cases import JOBS, Case

SOURCE = "gpu-check"
FAMILIES = {"resnet50": "resnet", "mobilenetv2_100": "mobile"}


def share_of_peak(bench: Bench, case: Case, rate: float, gpu: str, model: Any) -> float:
    """As in the published runs, causal attention counts half and frozen weights two thirds."""
    gpus = json.loads((bench.bundle / "share/advisor/catalogs/gpus.json").read_text())["gpus"]
    card = next(each for each in gpus if each["id"] == gpu)
    flops_a_mac = {"matmul": 4 if case.recipe["lora"] else 6, "attention": 3}
    flops = sum(
        flops_a_mac.get(op["kind"], 0) * op["count"] * op["macs"] for op in model["operators"]
    )
    return float(rate * flops / 1e12 / card.get("fp16_tflops", card["fp32_tflops"]))


def rows_of(
    bench: Bench, name: str, real: dict[str, Any], gpu: str, model: Any
) -> Iterator[dict[str, Any]]:
    case, rate = bench.case(name), real.get("samples_per_s")
    recipe = dict(case.recipe)
    recipe["global_batch"] = recipe["batch_size"] * recipe.pop("accumulation", 1)
    source, machine = (DRY_RUN, DRY_RUN) if bench.dry_run else (SOURCE, gpu)
    row = {
        "id": f"{source}-{machine}-{name}",
        "source": source,
        "code_base": source,
        "software_version": f"pytorch {real['pytorch']}" if rate else "",
        "model": case.model,
        "input_size": case.input_size,
        **recipe,
        "gpu": machine,
        "gpus": 1,
        "nodes": 1,
        "scored": True,
    }
    if not case.is_language:
        row["family"] = FAMILIES[case.model]
        if rate:
            yield {**row, "kind": "rate", "samples_per_s": rate, "scales": False}
        if real.get("device_gib"):
            yield {**row, "kind": "memory", "peak_gib": real["device_gib"], "tensors_only": False}
        return
    config = bench.output / f"configs/{SOURCE}-{case.model}"
    config.parent.mkdir(exist_ok=True)
    shutil.copy(JOBS / case.model, config)
    # The search chooses these within a series, and is scored on whether it chose the fastest.
    fixed = (str(value) for key, value in recipe.items() if key not in ("batch_size", "recompute"))
    yield {
        **row,
        "kind": "language",
        "model": config.name,
        "family": source,
        "series": " ".join([source, machine, str(case.input_size), *fixed]),
        "tokens_per_gpu_s": rate and rate * case.input_size,
        "mfu": rate and share_of_peak(bench, case, rate, gpu, model),
        **{key: real.get(key) for key in ("allocated_gib", "reserved_gib", "device_gib")},
        "labelled": True,
        "out_of_memory": not rate,
    }
