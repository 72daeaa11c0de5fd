"""Imports a function from the user's file, and reports its failures as theirs."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
import traceback
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path
from typing import Any, TextIO

BAD_USAGE = 64
HELPERS = Path(__file__).resolve().parents[1]


class UsageError(Exception):
    """The fault lies in how the function was named or what it returned."""


def _import(path: Path) -> Any:
    packages = list(takewhile(lambda folder: (folder / "__init__.py").exists(), path.parents))
    if packages:  # as a member of its package, so that its relative imports work
        sys.path.insert(0, str(packages[-1].parent))
        return importlib.import_module(".".join([*(p.name for p in packages[::-1]), path.stem]))
    # Under its own name, so that workers that are spawned rather than forked can import it.
    name = path.stem if path.stem not in sys.modules else f"{path.stem}_of_user"
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, loader))
    module.__file__ = str(path)
    sys.modules[name] = module
    loader.exec_module(module)
    return module


def load_function(path: Path, name: str) -> Any:
    # As `python FILE` would have it, so that it finds its neighbours and sees no arguments of ours.
    sys.path.insert(0, str(path.resolve().parent))
    sys.path.append(str(Path.cwd()))
    sys.argv = [str(path)]
    module = _import(path.resolve())
    if not callable(getattr(module, name, None)):
        own = [
            k for k, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__
        ]
        raise UsageError(f"{path} has no function '{name}'. It defines: {', '.join(own) or 'none'}")
    return getattr(module, name)


def run_reporting(work: Callable[[TextIO], None]) -> None:
    """Gives `work` standard output to itself, and ends the process."""
    report = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever the user's code prints must not be taken for a report
    code = 0
    try:
        work(report)
        report.flush()
    except UsageError as error:
        print(error, file=sys.stderr)
        code = BAD_USAGE
    except Exception as error:
        frames = error.__traceback__
        while (
            frames
            and frames.tb_next
            and HELPERS in Path(frames.tb_frame.f_code.co_filename).resolve().parents
        ):
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        code = 1
    sys.stderr.flush()
    os._exit(code)  # a normal exit would wait for the user's threads
