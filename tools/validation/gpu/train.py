"""Trains one of the networks on a constant batch, and prints its rate and memory as JSON."""

import argparse
import json
import time
from collections.abc import Callable

import networks
import torch

WARM_UP_STEPS = 5


def make_step(args: argparse.Namespace) -> Callable[[], None]:
    model, example = getattr(networks, args.network)()
    torch.backends.cudnn.allow_tf32 = args.precision != "fp32"
    torch.backends.cuda.matmul.allow_tf32 = args.precision != "fp32"
    model.to(args.device)
    batch = example[:1].expand(args.batch, *example.shape[1:]).contiguous().to(args.device)
    images = batch.is_floating_point()
    if args.layout == "nhwc":
        model.to(memory_format=torch.channels_last)
        batch = batch.contiguous(memory_format=torch.channels_last)
    labels = torch.randint(1000, batch.shape[: 1 if images else 2], device=args.device).flatten()
    optimizer = (
        torch.optim.SGD(model.parameters(), 1e-4, momentum=0.9)
        if images
        else torch.optim.Adam(model.parameters(), 1e-5)
    )
    mixed = args.precision == "amp" and args.device == "cuda"
    scaler = torch.amp.GradScaler(enabled=mixed)

    def step() -> None:
        optimizer.zero_grad()
        with torch.autocast(args.device, enabled=mixed):
            loss = torch.nn.functional.cross_entropy(model(batch).flatten(0, -2), labels)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()

    return step


def record_trace(step: Callable[[], None], path: str) -> None:
    with torch.profiler.profile(
        schedule=torch.profiler.schedule(wait=0, warmup=1, active=5, repeat=1),
        on_trace_ready=lambda profiler: profiler.export_chrome_trace(path),
        record_shapes=True,
    ) as profiler:
        for _ in range(6):
            step()
            profiler.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("network", "precision", "layout", "device"):
        parser.add_argument(name)
    parser.add_argument("batch", type=int)
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--trace", help="where to write a profiler trace, after the timing")
    args = parser.parse_args()
    on_gpu = args.device == "cuda"
    finish = torch.cuda.synchronize if on_gpu else lambda: None
    step = make_step(args)
    for _ in range(WARM_UP_STEPS if on_gpu else 0):
        step()
    finish()
    start, steps = time.perf_counter(), 0
    while steps == 0 or time.perf_counter() < start + args.seconds:
        step()
        steps += 1
    finish()
    rate = steps * args.batch / (time.perf_counter() - start)
    free, total = torch.cuda.mem_get_info() if on_gpu else (0, 0)
    print(json.dumps({"samples_per_s": rate, "gpu_memory_gib": (total - free) / 2**30 or None}))
    if args.trace:
        record_trace(step, args.trace)


if __name__ == "__main__":
    main()
