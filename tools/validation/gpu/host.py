"""What the host has: its GPU, its PyTorch, and what advisor finds of NVIDIA's libraries."""

import importlib.util
import os
import platform
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

from .bench import Bench, run
from .runner import Result

NEEDED = (
    "PyTorch",
    "Injection library",
    "CUDA module",
    "GPU",
    "CUPTI",
    "cuBLASLt",
    "cuDNN",
    "nvJPEG",
    "Sandbox",
)
MOST_IDLE_MIB = 1024


def first_visible_gpu() -> str:
    return os.environ.get("CUDA_VISIBLE_DEVICES", "").partition(",")[0] or "0"


def smi_query(gpu: str, fields: str, form: str = "csv,noheader,nounits") -> list[str]:
    return ["nvidia-smi", "-i", gpu, f"--query-gpu={fields}", f"--format={form}"]


def gpu_name(gpu: str) -> str | None:
    try:
        return subprocess.check_output(smi_query(gpu, "name"), text=True, timeout=20).strip()
    except (OSError, subprocess.SubprocessError):
        return None


def pytorchs_cuda() -> str | None:
    """Its major version, read without the seconds that importing PyTorch takes."""
    package = importlib.util.find_spec("torch")
    if not package or not package.origin:
        raise ModuleNotFoundError(f"{sys.executable} has no PyTorch. Run this with one that has")
    version = runpy.run_path(str(Path(package.origin).with_name("version.py")))["cuda"]
    return str(version).partition(".")[0] if version else None


def examine(bench: Bench, result: Result) -> None:
    result.keep(
        system=platform.platform(),
        vcpus=len(os.sched_getaffinity(0)),
        shared_memory_gib=shutil.disk_usage("/dev/shm").total / 2**30,
        cuda_module=bench.cuda,
    )
    flags = ("--python", sys.executable, "--format", "json")
    checks = bench.advisor(result, "doctor", *flags, env=bench.gpu_environment())["checks"]
    result.keep(doctor=checks)
    found = {check["name"]: check for check in checks}
    for name in NEEDED:
        check = found.get(name, {"present": False, "detail": "not looked for"})
        result.require(check["present"], f"{name}: {check['detail']}")
    versions = (name for name in NEEDED if name in found and "/" not in found[name]["detail"])
    result.note("; ".join(f"{name}: {found[name]['detail']}" for name in versions))
    if not bench.dry_run:
        (bench.output / "logs/nvidia-smi.txt").write_text(run(result, "nvidia-smi", "-q"))
        used_mib = float(run(result, *smi_query(bench.nvml_gpu, "memory.used")))
        result.keep(idle_gib=used_mib / 1024)
        result.require(
            used_mib < MOST_IDLE_MIB, f"the GPU is not idle: {used_mib:.0f} MiB are in use"
        )
