"""Trains a case for real, puts our prediction beside it, and saves it as an Observation."""

import json
from typing import Any

from .bench import NO_INPUT, Bench, gpu_stage, run
from .cases import Case
from .rows import rows_of
from .runner import PartError, Result

FIRST_RECIPE = "llama"
LEAST_LOADER_LEAD = 1.3  # over the training; any nearer, and the GPU may have waited for it


def train(bench: Bench, result: Result, case: Case, count: bool) -> dict[str, Any]:
    figures = bench.scratch / f"{result.name}.measured"
    try:
        run(result, *bench.measuring(figures, *["--count"] * count), *bench.script(case))
    except PartError as error:
        if not figures.exists():
            raise
        result.require(False, str(error))
    real: dict[str, Any] = json.loads(figures.read_text())
    result.keep(real=real)
    return real


def measured_with(case: Case) -> list[str]:
    return [f"--measured-with={key}={str(value).lower()}" for key, value in case.recipe.items()]


def compare_memory(bench: Bench, result: Result, candidate: Any, real: dict[str, Any]) -> None:
    calibration = bench.bundle / "share/advisor/profiles/calibration/memory.json"
    context_gib = json.loads(calibration.read_text())["constants"]["context_gib"]
    whole_gib = candidate["gpu_memory_gib"]
    result.compare("allocated GiB", candidate["gpu_allocated_gib"], real.get("allocated_gib"))
    result.compare("reserved GiB", whole_gib - context_gib, real.get("reserved_gib"))
    result.compare("NVML's GiB", whole_gib, real.get("device_gib"))


def compare_estimate(bench: Bench, result: Result, estimate: Any, real: dict[str, Any]) -> None:
    if real.get("out_of_memory"):
        result.note(
            f"It ran out of memory, and we had {'accepted' if estimate['fits'] else 'refused'} it."
        )
        return
    if not estimate["fits"]:
        result.note(f"It ran, and we had refused it: {estimate['reason']}")
    rate, rates = real["samples_per_s"], gpu_stage(estimate)["range"]
    result.compare("samples/s", rates["mid"], rate)
    compare_memory(bench, result, estimate, real)
    if not bench.dry_run:
        result.require(real.get("device_gib"), "NVML gave no figure for the memory")
        if not rates["low"] <= rate <= rates["high"]:
            result.note(
                f"The rate is outside our range, {rates['low']:.4g} to {rates['high']:.4g}."
            )


def compare_scaled(bench: Bench, result: Result, case: Case, rate: float) -> None:
    """How well one measurement carries over to another recipe."""
    first = bench.case(FIRST_RECIPE)
    path = bench.output / f"parts/{FIRST_RECIPE}.json"
    if case == first or (case.model, case.input_size) != (first.model, first.input_size):
        return
    real = Result.load(bench.output, FIRST_RECIPE).data.get("real", {}) if path.exists() else {}
    if "samples_per_s" in real:
        anchor = (f"--gpu-rate={bench.gpu}={real['samples_per_s']}", *measured_with(first))
        scaled = gpu_stage(bench.predict(result, *case.flags, *anchor))
        result.compare(f"scaled from {FIRST_RECIPE}", scaled["samples_per_s"], rate)


def add_to_profile(bench: Bench, result: Result, case: Case, rate: float) -> None:
    """One profile holds the rates of every recipe of a model at one input size."""
    name = f"{case.model.removesuffix('.json')}-{case.input_size}"
    earlier = bench.scratch / f"{name}.json"
    job = ["--profile", str(earlier)] if earlier.exists() else [*case.flags, *NO_INPUT]
    seen = (f"--gpu-rate={bench.gpu}={rate}", *measured_with(case))
    saved = bench.save_profile(result, name, bench.profile(result, *job, *seen, "--no-gpu-probe"))
    recipe = case.flags[2:]
    stage = gpu_stage(bench.predict(result, "--profile", saved, *recipe))
    is_repeated = stage["basis"] == "measured" and abs(stage["samples_per_s"] / rate - 1) < 0.01
    result.require(
        is_repeated, f"{name}.json gives {stage['samples_per_s']} ({stage['basis']}) for {rate}"
    )


def measure(bench: Bench, name: str, result: Result, count: bool = False) -> None:
    case = bench.case(name)
    real = train(bench, result, case, count)
    estimate = bench.predict(result, *case.flags)
    result.keep(estimate=estimate)
    compare_estimate(bench, result, estimate, real)
    model = bench.profile(result, *case.flags, "--no-gpu-probe")["model"]
    if "parameters" in real and not case.recipe.get("lora"):
        counted = real["parameters"]
        result.require(
            model["parameters"] == counted, f"{case.model} is not of {counted} parameters"
        )
    rate = real.get("samples_per_s")
    # With no workers the host draws each batch itself, and that is part of any such job's step.
    if rate and real.get("workers") and real["loader_samples_per_s"] < LEAST_LOADER_LEAD * rate:
        raise PartError("the loader barely kept up, so this is not the GPU's rate, and is not kept")
    result.keep(rows=list(rows_of(bench, name, real, estimate["gpu"], model)))
    if rate:
        compare_scaled(bench, result, case, rate)
        add_to_profile(bench, result, case, rate)
