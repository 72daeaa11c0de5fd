"""How long the job runs, as its trainer's object or its own loop says."""

from __future__ import annotations

import ast
import contextlib
import linecache
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType
from typing import Any

from ..batches import length_of
from . import outbox


@dataclass
class Schedule:
    shown_by: str = ""
    epochs: float | None = None
    steps: int | None = None  # of the optimizer, in place of the epochs
    most_steps: int | None = None  # if the epochs do not end first
    batches_per_epoch: int | None = None  # at most, of one rank
    accumulation: int | None = None
    validation_samples: int | None = None  # in each epoch
    max_length: int | None = None
    kept_checkpoints: int | None = None
    turns: int | None = None  # of a loop of steps, each of which is a batch or an update
    turn: Any = None  # that it is at
    turns_are_updates: bool = False

    def compare(self, later: Schedule) -> None:
        """With what the next batch shows."""
        self.turns_are_updates = later.turn == self.turn

    def report(self, accumulation: int) -> dict[str, Any]:
        """Lengths are in one rank's batches."""
        turns = self.turns and self.turns * (accumulation if self.turns_are_updates else 1)
        return {
            "shown_by": self.shown_by,
            "epochs": self.epochs,
            "batches": self.steps * accumulation if self.steps else None if self.epochs else turns,
            "most_batches": self.most_steps and self.most_steps * accumulation,
            "batches_per_epoch": self.batches_per_epoch or (turns if self.epochs else None),
            "validation_samples": self.validation_samples,
            "max_length": self.max_length,
            "kept_checkpoints": self.kept_checkpoints,
        }


def _positive(value: Any) -> Any:
    return value if isinstance(value, (int, float)) and 0 < value < math.inf else None


def _of_transformers(trainer: Any) -> Schedule:
    args, held_out = trainer.args, trainer.eval_dataset
    strategy = str(getattr(getattr(args, "eval_strategy", None), "value", "no"))
    state = trainer.state
    each_epoch = {"epoch": 1.0, "no": 0.0}.get(strategy)
    if each_epoch is None:
        every = _positive(getattr(state, "eval_steps", None)) or math.inf
        each_epoch = (length_of(trainer.train_dataset) or 0) / _samples_an_update(args) / every
    sets = held_out.values() if isinstance(held_out, dict) else [held_out]
    return Schedule(
        "transformers",
        epochs=None if args.max_steps > 0 else args.num_train_epochs,
        steps=_positive(args.max_steps),
        accumulation=args.gradient_accumulation_steps,
        validation_samples=round(each_epoch * sum(length_of(each) or 0 for each in sets)),
        max_length=_positive(getattr(args, "max_length", getattr(args, "max_seq_length", None))),
        kept_checkpoints=_positive(args.save_total_limit),
    )


def _samples_an_update(args: Any) -> int:
    return int(args.train_batch_size * args.gradient_accumulation_steps * args.world_size)


def _of_lightning(trainer: Any) -> Schedule:
    epochs, steps = _positive(trainer.max_epochs), _positive(trainer.max_steps)
    schedule = Schedule(
        "Lightning",
        epochs=epochs,
        steps=None if epochs else steps,
        most_steps=steps if epochs else None,
        accumulation=trainer.accumulate_grad_batches
        if trainer.lightning_module.automatic_optimization
        else None,
    )
    if trainer.limit_train_batches != 1 or isinstance(trainer.limit_train_batches, int):
        schedule.batches_per_epoch = _positive(trainer.num_training_batches)
    if not trainer.enable_validation:
        schedule.validation_samples = 0
    elif trainer.val_check_interval == 1.0 and trainer.limit_val_batches == 1.0:
        loaders = (
            trainer.val_dataloaders
            or trainer.fit_loop.epoch_loop.val_loop._data_source.dataloader()
        )
        sets = [
            getattr(each, "dataset", None)
            for each in (loaders if isinstance(loaders, list) else [loaders])
        ]
        samples = sum(length_of(each) or 0 for each in sets)
        schedule.validation_samples = round(samples / trainer.check_val_every_n_epoch)
    return schedule


def _of_ultralytics(trainer: Any) -> Schedule:
    return Schedule(
        "Ultralytics",
        epochs=None if trainer.args.time else trainer.epochs,
        accumulation=max(round(trainer.args.nbs / trainer.batch_size), 1),  # once it has warmed up
        validation_samples=length_of(trainer.test_loader.dataset) if trainer.args.val else 0,
    )


def _of_torchtune(recipe: Any) -> Schedule:
    accumulation = recipe._gradient_accumulation_steps
    steps = _positive(recipe.max_steps_per_epoch)
    return Schedule(
        "torchtune",
        epochs=recipe.total_epochs,
        batches_per_epoch=steps and steps * accumulation,
        accumulation=accumulation,
        max_length=_positive(getattr(recipe._tokenizer, "max_seq_len", None)),
    )


READERS: dict[tuple[str, str], Callable[[Any], Schedule]] = {
    ("transformers", "Trainer"): _of_transformers,
    ("lightning", "Trainer"): _of_lightning,
    ("pytorch_lightning", "Trainer"): _of_lightning,
    ("ultralytics", "BaseTrainer"): _of_ultralytics,
    ("torchtune", "FTRecipeInterface"): _of_torchtune,
}


def _of_loops(frame: FrameType) -> dict[str, int]:
    """The length of each `for NAME in range(...)` around the frame's line."""
    lengths = {}
    source = "".join(linecache.getlines(frame.f_code.co_filename))
    for loop in ast.walk(ast.parse(source)):
        if not isinstance(loop, ast.For) or not isinstance(loop.target, ast.Name):
            continue
        calls = [node for node in ast.walk(loop.iter) if isinstance(node, ast.Call)]
        ranges = [call for call in calls if ast.unparse(call.func).endswith("range")]
        if ranges and loop.lineno <= frame.f_lineno <= (loop.end_lineno or 0):
            scope = {**frame.f_globals, **frame.f_locals}
            bounds = [eval(ast.unparse(bound), scope) for bound in ranges[0].args]
            lengths[loop.target.id] = len(range(*bounds))
    return lengths


def read_schedule(frame: FrameType | None) -> Schedule:
    """From the frames that a backward pass was called through."""
    schedule = Schedule()
    while frame:
        # Any of this may fail on another version, and the answer then says what was not learnt.
        with contextlib.suppress(Exception):
            owner = frame.f_locals.get("self")
            for kind in type(owner).__mro__:
                if read := READERS.get((kind.__module__.partition(".")[0], kind.__name__)):
                    return read(owner)
            if outbox.is_users(frame.f_code.co_filename):
                for name, length in _of_loops(frame).items():
                    if re.search(r"epoch|^ep?$", name, re.IGNORECASE) and length:
                        schedule.epochs, schedule.shown_by = length, outbox.place(frame)
                    elif (
                        re.search(r"^(global_|train_)?(step|iter|iteration|it)(_num)?$", name)
                        and length
                    ):
                        schedule.turns, schedule.turn = length, frame.f_locals.get(name)
                        schedule.shown_by = outbox.place(frame)
        frame = frame.f_back
    return schedule
