"""Readies a new interpreter. It imports nothing large, as most never import PyTorch."""

from __future__ import annotations

import os
import signal
import sys
import time
import traceback
from typing import Any, NoReturn

from . import outbox
from .launch import watch_lightning, watch_options
from .patching import once_imported


def stand_aside() -> NoReturn:
    """Only the first rank is rehearsed. A launcher would take another's exit for a failure."""
    while True:
        time.sleep(3600)


def _tell_crash(error: BaseException, frames: Any) -> None:
    if not (outbox.folder() / "failure").exists():  # a launcher fails after its worker
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:400]
        where = outbox.place_in(traceback.extract_tb(frames))
        outbox.send_failure("rehearsal-crashed", cause, where)


def _tell_place(_signal: int, frame: Any) -> None:
    if where := outbox.place(frame):
        outbox.send("place", where)


def _rehearse(torch: Any) -> None:
    version = tuple(int(part) for part in torch.__version__.split(".")[:2])
    if version < (2, 4) or sys.version_info < (3, 10):
        python = sys.version.split()[0]
        outbox.give_up("rehearsal-too-old", f"PyTorch {torch.__version__} on Python {python}")
    from .stage import set_stage

    set_stage()


def start() -> None:
    if os.environ.get("LOCAL_RANK", "0") not in ("0", "-1", ""):
        stand_aside()
    usual_hook = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, frames: Any) -> None:
        _tell_crash(error, frames)
        usual_hook(kind, error, frames)

    sys.excepthook = hook
    signal.signal(signal.SIGURG, _tell_place)  # which other programs ignore
    once_imported("argparse", watch_options)
    for package in ("lightning.pytorch", "pytorch_lightning"):
        once_imported(f"{package}.trainer.trainer", watch_lightning)
    once_imported("torch", _rehearse, before=lambda: outbox.send("torch"))
