"""What PyTorch's profiler costs the host, and how advisor reads a very large trace."""

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

MODES = {
    "plain": {},
    "shapes": {"record_shapes": True},
    "shapes, stacks and memory": {
        "record_shapes": True,
        "with_stack": True,
        "profile_memory": True,
    },
}


def measure_overhead(rounds: int) -> None:
    """On operators so small that the host's time is all there is. Runs in PyTorch's interpreter."""
    import torch
    from torch import nn

    torch.set_num_threads(1)
    layers = [(nn.Conv2d(4, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU()) for _ in range(50)]
    model = nn.Sequential(*(part for layer in layers for part in layer))
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
    batch = torch.randn(2, 4, 4, 4)

    def five_steps_s() -> float:
        start = time.perf_counter()
        for _ in range(5):
            optimizer.zero_grad()
            model(batch).sum().backward()
            optimizer.step()
        return time.perf_counter() - start

    five_steps_s()
    print("| Profiler | Microseconds an operator | Slowdown |\n| --- | --- | --- |")
    for mode, options in MODES.items():
        pairs = []
        for _ in range(rounds):
            bare_s = five_steps_s()
            with torch.profiler.profile(**options) as profiler:
                pairs.append((bare_s, five_steps_s()))
        operators = sum("::" in e.name or "Backward" in e.name for e in profiler.events())
        each_us = median(1e6 * (slow - bare) / operators for bare, slow in pairs)
        print(f"| {mode} | {each_us:.1f} | {median(slow / bare for bare, slow in pairs):.2f} |")


def write_large_trace(path: Path, size_bytes: float) -> None:
    """Nothing but short kernel events, which are what takes memory."""
    with path.open("w") as file:
        file.write('{"traceEvents": [{}')
        start = 0
        while file.tell() < size_bytes:
            step = {
                "ph": "X",
                "cat": "cpu_op",
                "name": "ProfilerStep#1",
                "ts": start,
                "dur": 10_000,
            }
            file.write(f",\n{json.dumps(step)}")
            file.writelines(
                f',\n{{"ph":"X","cat":"kernel","name":"kernel_{i % 200}","pid":0,"tid":7,'
                f'"ts":{start + 10 * i},"dur":8,"args":{{"device":0,"stream":7}}}}'
                for i in range(1000)
            )
            start += 10_000
        file.write("]}")


def run(_photos: list[Path], rounds: int, work: Path) -> None:
    from loaders.bench import ROOT, python_for

    from .scan import seconds_and_megabytes

    subprocess.run([python_for("pytorch"), __file__, str(rounds)], check=True)
    trace = work / "large-trace.json"
    write_large_trace(trace, 1e9)
    seconds, peak_mb = seconds_and_megabytes(
        [f"{ROOT}/build/advisor", "profile", "--trace", str(trace)]
    )
    trace.unlink()
    print(f"\nA trace of 1 GB: {seconds:.0f} s, {peak_mb:.0f} MB at the peak\n")


if __name__ == "__main__":
    measure_overhead(int(sys.argv[1]))
