"""What the command's processes tell advisor, as files in a folder that they share with it."""

from __future__ import annotations

import json
import os
import sys
import time
import traceback
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

from ..user_code import HELPERS

notes: dict[str, dict[str, Any]] = {}  # the first of each code
settings: dict[str, Any] = {}  # of the recipe, by key, where only a library's call shows them


def folder() -> Path:
    return Path(os.environ["ADVISOR_REHEARSAL"])


def seconds_left() -> float:
    return float(os.environ["ADVISOR_REHEARSAL_ENDS"]) - time.time()


def send(name: str, content: Any = None) -> None:
    partial = folder() / f"{name}.{os.getpid()}"
    partial.write_text(json.dumps(content), encoding="utf-8")
    partial.replace(folder() / name)


def is_users(file: str) -> bool:
    libraries = ("-packages/", f"{sys.base_prefix}/lib/", f"{sys.prefix}/bin/", str(HELPERS))
    return not file.startswith("<frozen") and not any(part in file for part in libraries)


def _line_of(entry: traceback.FrameSummary) -> str:
    file = entry.filename.rpartition("-packages/")[2].removeprefix(f"{Path.cwd()}/")
    return f"{file}:{entry.lineno}"


def place_in(stack: list[traceback.FrameSummary]) -> str:
    """The user's own innermost line, and the innermost one of a library that it called."""
    own = library = ""
    for entry in stack:
        if is_users(entry.filename) and entry.line:
            own, library = _line_of(entry), ""
        elif "-packages/" in entry.filename and "-packages/torch/" not in entry.filename:
            library = _line_of(entry)
    return f"{own} (in {library})" if own and library else own or library


def place(frame: FrameType | None = None) -> str:
    return place_in(traceback.extract_stack(frame))


def note(code: str, name: str = "", number: float = 0) -> None:
    if code not in notes:
        notes[code] = {"code": code, "place": place(), "name": name, "number": number}


def send_failure(code: str, name: str, where: str) -> None:
    send("failure", {"code": code, "place": where, "name": name, "number": 0})


def give_up(code: str, name: str = "", where: str = "") -> NoReturn:
    """An exception could be caught by the script, which would then train on something else."""
    send_failure(code, name, where or place())
    send("done")
    os._exit(1)
