"""The routes that measure on a GPU, each beside the real run of the same case."""

import shlex
import sys
from typing import Any

from .bench import NO_INPUT, Bench, gpu_stage, run
from .cases import Case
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


def traced_command(bench: Bench, case: Case) -> str:
    script = shlex.join(map(str, [sys.executable, *bench.script(case)]))
    if not bench.dry_run:
        return f"exec {script}"
    # No driver loads the library into a CPU's training, so where it is asked for a stand-in runs.
    stand_in = shlex.join([str(bench.bundle / "simulated/fake-trainer"), "forever", "0"])
    is_traced = '[ -n "$CUDA_INJECTION64_PATH" ]'
    return f"if {is_traced}; then exec {stand_in}; else LD_LIBRARY_PATH= exec {script}; fi"


def injection(bench: Bench, name: str, result: Result, alone: bool = False) -> None:
    """Traces the script through CUPTI, after writes that the sandbox must throw away.

    `alone` gives no flag of the job, as a new user would not, so the script is rehearsed first.
    """
    case, folder = bench.case(name), bench.scratch / result.name
    folder.mkdir()
    before = {"checkpoint": "kept", "old-checkpoint": "kept"}
    for file, text in before.items():
        (folder / file).write_text(text)
    writes = f"cd {shlex.quote(str(folder))} && echo x | tee checkpoint new && rm old-checkpoint"
    limit = "3m" if bench.dry_run else "60s" if alone else "35s"
    flags = ["--time-limit", limit, *([] if alone else [*case.flags, *NO_INPUT])]
    if bench.dry_run:  # on a GPU, reading these is part of the check
        flags += ["--trace-gpu", bench.gpu, "--trace-precision", case.recipe["precision"]]
    command = ("--train-cmd", f"{writes} && {traced_command(bench, case)}", "--no-gpu-probe")
    profile = bench.profile(result, *flags, *command, env=bench.gpu_environment())
    after = {file.name: file.read_text() for file in folder.iterdir()}
    result.require(after == before, f"the command's writes were kept, and left {after}")
    result.require(profile["model"], "the command was not rehearsed, so there is no model")
    trace = profile["trace"] or {}
    result.require(trace.get("recorder") == "cupti", "the command was not traced through CUPTI")
    if trace:
        note_steps(result, trace)
    compare_route(bench, name, result, profile, "measured")
