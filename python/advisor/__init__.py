"""`advisor recommend`, `advisor predict` and `advisor diagnose`, for scripts.

Each keyword is the flag of that name: `batch_size=64` is `--batch-size 64`, a list repeats its
flag, `True` sets one that takes no value, and `None` or `False` leaves it out.

    plan = advisor.recommend(profile="job.json", throughput=5000, cloud="aws")
    if best := plan["recommendation"]:
        print(best["nodes"], best["instance"])
"""

import json
import logging
import os
import shutil
import subprocess
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, cast

from .results import (
    Candidate,
    CostLine,
    Diagnosis,
    Finding,
    Fix,
    Infeasible,
    Plan,
    Range,
    Recipe,
    Stage,
    Storage,
    Suggestion,
)

__all__ = [
    "AdvisorError",
    "Candidate",
    "CostLine",
    "Diagnosis",
    "Finding",
    "Fix",
    "Infeasible",
    "InputError",
    "Plan",
    "Range",
    "Recipe",
    "Stage",
    "Storage",
    "Suggestion",
    "diagnose",
    "predict",
    "recommend",
]

Scalar = str | int | float | os.PathLike[str]
Value = Scalar | Sequence[Scalar] | bool | None

_BAD_INPUT = 2
_UNMET = 3
_WARNING = "advisor: warning: "


class AdvisorError(RuntimeError):
    """Something outside the input failed: I/O, the network, a probe, or the age of the prices."""


class InputError(AdvisorError, ValueError):
    """A keyword or a file is wrong."""


def recommend(**flags: Value) -> Plan:
    """The plan. If nothing meets the target, `recommendation` is None and `infeasible` says why."""
    return cast(Plan, _run("recommend", flags))


def predict(**flags: Value) -> Candidate:
    """One configuration. If the job does not fit it, `fits` is False and `reason` says why."""
    return cast(Candidate, _run("predict", flags))


def diagnose(**flags: Value) -> Diagnosis:
    """What limits a running job. If the evidence does not decide, `bottleneck` is None."""
    return cast(Diagnosis, _run("diagnose", flags))


def _program() -> str:
    """The one that was installed with this package, even if its environment is not active."""
    if chosen := os.environ.get("ADVISOR"):
        return chosen
    try:
        files = metadata.files("advisor") or []
    except metadata.PackageNotFoundError:
        files = []
    places = [str(file.locate()) for file in files if file.parts[-2:] == ("bin", "advisor")]
    places.append(str(Path(__file__).parents[1] / "bin/advisor"))  # pip install --target
    for place in (*places, "advisor"):
        if found := shutil.which(place):
            return found
    raise AdvisorError("cannot find the advisor program. Install it again, or set ADVISOR to it.")


def _arguments(name: str, value: Value) -> list[str]:
    flag = "--" + name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return [flag] if value else []
    items = [value] if isinstance(value, str | int | float | os.PathLike) else value
    if not items or "" in items:  # an empty list must not quietly lift a filter
        raise InputError(f"{name} is empty. Name something, or leave it out.")
    return [
        f"{flag}={os.fspath(item) if isinstance(item, os.PathLike) else item}" for item in items
    ]


def _run(command: str, flags: dict[str, Value]) -> Any:
    if returned := sorted({"format", "output", "sweep"} & flags.keys()):
        raise InputError(
            f"{returned[0]} changes what is returned. Run the program itself for that."
        )
    arguments = [text for name, value in flags.items() for text in _arguments(name, value)]
    done = subprocess.run(
        [_program(), command, *arguments, "--format=json", "--output=-"],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode in (0, _UNMET) and done.stdout:
        for line in done.stderr.splitlines():
            if line.startswith(_WARNING):
                logging.getLogger(__name__).warning("%s", line.removeprefix(_WARNING))
        return json.loads(done.stdout)
    message = done.stderr.rpartition("advisor: error: ")[2].strip()
    error = InputError if done.returncode == _BAD_INPUT else AdvisorError
    raise error(message or f"advisor ended with code {done.returncode}")
