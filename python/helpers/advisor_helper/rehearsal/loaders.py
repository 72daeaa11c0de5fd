"""Lets the script's DataLoaders run for real, and counts what they hand it."""

from __future__ import annotations

import contextlib
import weakref
from collections import deque
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.utils.data import _utils, dataloader

from ..batches import bytes_in, samples_in
from .fakes import for_real
from .inputs import first_input
from .patching import around


@dataclass
class Delivery:
    samples: int
    rows: int  # its first side, of which the script may take a part at a time
    size_bytes: float
    rows_taken: int = 0


@dataclass(eq=False)
class Feed:
    """One pass over a loader."""

    loader: Any
    asked: deque[int] = field(default_factory=deque)  # samples of the batches that are on order
    waiting: deque[Delivery] = field(default_factory=deque)  # for the model

    def take(self, rows: int | None) -> tuple[int, Delivery]:
        """The samples in an input of so many rows. More rows than samples are their views."""
        batch = self.waiting[0]
        is_regrouped = self.loader.batch_sampler is None and len(self.waiting) > 1
        if rows is None or not (rows < batch.rows or is_regrouped):
            return self.waiting.popleft().samples, batch
        batch.rows_taken += rows
        while self.waiting and self.waiting[0].rows_taken >= self.waiting[0].rows:
            used = self.waiting.popleft()
            if self.waiting:
                self.waiting[0].rows_taken += used.rows_taken - used.rows
        return max(rows * batch.samples // max(batch.rows, 1), 1), batch


def asked_batch(loader: Any) -> int | None:
    size = getattr(getattr(loader, "batch_sampler", None), "batch_size", None)
    return size if isinstance(size, int) else None


def feed_of(iterator: Any) -> Feed:
    feed: Feed = iterator.advisor_feed
    return feed


class Loaders:
    def __init__(self) -> None:
        self.last: Feed | None = None  # that delivered
        self.deliveries = 0
        self.running: weakref.WeakSet[Any] = weakref.WeakSet()
        base = dataloader._BaseDataLoaderIter
        around(base, "__init__")(self._start)
        around(base, "_next_index")(self._ask)
        around(base, "__next__")(self._deliver)

        @around(_utils.signal_handling, "_set_worker_signal_handlers")
        def _(original: Any) -> None:  # the first thing that a worker does, forked or spawned
            self._for_good = contextlib.ExitStack()
            self._for_good.enter_context(for_real())
            original()

    def _start(self, original: Any, iterator: Any, loader: Any) -> None:
        iterator.advisor_feed = Feed(loader)
        self.running.add(iterator)
        original(iterator, loader)
        iterator._pin_memory = False

    def _ask(self, original: Any, iterator: Any) -> Any:
        indices = original(iterator)
        if iterator._auto_collation:
            feed_of(iterator).asked.append(len(indices))
        return indices

    def _deliver(self, original: Any, iterator: Any) -> Any:
        with for_real():
            batch = original(iterator)
            feed = feed_of(iterator)
            first = first_input(((batch,), {}))
            rows = samples_in(batch, 0) if first is None else len(first)
            samples = feed.asked.popleft() if feed.asked else rows
            feed.waiting.append(Delivery(samples, rows, bytes_in(batch)))
        self.last = feed
        self.deliveries += 1
        return batch

    def stop_workers(self) -> None:
        """At once: an orderly end would wait for the batches that they are making."""
        for iterator in list(self.running):
            if getattr(iterator, "_worker_pids_set", False):
                iterator._shutdown, iterator._worker_pids_set = True, False
                torch._C._remove_worker_pids(id(iterator))
                for worker in iterator._workers:
                    worker.kill()
                    worker.join()
