"""Follows the script from batch to batch, and stops it when it has seen enough."""

from __future__ import annotations

import atexit
import itertools
import os
import sys
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch import nn
from torch.utils._pytree import tree_map

from ..recorder import Recorder, tensors_in
from . import outbox
from .deferred import is_dense, layout_of
from .device import PretendGpu
from .fakes import Fakes, NeedsValuesError, for_real
from .inputs import first_input, is_in_list
from .lengths import with_batches
from .loaders import Loaders, asked_batch
from .passes import Call, Pass
from .report import job_report
from .schedule import Schedule, read_schedule
from .timing import sample_batches, time_loader
from .weights import take_weight

LEAST_PASSES = 3  # the first can be special, and the others show whether shapes vary
VARIED_PASSES = 12
MOST_UPDATES_A_PASS = 32
MOST_PASSES = 2048  # to wait for an update
LOADER_SHARE = 0.4  # of the time that is left once training starts


def _copied(arguments: Any) -> Any:
    """Only the containers: a script may fill its batch with something else afterwards."""
    return tree_map(lambda leaf: leaf, arguments)


class Director:
    def __init__(self, fakes: Fakes, gpu: PretendGpu, loaders: Loaders) -> None:
        self.fakes, self.gpu, self.loaders = fakes, gpu, loaders
        self.current: Pass | None = None
        self.recorded: list[Pass] = []
        self.trained = 0  # passes with a backward pass
        self.unlearnt = 0  # and those in a row without one
        self.updates: list[int] = []  # the passes that there had been at each
        self.optimizers: list[Any] = []
        self.stepped: list[Any] = []
        self.schedule = Schedule()
        self.batch_axis = 0
        self.learners: set[torch.Tensor] = set()  # that a gradient has reached
        self.depth = 0
        self.in_functions = 0
        self.keep_shape: set[nn.Module] = set()
        self.last_pass_s = 0.0  # the seconds left, below which no other pass is begun
        self.is_finishing = False

    def call(self, original: Any, module: nn.Module, *args: Any, **kwargs: Any) -> Any:
        """In place of `Module.__call__`."""
        if not torch._C._is_torch_function_mode_enabled() or hasattr(
            type(module), "is_only_a_wrapper"
        ):
            return original(module, *args, **kwargs)  # as in a loader
        if self.depth == 0:
            return self._call_outermost(original, module, args, kwargs)
        now = self.current
        assert now
        if now.is_hurried and module in self.keep_shape:
            return args[0]
        with torch._C.DisableTorchFunction():
            first = args[0] if args and isinstance(args[0], torch.Tensor) else None
            size_bytes = sum(t.nbytes for t in tensors_in((args[:1], kwargs))[:1] if is_dense(t))
            is_time_first = getattr(module, "batch_first", True) is False and not now.feed
            if is_time_first and first is not None and first.dim() == 3:
                self._note_batch_side(now, first.shape[1])
        call = Call(module, len(now.recorder.operators), input_bytes=size_bytes)
        result = self._run(call, lambda: original(module, *args, **kwargs))
        with torch._C.DisableTorchFunction():
            is_alike = first is not None and isinstance(result, torch.Tensor)
            if is_alike and module._modules and layout_of(result)[::2] == layout_of(first)[::2]:
                self.keep_shape.add(module)
        return result

    def _note_batch_side(self, now: Pass, batch: int) -> None:
        """With no loader, only a recurrent or attention layer shows that samples are columns."""
        given = first_input(now.outermost[0].arguments) if now.outermost else None
        if given is not None and now.recorder.batch != batch and given.shape[1:2] == (batch,):
            self.batch_axis, now.is_hurried = 1, True

    def _run(self, call: Call, work: Callable[[], Any]) -> Any:
        now, nests = self.current, isinstance(call.callee, nn.Module)
        assert now
        self.depth += nests
        try:
            return work()
        finally:
            self.depth -= nests
            call.end = len(now.recorder.operators)
            now.calls.append(call)

    def within(self, region: str, function: Any, *args: Any, **kwargs: Any) -> Any:
        if self.depth == 0 and not self.fakes.observe:  # the pass may begin inside it
            result = function(*args, **kwargs)
            if self.current:
                self.current.calls.append(Call(region, 0, len(self.current.recorder.operators)))
            return result
        assert self.current
        call = Call(region, len(self.current.recorder.operators))
        return self._run(call, lambda: function(*args, **kwargs))

    def in_function(self, work: Callable[[], Any], kind: Any, args: Any) -> Any:
        """Of a custom autograd Function, inside which PyTorch tracks nothing."""
        now = self.current
        if not now or not self.fakes.observe or not torch.is_grad_enabled():
            return work()
        call = Call("function", len(now.recorder.operators))
        learns = any(t.requires_grad for t in tensors_in(args))
        self.in_functions += learns
        try:
            result = self._run(call, work)
        finally:
            self.in_functions -= learns
        if kind.__name__.startswith("GeneratedBackwardFor"):  # a custom operator, seen as one
            return result
        with for_real():
            made = [t for t in tensors_in(result) if is_dense(t) and not now.recorder.knows(t)]
            if (
                learns
                and made
                and not now.macs_of(call)
                and any(now.recorder.knows(t) for t in tensors_in(args))
            ):
                outbox.note("rehearsal-own-kernel", kind.__name__)  # it wrote them unseen
                now.recorder.add_inputs(made)
        return result

    def _call_outermost(self, original: Any, module: nn.Module, args: Any, kwargs: Any) -> Any:
        with for_real():
            inputs = [t for t in tensors_in((args, kwargs)) if is_dense(t)]
            weights = list(module.parameters())
            for weight in weights:  # a copy, or one that was unpickled, was never registered
                take_weight(module, "", weight)
            first = first_input((args, kwargs))
        if weights and self._begins_pass(module, first):
            self._begin_pass(None if first is None or is_in_list(first, (args, kwargs)) else first)
        now = self.current
        if now is None or (not weights and not self.fakes.observe):
            return original(module, *args, **kwargs)  # an augmentation or a metric
        now.recorder.add_inputs(inputs)
        call = Call(module, len(now.recorder.operators), arguments=_copied((args, kwargs)))
        if weights:
            call.training = {each: each.training for each in module.modules()}
            now.outermost.append(call)
            if first is not None:
                now.note_input(first)
        self._observe(now)
        self.fakes.in_model = bool(weights)
        try:
            return self._run(call, lambda: original(module, *args, **kwargs))
        except NeedsValuesError as error:
            if self.is_finishing:
                raise
            where = outbox.place_in(
                traceback.extract_stack() + traceback.extract_tb(error.__traceback__)
            )
            outbox.give_up("rehearsal-needs-values", str(error), where)
        finally:
            self.fakes.in_model = False
            call.learns = any(not op.forward_only for op in now.operators_of(call))

    def _observe(self, now: Pass) -> None:
        self.fakes.observe = lambda *call: now.record(*call, in_function=self.in_functions > 0)

    def note_saved(self, tensor: torch.Tensor) -> Any:
        """Holding the tensor itself would keep its values, once they were computed."""
        with torch._C.DisableTorchFunction():
            if not self.current or not self.fakes.observe or not is_dense(tensor):
                return tensor.detach()
            return layout_of(self.current.recorder.note_saved(tensor))

    def _begins_pass(self, module: nn.Module, first: torch.Tensor | None) -> bool:
        now, last = self.current, self.loaders.last
        if now is None or self.is_finishing:
            return now is None
        may_learn = any(call.learns for call in now.outermost)
        if self.loaders.deliveries > now.deliveries:
            return bool(now.backwards) or not may_learn or now.feed in (None, last)
        # A trainer may fetch several batches ahead, and a script may have no loader.
        has_batch = now.feed is None or bool(now.feed.waiting)
        is_again = module is now.outermost[0].callee and (first is None or now.is_new_input(first))
        return has_batch and is_again and (bool(now.backwards) or not may_learn)

    def _begin_pass(self, first: torch.Tensor | None) -> None:
        self._end_pass()
        if self._has_seen_enough():
            self.finish()
        feed = self.loaders.last if self.loaders.last and self.loaders.last.waiting else None
        if feed:
            is_turned = first is not None and first.shape[1:] == (feed.waiting[0].samples,)
            samples, delivery = feed.take(None if first is None or is_turned else len(first))
        else:
            samples, delivery = 1 if first is None else first.shape[self.batch_axis], None
        is_evaluating = self.unlearnt > 1 and not torch.is_grad_enabled()
        self.current = Pass(
            Recorder(max(samples, 1)),
            feed,
            delivery,
            self.loaders.deliveries,
            is_hurried=is_evaluating or len(self.recorded) >= self._passes_wanted(),
        )
        self.fakes.guessed_at = ""

    def _end_pass(self) -> None:
        now, self.current = self.current, None
        if now and now.backwards and not now.is_hurried:
            self.recorded.append(now)
        self.unlearnt = 0 if now is None or now.backwards else self.unlearnt + 1

    def _passes_wanted(self) -> int:
        firsts = [first_input(each.main().arguments) for each in self.recorded]
        is_text = any(t is not None and not t.is_floating_point() for t in firsts)
        if is_text:  # its lengths are read from the loader, which is much quicker
            return 1 if self.recorded[0].feed else LEAST_PASSES
        varies = len({round(each.macs()) for each in self.recorded}) > 1
        is_slow = "rehearsal-computed" in outbox.notes
        return VARIED_PASSES if varies else LEAST_PASSES - is_slow

    def _has_seen_enough(self) -> bool:
        if not self.recorded:
            return False
        if outbox.seconds_left() < self.last_pass_s or self.trained >= MOST_PASSES:
            return True
        # Scripts often update at the first batch, and then after each so many.
        counted = len(self.updates) > 1 or self.schedule.accumulation or not self.optimizers
        return bool(counted) and len(self.recorded) >= self._passes_wanted()

    def note_backward(self, leaves: list[torch.Tensor]) -> None:
        now = self.current
        if now is None:
            return
        self.fakes.observe = None
        self.learners.update(leaf for leaf in leaves if isinstance(leaf, nn.Parameter))
        now.guessed_at = self.fakes.guessed_at
        now.backwards += 1
        if now.backwards > 1:
            return
        self.trained += 1
        if self.trained == 1:
            self.schedule = read_schedule(sys._getframe(), now.feed is not None)
            self.last_pass_s = LOADER_SHARE * outbox.seconds_left()
            atexit.register(self._finish_at_exit)
            outbox.send("training")
        for count in self.schedule.counts:
            count.look()

    def note_update(self, optimizer: Any) -> None:
        if optimizer not in self.stepped:
            self.stepped.append(optimizer)
        if self.trained not in self.updates:
            self.updates.append(self.trained)
        if self.current:
            self.current.updates += 1
            if self.current.updates > MOST_UPDATES_A_PASS:
                outbox.give_up("rehearsal-steps-run-together")

    def replay(
        self, call: Call, arguments: Any, batch: int, dtype: torch.dtype | None
    ) -> Pass | None:
        """Runs an outermost module again, with CUDA's autocast to `dtype`. None if it fails."""
        self.current = again = Pass(Recorder(batch))
        self.gpu.forced_dtype, noted = dtype, dict(outbox.notes)
        for module, was_training in call.training.items():
            module.training = was_training
        try:
            with torch.enable_grad(), torch.autocast("cuda", enabled=False):
                args, kwargs = _copied(arguments)
                call.callee(*args, **kwargs)
        except (Exception, NeedsValuesError):  # many models take one size only
            return None
        finally:
            self.fakes.observe = self.gpu.forced_dtype = None
            outbox.notes.clear()
            outbox.notes.update(noted)
        return again

    def _finish_at_exit(self) -> None:
        self._end_pass()
        if self.recorded:
            self.finish()

    def finish(self) -> NoReturn:
        """What was learnt is sent at each stage, since the time limit may end any."""
        self.is_finishing = True
        self.fakes.observe = None
        try:
            self._report()
        except BaseException:  # the script must not go on
            traceback.print_exc()
            cause = traceback.format_exc().strip().splitlines()[-1]
            outbox.send_failure("rehearsal-crashed", cause, "")
        outbox.send("done")
        os._exit(0)

    def _report(self) -> None:
        # An update may come early: at the first batch, or at the end of the data.
        gaps = [b - a for a, b in itertools.pairwise([0, *self.updates])]
        accumulation = self.schedule.accumulation or (max(gaps) if len(gaps) > 1 else None)
        for weight in self.learners:  # a script with two optimizers freezes each one's in turn
            weight.requires_grad_()
        optimizers = self.stepped or self.optimizers
        job = job_report(self.recorded, self.schedule, accumulation, optimizers, self.replay)
        outbox.send("job", job)
        if not (feed := self.recorded[-1].feed):
            return
        delivery = self.recorded[-1].delivery
        batch_size = asked_batch(feed.loader) or (delivery.samples if delivery else 1)
        with for_real():
            seen = None
            for seen in time_loader(feed.loader, self.loaders, batch_size):
                outbox.send("job", with_batches(job, seen, self.recorded))
            if seen is None and job["model"]["input"] == "text":
                seen = sample_batches(feed.loader, self.loaders)
                outbox.send("job", with_batches(job, seen, self.recorded))
