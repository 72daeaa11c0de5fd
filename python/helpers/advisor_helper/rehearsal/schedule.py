"""How long the job runs, as its trainer's object or its own loop says."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from ..batches import length_of
from . import outbox
from .loops import Count, Loop, loops_in, read_loops, repeats_of


@dataclass
class Schedule:
    shown_by: str = ""
    epochs: float | None = None
    steps: int | None = None  # of the optimizer, if any epochs do not end first
    batches_per_epoch: int | None = None  # at most, of one rank
    accumulation: int | None = None
    validation_samples: int | None = None  # in each epoch
    max_length: int | None = None
    kept_checkpoints: int | None = None
    counts: list[Count] = field(default_factory=list)  # of the script's own loops
    repeats: int = 1  # of all of it
    is_trainers: bool = False  # and not the script's own loop

    def report(self, accumulation: int) -> dict[str, Any]:
        """Lengths are in one rank's batches."""
        in_all = [count.batches(accumulation) for count in self.counts if not count.is_in_epoch]
        in_all += [self.steps * accumulation] if self.steps else []
        in_epoch = [count.batches(accumulation) for count in self.counts if count.is_in_epoch]
        most = self.repeats * min(in_all) if in_all else None
        return {
            "shown_by": self.shown_by,
            "epochs": self.epochs and self.epochs * self.repeats,
            "batches": None if self.epochs else most,
            "most_batches": most if self.epochs else None,
            "batches_per_epoch": min(in_epoch, default=self.batches_per_epoch),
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
        steps=steps and math.ceil(steps / len(trainer.optimizers)),  # it counts each one's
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


def _of_trainer(owner: Any) -> Schedule | None:
    for kind in type(owner).__mro__:
        if read := READERS.get((kind.__module__.partition(".")[0], kind.__name__)):
            return read(owner)
    return None


def read_schedule(frame: FrameType | None, has_loader: bool) -> Schedule:
    """From the frames that a backward pass was called through."""
    schedule, loops = None, list[Loop]()
    while frame:
        # Any of this may fail on another version, and the answer then says what was not learnt.
        with contextlib.suppress(Exception):
            if shown := _of_trainer(frame.f_locals.get("self")):
                schedule, loops = shown, []
            elif outbox.is_users(frame.f_code.co_filename):
                loops = loops_in(frame) + loops
        frame = frame.f_back
    if schedule:
        schedule.repeats, schedule.is_trainers = repeats_of(loops), True
        return schedule
    found = read_loops(loops, has_loader)
    return Schedule(found.place, found.epochs, counts=found.counts, repeats=found.repeats)
