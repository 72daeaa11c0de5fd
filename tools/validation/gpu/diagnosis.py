"""Has `advisor diagnose` watch a job whose limit is known, and read nvidia-smi's logs of it."""

import shutil
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

from .bench import Bench, last_words, words_of
from .host import smi_query
from .runner import PartError, Result

FIELDS = (
    "timestamp,index,name,utilization.gpu,utilization.memory,"
    "memory.used,memory.total,power.draw,clocks.sm"
)
UTILIZATION_TOLERANCE = 0.15  # of the whole GPU: each samples it at other moments
HALF_BUSY = 0.5


def start_steady_job(bench: Bench, result: Result, script: list[object]) -> int:
    """Its process id, once it is past its start-up. The runner ends it with the part."""
    figures = bench.scratch / f"{result.name}.measured"
    job = subprocess.Popen(words_of((*bench.measuring(figures, "--keep-going"), *script)))
    while not figures.exists() and job.poll() is None:
        time.sleep(0.1)
    if job.poll() is not None:
        raise PartError(f"the job ended with {job.returncode}: {last_words(result)}")
    return job.pid


def start_logs(bench: Bench, result: Result) -> dict[Path, "subprocess.Popen[bytes]"]:
    commands = {
        "csv": [*smi_query(bench.nvml_gpu, FIELDS, "csv"), "--loop-ms=100"],
        "dmon": ["nvidia-smi", "dmon", "-i", bench.nvml_gpu, "-s", "pucm"],
    }
    logs = {}
    for ending, command in commands.items():
        path = bench.output / f"logs/{result.name}.{ending}"
        # Into a file it may hold its lines back, and lose them when it is stopped.
        by_line = ["stdbuf", "-oL"] if shutil.which("stdbuf") else []
        with path.open("w") as log:
            logs[path] = subprocess.Popen(words_of((*by_line, *command)), stdout=log)
    return logs


def logged_utilization(log: Path) -> float:
    column = FIELDS.split(",").index("utilization.gpu")
    whole_rows = [line.split(",") for line in log.read_text().split("\n")[1:-1]]
    percents = [float(row[column].strip(" %")) for row in whole_rows if "%" in row[column]]
    if not percents:
        raise PartError(f"nvidia-smi logged no utilization in {log.name}")
    return statistics.mean(percents) / 100


def compare_utilization(result: Result, source: str, answer: Any, logged: float) -> None:
    ours = answer["gpu_utilization"]
    result.compare(f"utilization by {source}", ours, logged)
    is_close = ours is not None and abs(ours - logged) <= UTILIZATION_TOLERANCE
    result.require(is_close, f"{source} gives a utilization of {ours}, and nvidia-smi {logged:.2f}")


def diagnose(bench: Bench, result: Result, starved: bool) -> None:
    """One worker that warps each image starves a ResNet. A Llama's tokens cost next to nothing."""
    if starved:
        script = bench.script(bench.case("resnet50"), "--workers=1", "--warps=3")
    else:
        script = bench.script(bench.case("llama"), "--workers=2")
    pid = start_steady_job(bench, result, script)
    has_smi = shutil.which("nvidia-smi")
    logs = start_logs(bench, result) if has_smi else {}
    watch = ("--pid", pid, "--seconds", 2 if bench.dry_run else 6, "--format", "json")
    try:
        answer = bench.advisor(result, "diagnose", *watch)
    finally:
        for logger in logs.values():
            logger.terminate()
    result.keep(pid=answer)
    limit, expected = answer["bottleneck"], "cpu" if starved else "gpu"
    result.note(f"With --pid, the bottleneck is {limit}.")
    if not bench.dry_run:
        result.require(limit == expected, f"the bottleneck is {expected}, and not {limit}")
    if not has_smi:
        result.note("There is no nvidia-smi, so no log was made or read.")
        result.require(bench.dry_run, "NVML's figure has nothing to be compared with")
        return
    for logger in logs.values():
        logger.wait()
    logged = logged_utilization(next(iter(logs)))
    if not bench.dry_run:
        result.require((logged < HALF_BUSY) == starved, f"the job kept the GPU {logged:.0%} busy")
        compare_utilization(result, "--pid", answer, logged)
    for log in logs:
        answer = bench.advisor(result, "diagnose", "--gpu-log", log, "--format", "json")
        result.keep(**{log.suffix[1:]: answer})
        compare_utilization(result, log.suffix[1:], answer, logged)
        # A log alone need not say which stage starves the GPU, but it must not blame the GPU.
        is_blamed = answer["bottleneck"] == "gpu"
        if not bench.dry_run:
            result.require(is_blamed != starved, f"{log.name} gives {answer['bottleneck']}")
