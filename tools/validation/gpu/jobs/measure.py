"""Runs an unmodified training script for real, and saves its rate and memory as JSON.

It takes the place of the DataLoader's iterator, and so gets a turn between any two steps. Each
figure is saved as soon as it is known.
"""

import argparse
import contextlib
import json
import math
import runpy
import statistics
import subprocess
import sys
import time
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils.data import DataLoader

GIB = 2**30
BATCHES_OF = DataLoader.__iter__
WARM_UP_UPDATES = 2  # the second is the first to hold the optimizer's state beside the activations
TIMINGS = 3
TRACED_UPDATES = 6
FUSED_ATTENTION = (
    "flash_attention",
    "flash_attention_for_cpu",
    "efficient_attention",
    "cudnn_attention",
)


def attention_flops(queries: Any, keys: Any, values: Any, *_args: Any, **_kwargs: Any) -> int:
    """As PyTorch counts them, but its older releases refuse heads that share their keys."""
    return int(2 * math.prod(queries[:-1]) * keys[-2] * (queries[-1] + values[-1]))


def nvml_gib(gpu: str) -> float | None:
    query = ["nvidia-smi", "-i", gpu, "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    try:
        return float(subprocess.check_output(query, text=True, timeout=10)) / 1024
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        print(f"NVML gave no figure: {error}", file=sys.stderr)
        return None


class Watch:
    def __init__(self, args: argparse.Namespace, until_exit: contextlib.ExitStack) -> None:
        self.args, self.until_exit = args, until_exit
        self.figures: dict[str, Any] = {}
        self.batches: Iterator[Any] = iter(())
        self.updates = self.samples = 0
        self.on_gpu = False

    def save(self, **figures: Any) -> None:
        self.figures.update(figures)
        draft = self.args.output.with_suffix(".draft")
        draft.write_text(json.dumps(self.figures))
        draft.replace(self.args.output)

    def end_script(self) -> None:
        self.batches = iter(())  # its threads must end before the interpreter does
        sys.exit()

    def note_update(self, optimizer: Any, *_arguments: Any) -> None:
        self.updates += 1
        self.on_gpu = optimizer.param_groups[0]["params"][0].is_cuda

    def draw(self) -> Any:
        batch = next(self.batches)
        self.samples += len(batch[0])
        return batch

    def feed(self, updates: int) -> Iterator[Any]:
        last = self.updates + updates
        while self.updates < last:
            yield self.draw()

    def now(self) -> tuple[float, int]:
        """The time and the samples so far, once the GPU has caught up."""
        if self.on_gpu:
            torch.cuda.synchronize()
        return time.perf_counter(), self.samples

    def timed(self, updates: int) -> Generator[Any, None, tuple[float, int]]:
        start, before = self.now()
        yield from self.feed(updates)
        end, after = self.now()
        return end - start, after - before

    def time_training(self) -> Iterator[Any]:
        yield from self.feed(WARM_UP_UPDATES)
        update_s, _ = yield from self.timed(1)
        rates = []
        for _ in range(1 + TIMINGS):  # the first lets the GPU's clocks settle
            seconds, samples = yield from self.timed(math.ceil(self.args.timing_s / update_s))
            rates.append(samples / seconds)
        self.save(
            device=torch.cuda.get_device_name() if self.on_gpu else "cpu",
            pytorch=str(torch.__version__),
            samples_per_s=statistics.median(rates[1:]),
            timings=rates[1:],
        )

    def read_memory(self) -> None:
        """The allocator gives nothing back, so what the process holds now is its peak."""
        free, total = torch.cuda.mem_get_info()
        self.save(
            allocated_gib=torch.cuda.max_memory_allocated() / GIB,
            reserved_gib=torch.cuda.max_memory_reserved() / GIB,
            not_free_gib=(total - free) / GIB,
        )
        self.save(device_gib=nvml_gib(self.args.nvml_gpu))

    def time_loader(self, workers: int) -> None:
        cycle = max(workers, 1)
        for _ in range(3 * cycle):  # those that were waiting in its queue
            self.draw()
        start, before = self.now()
        while self.samples == before or time.perf_counter() < start + 2 * self.args.timing_s:
            for _ in range(cycle):
                self.draw()
        end, after = self.now()
        self.save(workers=workers, loader_samples_per_s=(after - before) / (end - start))

    def record_trace(self) -> Iterator[Any]:
        with torch.profiler.profile(
            schedule=torch.profiler.schedule(wait=0, warmup=2, active=TRACED_UPDATES, repeat=1),
            on_trace_ready=lambda profiler: profiler.export_chrome_trace(self.args.trace),
            record_shapes=True,
        ) as profiler:
            for _ in range(2 + TRACED_UPDATES):
                yield from self.feed(1)
                profiler.step()

    def count_and_exit(self) -> Iterator[Any]:
        """Counts one forward pass, and ends the script where it would go backward."""
        from torch.utils.flop_counter import FlopCounterMode

        weights: set[Any] = set()
        kernels = (getattr(torch.ops.aten, f"_scaled_dot_product_{end}") for end in FUSED_ATTENTION)
        formulas = dict.fromkeys(kernels, attention_flops)
        counter = FlopCounterMode(display=False, custom_mapping=formulas)
        batch = self.draw()

        def finish(*_args: Any, **_kwargs: Any) -> None:
            self.save(
                parameters=sum(weight.numel() for weight in weights),
                trainable_parameters=sum(each.numel() for each in weights if each.requires_grad),
                forward_flops=counter.get_total_flops() / len(batch[0]),
            )
            self.end_script()

        torch.autograd.backward = finish
        torch.nn.modules.module.register_module_forward_pre_hook(
            lambda module, _inputs: weights.update(module.parameters())
        )
        self.until_exit.enter_context(counter)
        yield batch

    def in_place_of(self, loader: DataLoader) -> Iterator[Any]:
        self.batches = BATCHES_OF(loader)
        if self.args.trace:
            yield from self.feed(3 * WARM_UP_UPDATES)
            yield from self.record_trace()
            self.end_script()
        yield from self.time_training()
        if self.args.keep_going:
            yield from self.batches
        if self.on_gpu:
            self.read_memory()
        self.time_loader(loader.num_workers)
        if self.args.count:
            yield from self.count_and_exit()
        self.end_script()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--timing-s", type=float, default=0.4, help="the least for each timing")
    parser.add_argument("--nvml-gpu", default="0", help="as nvidia-smi -i takes it")
    parser.add_argument("--on-cpu", action="store_true", help="do not insist on a GPU")
    parser.add_argument("--count", action="store_true", help="the parameters and FLOPs too")
    parser.add_argument("--keep-going", action="store_true", help="train on after the timing")
    parser.add_argument("--trace", help="write a profiler trace there, and time nothing")
    parser.add_argument("script", nargs=argparse.REMAINDER, help="with its arguments")
    args = parser.parse_args()
    if torch.cuda.is_available():
        # Attention that cannot be fused must fail, and not be timed as if it had been.
        torch.backends.cuda.enable_math_sdp(False)
    elif not args.on_cpu:
        sys.exit("PyTorch finds no GPU.")
    with contextlib.ExitStack() as until_exit:
        watch = Watch(args, until_exit)
        register_optimizer_step_post_hook(watch.note_update)
        DataLoader.__iter__ = lambda loader: watch.in_place_of(loader)
        sys.argv = args.script
        try:
            runpy.run_path(args.script[0], run_name="__main__")
        except torch.cuda.OutOfMemoryError:
            if watch.figures:  # it trained, so the fault is with the counting
                raise
            watch.save(device=torch.cuda.get_device_name(), out_of_memory=True)


if __name__ == "__main__":
    main()
