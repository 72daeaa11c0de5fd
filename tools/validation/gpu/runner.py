"""Runs each part in a process of its own, within its own time limit and that of the whole check."""

import contextlib
import ctypes
import dataclasses
import json
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

PR_SET_CHILD_SUBREAPER = 36
GRACE_S = 1.0  # for advisor to take its sandbox down
LEAST_SHARE = 0.25  # of its limit; with less time than that, a part would only be cut short


class PartError(Exception):
    """Ends a part, with a reason that needs no traceback."""


def write_whole(path: Path, text: str) -> None:
    """A process that is killed leaves the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(path.name + ".draft")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)


@dataclasses.dataclass
class Result:
    """What one part has found so far. Each addition is saved at once."""

    folder: Path
    name: str
    dry_run: bool
    status: str = "stopped"  # until it ends as passed or failed; or else skipped
    seconds: float = 0
    failures: list[str] = dataclasses.field(default_factory=list)
    notes: list[str] = dataclasses.field(default_factory=list)
    comparisons: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    data: dict[str, Any] = dataclasses.field(default_factory=dict)

    @staticmethod
    def load(folder: Path, name: str) -> "Result":
        return Result(folder, **json.loads((folder / f"parts/{name}.json").read_text()))

    @property
    def log(self) -> Path:
        return self.folder / f"logs/{self.name}.log"

    def save(self) -> None:
        fields = {key: value for key, value in vars(self).items() if key != "folder"}
        write_whole(self.folder / f"parts/{self.name}.json", json.dumps(fields, indent=1))

    def keep(self, **data: Any) -> None:
        self.data.update(data)
        self.save()

    def note(self, text: str) -> None:
        self.notes.append(text)
        self.save()

    def require(self, holds: object, failure: str) -> None:
        """Unlike a PartError, it lets the part go on."""
        if not holds:
            self.failures.append(failure)
            self.save()

    def compare(
        self, what: str, ours: float | None, real: float | None, within: float | None = None
    ) -> None:
        """Only a figure with a tolerance can fail. The error of an estimate is a result."""
        error = ours / real - 1 if ours is not None and real else None
        if error is not None:
            self.comparisons.append({"what": what, "ours": ours, "real": real, "error": error})
            self.save()
        if within is not None:
            is_close = error is not None and abs(error) <= within
            self.require(is_close, f"{what}: {ours} is not within {within:.0%} of {real}")


@dataclasses.dataclass(frozen=True)
class Part:
    name: str
    limit_s: float
    work: Callable[[Result], None]
    needs: str | None = None  # the part whose figures it is compared with


def living_descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, ValueError):  # it has ended
            state, parent = stat.read_bytes().rpartition(b")")[2].split()[:2]
            if state != b"Z":
                children.setdefault(int(parent), []).append(int(stat.parent.name))
    family = [os.getpid()]
    for pid in family:
        family += children.pop(pid, [])
    return family[1:]


def end_descendants() -> None:
    """One that lived on would hold the GPU, and spoil every later figure."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        end, told = time.monotonic() + GRACE_S, set[int]()
        while (living := living_descendants()) and time.monotonic() < end:
            for pid in set(living) - told:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)
            told.update(living)
            time.sleep(0.02)
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def work_in_child(part: Part, result: Result) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    log = os.open(result.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
    for stream in (1, 2):
        os.dup2(log, stream)
    try:
        part.work(result)
    except PartError as error:
        result.failures.append(str(error))
    except Exception as error:
        traceback.print_exc()
        result.failures.append(repr(error))
    result.status = "failed" if result.failures else "passed"
    result.save()


def run_part(part: Part, result: Result, limit_s: float) -> Result:
    start = time.monotonic()
    result.log.parent.mkdir(parents=True, exist_ok=True)
    result.save()
    sys.stdout.flush()
    if (child := os.fork()) == 0:
        try:
            work_in_child(part, result)
        finally:
            os._exit(0)
    try:
        while (
            not (ended := os.waitpid(child, os.WNOHANG))[0] and time.monotonic() < start + limit_s
        ):
            time.sleep(0.02)
    finally:
        end_descendants()
    result = Result.load(result.folder, result.name)
    if result.status == "stopped" and ended[0]:
        result.status = "failed"
        result.failures.append(f"its process died, with {os.waitstatus_to_exitcode(ended[1])}")
    elif result.status == "stopped":
        result.failures.append(f"it had not ended after {limit_s:.0f} s")
    result.seconds = time.monotonic() - start
    return result


def run_parts(parts: Iterable[Part], folder: Path, dry_run: bool, end: float) -> Iterator[Result]:
    """All are over by `end`, which is on the monotonic clock."""
    # Orphans then become ours, even those that left the part's session.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for part in parts:
        result = Result(folder, part.name, dry_run)
        left_s = end - time.monotonic() - 2 * GRACE_S
        if left_s < LEAST_SHARE * part.limit_s:
            result.status = "skipped"
        else:
            result = run_part(part, result, min(part.limit_s, left_s))
        result.save()
        yield result
