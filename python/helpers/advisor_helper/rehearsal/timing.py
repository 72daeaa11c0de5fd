"""Runs the script's own loader alone, with as many workers as advisor asks for each time."""

from __future__ import annotations

import copy
import select
import socket
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch

from ..batches import Endless, length_of
from ..recorder import tensors_in
from . import outbox
from .inputs import tokens_a_sample
from .loaders import Loaders, feed_of

MOST_ROWS = 200_000
SAMPLING_S = 1
WARM_UP_S = 1.5  # new workers copy the script's pages as they touch them, and fill their caches


@dataclass
class Batches:
    """What those that were timed held."""

    most_bytes: float = 0
    padded: list[float] = field(default_factory=list)  # tokens a sample, of each batch of text
    rows: list[int] = field(default_factory=list)  # less the padding, where a mask shows it

    def add(self, batch: Any, samples: int, size_bytes: float) -> None:
        self.most_bytes = max(self.most_bytes, size_bytes)
        if len(self.padded) * samples > MOST_ROWS:
            return
        named = dict(batch) if isinstance(batch, Mapping) else {}
        likely = [named.get("input_ids"), named.get("tokens"), named or batch]
        ids = next((t for t in tensors_in(likely) if t.dim() == 2), None)
        if ids is None or ids.is_floating_point():
            return
        self.padded.append(tokens_a_sample(ids, samples))
        mask = named.get("attention_mask")
        if isinstance(mask, torch.Tensor) and mask.shape == ids.shape and len(ids) % samples == 0:
            self.rows += mask.count_nonzero(1).tolist()


def _with_workers(loader: Any, workers: int) -> Any:
    loader = copy.copy(loader)
    vars(loader).update(
        num_workers=workers, persistent_workers=False, prefetch_factor=loader.prefetch_factor or 2
    )
    batches = loader.batch_sampler
    if type(batches) is torch.utils.data.BatchSampler and length_of(batches.sampler):
        vars(loader)["batch_sampler"] = type(batches)(
            Endless(batches.sampler), batches.batch_size, False
        )
    elif length_of(batches) and length_of(loader.dataset):
        vars(loader)["batch_sampler"] = Endless(batches)
    return loader


def _lines(loader: Any, seen: Batches) -> Iterator[str]:
    while True:
        # Subclasses wrap or reuse their iterator, or want a sampler of their own kind.
        iterator = torch.utils.data.DataLoader._get_iterator(loader)
        feed = feed_of(iterator)
        for batch in iterator:
            made = feed.waiting.pop()
            seen.add(batch, made.samples, made.size_bytes)
            yield f"batch {made.samples} {made.size_bytes} {made.samples}\n"
        yield "restart\n"


def time_loader(loader: Any, loaders: Loaders, batch_size: int) -> Iterator[Batches]:
    """advisor sends a count of workers to start a run, and the next one, or zero, to end it.

    Yields all that has been seen, after each run.
    """
    seen = Batches()
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(str(outbox.folder() / "loader"))
        link.sendall(f"{loader.num_workers} {batch_size}\n".encode())
        orders = link.makefile("rb", buffering=0)
        while workers := int(orders.readline() or 0):
            loaders.stop_workers()
            link.sendall(f"workers {workers}\n".encode())
            lines = _lines(_with_workers(loader, workers), seen)
            warm_at = time.monotonic() + WARM_UP_S
            while not select.select([link], [], [], 0)[0]:
                line = next(lines)
                if time.monotonic() > warm_at:
                    link.sendall(line.encode())
            loaders.stop_workers()
            yield seen


def sample_batches(loader: Any, loaders: Loaders) -> Batches:
    """For the lengths of text, where the loader is not to be timed."""
    seen, end = Batches(), time.monotonic() + SAMPLING_S
    lines = _lines(_with_workers(loader, 1), seen)
    while next(lines) and time.monotonic() < end:
        pass
    loaders.stop_workers()
    return seen
