"""What an export must know to start the script with other settings, and on more GPUs."""

from __future__ import annotations

import contextlib
import re
import sys
from pathlib import Path
from typing import Any

from . import outbox
from .patching import around

USEFUL = re.compile(
    "batch|bs$|worker|accum|epoch|step|iter|checkpointing|compile|channels|devices$|gpus$|nodes$",
    re.IGNORECASE,
)
JOINS = re.compile(rb"init_process_group|init_device_mesh|Accelerator\(|Fabric\(|deepspeed|horovod")

options: dict[str, str] = {}
machines: dict[str, str] = {}  # that the script's trainer is told to use, whatever a launcher says


def watch_options(argparse: Any) -> None:
    """Only counts and switches are kept, since text could be a secret."""

    @around(argparse.ArgumentParser, "parse_known_args")
    def parse(original: Any, parser: Any, /, *args: Any, **kwargs: Any) -> Any:
        parsed = original(parser, *args, **kwargs)
        for action in parser._actions:
            flag = next((each for each in action.option_strings if each.startswith("--")), "")
            value = getattr(parsed[0], action.dest, None)
            if USEFUL.search(flag) and isinstance(value, int):
                options[flag] = str(value).lower()
        return parsed


def watch_lightning(module: Any) -> None:
    @around(module.Trainer, "__init__")
    def make(original: Any, /, *args: Any, **kwargs: Any) -> None:
        devices = kwargs.get("devices", "auto")
        if isinstance(devices, str) and "," in devices:
            devices = devices.strip(",").split(",")
        count = str(len(devices) if isinstance(devices, (list, tuple)) else devices)
        machines.update({"nodes": str(kwargs.get("num_nodes", 1))})
        machines.update({"devices": count} if count.isdigit() else {})
        original(*args, **kwargs)


def is_one_process(has_trainer: bool, is_distributed: bool) -> bool:
    """A script that was started alone may still join others when a launcher starts it."""
    if has_trainer or is_distributed:
        return False
    for module in list(sys.modules.values()):
        with contextlib.suppress(Exception):  # anything can stand in sys.modules
            file = vars(module)["__file__"]
            if outbox.is_users(file) and JOINS.search(Path(file).read_bytes()):
                return False
    return True
