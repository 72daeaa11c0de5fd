"""The routes that measure on a GPU, each beside the real run of the same case."""

import shlex
import sys
from typing import Any

from .bench import NO_INPUT, Bench, gpu_stage, run
from .runner import Result

MEASURED_TOLERANCE = 0.15  # a trace is of the very job, so a larger error is a fault and not noise


def compare_route(bench: Bench, name: str, result: Result, profile: Any, basis: str) -> None:
    saved = bench.save_profile(result, result.name, profile)
    stage = gpu_stage(bench.predict(result, "--profile", saved))
    result.require(stage["basis"] == basis, f"the GPU's rate is {stage['basis']}, and not {basis}")
    within = MEASURED_TOLERANCE if basis == "measured" and not bench.dry_run else None
    real = bench.real(result, name).get("samples_per_s")
    result.compare("samples/s", stage["samples_per_s"], real, within)


def probe(
    bench: Bench, name: str, result: Result, data: bool = False, cuda: str | None = None
) -> None:
    """With `data`, the CPU's and the storage's probes run too, and nvJPEG's."""
    photos = ("--data", bench.bundle / "photos") if data else NO_INPUT
    limit = ("--time-limit", "6s" if bench.dry_run else "20s")
    flags = (*bench.case(name).flags, *photos, *limit)
    profile = bench.profile(result, *flags, env=bench.gpu_environment(cuda))
    seen = profile["gpu_probe"] or {}
    for key in ("operators", "copies", *(("decode", "sharing") if data else ())):
        result.require(seen.get(key), f"the GPU probe has no {key}")
    for warning in seen.get("warnings", []):
        result.require(False, warning)
    if data:
        result.require(profile["cpu_probe"], "there is no CPU probe")
        if not profile["storage_probe"]:
            result.note("Storage went unmeasured, as it does on a RAM disk. The log says why.")
    if seen.get("copies"):
        rates = (f"{key.removesuffix('_gb_s')} {gb_s:.4g}" for key, gb_s in seen["copies"].items())
        decoder = f" The decoder is {seen['decode']['backend']}." if seen["decode"] else ""
        result.note(f"Copies in GB/s: {', '.join(rates)}.{decoder}")
    compare_route(bench, name, result, profile, "scaled")


def note_steps(result: Result, trace: Any) -> None:
    result.keep(trace=trace)
    result.note(
        f"{trace['steps']} steps of {trace['step_ms']:.4g} ms, with {trace['compute_ms']:.4g} ms"
        f" in kernels, in {trace['precision']}, limited by the {trace['limited_by']}."
    )
    for warning in trace["warnings"]:
        result.note(warning)


def profiler_trace(bench: Bench, name: str, result: Result) -> None:
    case, trace = bench.case(name), bench.scratch / f"{result.name}.trace.json"
    run(result, *bench.measuring(bench.scratch / "unused", "--trace", trace), *bench.script(case))
    profile = bench.profile(result, *case.flags, *NO_INPUT, "--trace", trace, "--no-gpu-probe")
    seen = profile["trace"]
    shown, made = (seen["batch"], seen["image_side"]), (case.recipe["batch_size"], case.input_size)
    result.require(shown == made, f"the trace shows a batch and a side of {shown}, and not {made}")
    if bench.dry_run:
        result.require(seen["steps"], "the trace shows no steps")
        result.note("A trace of the CPU has no kernels, and gives no rate.")
        return
    note_steps(result, seen)
    compare_route(bench, name, result, profile, "measured")


def injection(bench: Bench, name: str, result: Result) -> None:
    """Traces the script through CUPTI, after writes that the sandbox must throw away."""
    case, folder = bench.case(name), bench.scratch / result.name
    folder.mkdir()
    before = {"checkpoint": "kept", "old-checkpoint": "kept"}
    for file, text in before.items():
        (folder / file).write_text(text)
    # No driver loads the library into a CPU's training, so a stand-in does.
    stand_in: list[object] = [bench.bundle / "simulated/fake-trainer", "forever", 0]
    trainer = stand_in if bench.dry_run else [sys.executable, *bench.script(case)]
    writes = f"cd {shlex.quote(str(folder))} && echo x | tee checkpoint new && rm old-checkpoint"
    command = f"{writes} && exec {shlex.join(map(str, trainer))}"
    stated = ("--trace-gpu", bench.gpu, "--trace-precision", case.recipe["precision"])
    named = stated if bench.dry_run else ()  # on a GPU, reading these is part of the check
    flags = (*case.flags, *NO_INPUT, "--no-gpu-probe", "--time-limit", "35s", *named)
    profile = bench.profile(result, *flags, "--train-cmd", command, env=bench.gpu_environment())
    after = {file.name: file.read_text() for file in folder.iterdir()}
    result.require(after == before, f"the command's writes were kept, and left {after}")
    trace = profile["trace"] or {}
    result.require(trace.get("recorder") == "cupti", "the command was not traced through CUPTI")
    if trace:
        note_steps(result, trace)
    compare_route(bench, name, result, profile, "measured")
