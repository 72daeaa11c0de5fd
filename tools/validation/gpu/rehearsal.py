"""Rehearses a case's script on fake tensors, beside the same script run for real."""

import sys
from typing import Any

from .bench import Bench, gpu_stage
from .runner import Result
from .training import compare_memory

FLOPS_TOLERANCE = 0.02


def compare_settings(bench: Bench, name: str, result: Result, candidate: Any) -> None:
    # Adapters that are not PEFT's show as the trainable parameters, and not as a rank.
    settings = {key: value for key, value in bench.case(name).recipe.items() if key != "lora"}
    for key, value in settings.items():
        learnt = candidate["recipe"][key]
        result.require(
            learnt == value, f"it learnt {key}={learnt}, and the script ran with {value}"
        )


def compare_loader(result: Result, profile: Any, real: dict[str, Any]) -> None:
    result.require(profile["loader_probe"], "it did not time the loader")
    for run in (profile["loader_probe"] or {}).get("runs", []):
        if run["workers"] == real.get("workers"):
            result.compare("loader's samples/s", run["samples_per_s"], real["loader_samples_per_s"])


def rehearse(bench: Bench, name: str, result: Result) -> None:
    case = bench.case(name)
    # Timing the loader at every count of workers takes what time it is given.
    flags = ("--rehearse", "--no-gpu-probe", "--time-limit", "2m" if bench.dry_run else "30s")
    profile = bench.profile(result, *flags, "--", sys.executable, *bench.script(case))
    learnt = profile["rehearsal"]
    result.keep(rehearsal=learnt)
    saved = bench.save_profile(result, result.name, profile)
    real = bench.real(result, name)
    for key in ("parameters", "trainable_parameters"):
        result.compare(key.replace("_", " "), learnt[key], real.get(key), within=0)
    result.compare("FLOPs", learnt["forward_flops"], real.get("forward_flops"), FLOPS_TOLERANCE)
    compare_loader(result, profile, real)

    rehearsed, stated = (
        bench.predict(result, "--profile", saved),
        bench.predict(result, *case.flags),
    )
    result.keep(estimate=rehearsed)
    compare_settings(bench, name, result, rehearsed)
    rate = gpu_stage(rehearsed)["samples_per_s"]
    result.compare("samples/s", rate, real.get("samples_per_s"))
    compare_memory(bench, result, rehearsed, real)
    result.note(
        "Beside the same job given by flags, its rate is"
        f" {rate / gpu_stage(stated)['samples_per_s'] - 1:+.1%} and its memory"
        f" {rehearsed['gpu_memory_gib'] / stated['gpu_memory_gib'] - 1:+.1%}."
    )
