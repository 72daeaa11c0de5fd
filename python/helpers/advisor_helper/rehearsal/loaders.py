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
from .patching import around


@dataclass(eq=False)
class Feed:
    """One pass over a loader."""

    loader: Any
    iterator: Any  # a weak reference
    asked: deque[int] = field(default_factory=deque)  # samples of the batches that are on order
    samples: list[int] = field(default_factory=list)  # of each that was delivered
    batch_bytes: list[float] = field(default_factory=list)
    used: int = 0


def feed_of(iterator: Any) -> Feed:
    feed: Feed = iterator.advisor_feed
    return feed


class Loaders:
    def __init__(self) -> None:
        self.last: Feed | None = None  # that delivered
        self.deliveries = 0
        self.made: weakref.WeakSet[Any] = weakref.WeakSet()
        self.running: weakref.WeakSet[Any] = weakref.WeakSet()
        base = dataloader._BaseDataLoaderIter
        around(base, "__init__")(self._start)
        around(base, "_next_index")(self._ask)
        around(base, "__next__")(self._deliver)

        @around(dataloader.DataLoader, "__init__")
        def _(original: Any, loader: Any, *args: Any, **named: Any) -> None:
            original(loader, *args, **named)
            self.made.add(loader)

        @around(_utils.signal_handling, "_set_worker_signal_handlers")
        def _(original: Any) -> None:  # the first thing that a worker does, forked or spawned
            self._for_good = contextlib.ExitStack()
            self._for_good.enter_context(for_real())
            original()

    def _start(self, original: Any, iterator: Any, loader: Any) -> None:
        iterator.advisor_feed = Feed(loader, weakref.ref(iterator))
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
            feed.samples.append(feed.asked.popleft() if feed.asked else samples_in(batch, 0))
            feed.batch_bytes.append(bytes_in(batch))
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
