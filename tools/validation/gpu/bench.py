"""What the parts work with: the bundle's programs, the host's GPU and the folder of results."""

import dataclasses
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .cases import CASES, JOBS, Case
from .runner import PartError, Result, write_whole

DRY_RUN = "dry-run"  # in a GPU's place, a name that advisor refuses
MOST_WORKERS = 8
REFUSED = 3  # advisor's exit code for a job that does not fit, which is an answer too
NO_INPUT = ("--loader", "synthetic")
Environment = Mapping[str, str] | None


def words_of(command: tuple[object, ...]) -> list[str]:
    """They go to the log too, which is the part's standard error."""
    words = list(map(str, command))
    print("$", shlex.join(words), file=sys.stderr, flush=True)
    return words


def last_words(result: Result) -> str:
    lines = result.log.read_text(errors="replace").rpartition("\n$ ")[2].splitlines()[1:]
    return " ".join(" ".join(lines[-3:]).split())[-300:]


def run(result: Result, *command: object, env: Environment = None, also: int = 0) -> str:
    """Its standard output. Its errors reach the log as they come, so a hang leaves them there."""
    words = words_of(command)
    done = subprocess.run(
        words, stdout=subprocess.PIPE, text=True, env=os.environ | dict(env or {})
    )
    if done.returncode not in (0, also):
        name = " ".join(Path(word).name for word in words[:2])
        raise PartError(f"{name} exited with {done.returncode}: {last_words(result)}")
    return done.stdout


def gpu_stage(candidate: Any) -> Any:
    return next(stage for stage in candidate["stages"] if stage["name"] == "gpu")


@dataclasses.dataclass(frozen=True)
class Bench:
    bundle: Path
    output: Path
    scratch: Path
    gpu: str  # as advisor's --gpu takes it
    nvml_gpu: str  # as nvidia-smi's -i does
    cuda: str | None  # the major version of the bundle's module that suits this PyTorch
    dry_run: bool

    def case(self, name: str) -> Case:
        return CASES[name].tiny() if self.dry_run else CASES[name]

    def gpu_environment(self, cuda: str | None = None) -> dict[str, str]:
        """For advisor to use that CUDA module, and the nvJPEG beside it."""
        folder = self.bundle / f"cuda/{cuda or self.cuda}"
        module = folder / "libadvisor_cuda.so"
        if self.dry_run:
            module = self.bundle / "simulated/libfake_gpu.so"
        if not module.exists():
            raise PartError(f"the bundle has no {module.relative_to(self.bundle)}")
        libraries = filter(None, [os.environ.get("ADVISOR_CUDA_LIBRARY_PATH"), str(folder)])
        return {
            "ADVISOR_CUDA_MODULE": str(module),
            "ADVISOR_CUDA_LIBRARY_PATH": ":".join(libraries),
            **({"LD_LIBRARY_PATH": str(module.parent)} if self.dry_run else {}),
        }

    def advisor(self, result: Result, *args: object, env: Environment = None) -> Any:
        return json.loads(run(result, self.bundle / "bin/advisor", *args, env=env, also=REFUSED))

    def profile(self, result: Result, *args: object, env: Environment = None) -> Any:
        return self.advisor(result, "profile", "--python", sys.executable, *args, env=env)

    def predict(self, result: Result, *args: object) -> Any:
        machine = ("--gpu", self.gpu, *NO_INPUT)
        return self.advisor(result, "predict", *args, *machine, "--format", "json")

    def save_profile(self, result: Result, name: str, profile: Any) -> Path:
        """Keeps it among the results, and returns a copy to work on."""
        working = self.scratch / f"{name}.json"
        write_whole(working, json.dumps(profile))
        kept = json.loads(working.read_text())
        if self.dry_run:
            for seen in filter(None, [*kept["gpu_rates"], kept["trace"], kept["gpu_probe"]]):
                seen["gpu"] = DRY_RUN
        write_whole(self.output / f"profiles/{name}.json", json.dumps(kept, indent=1))
        job = ("--profile", working, "--samples", "1M", "--format", "json")
        plan = self.advisor(result, "recommend", *job)
        result.require(plan["recommendation"], f"recommend finds no machine for {name}.json")
        return working

    def script(self, case: Case, *more: object) -> list[object]:
        """The case's script and its arguments. Images get workers enough to keep a GPU busy."""
        workers = min(MOST_WORKERS, max(1, len(os.sched_getaffinity(0)) - 2))
        return [case.script, *case.flags, f"--workers={0 if case.is_language else workers}", *more]

    def measuring(self, figures: Path, *options: object) -> list[object]:
        """The words before a script that have it measured."""
        timing = ("--timing-s", 0.05, "--on-cpu") if self.dry_run else ()
        settings = ("--output", figures, "--nvml-gpu", self.nvml_gpu, *timing, *options)
        return [sys.executable, JOBS / "measure.py", *settings]

    def real(self, result: Result, name: str) -> dict[str, Any]:
        """What an earlier part measured of that case. If it failed, this one goes on without."""
        figures: dict[str, Any] = Result.load(self.output, name).data.get("real", {})
        result.require("samples_per_s" in figures, f"{name} left no rate to compare with")
        return figures
