"""The parts, with the most valuable first, since those at the end go if the time runs out.

Each limit is some times what its part should take, so that only a hang meets it.
"""

from functools import partial

from . import diagnosis, host, probes, rehearsal, training
from .bench import Bench
from .runner import Part

REHEARSED = ("llama", "resnet50", "llama-lora-recompute")


def all_parts(bench: Bench, other_cuda: list[str]) -> list[Part]:
    """`other_cuda` has the versions of the bundle's further modules that this host can run."""

    def trained(name: str, limit_s: float = 30) -> Part:
        return Part(name, limit_s, partial(training.measure, bench, name, count=name in REHEARSED))

    def probed(name: str, data: bool = False, cuda: str | None = None) -> Part:
        work = partial(probes.probe, bench, name, data=data, cuda=cuda)
        return Part(f"probe-{f'cuda-{cuda}' if cuda else name}", 45, work, needs=name)

    def injected(name: str, alone: bool = False) -> Part:
        work = partial(probes.injection, bench, name, alone=alone)
        return Part(f"cupti-{name}", 65 if alone else 40, work, needs=name)

    def rehearsed(name: str) -> Part:
        return Part(f"rehearse-{name}", 40, partial(rehearsal.rehearse, bench, name), needs=name)

    def recipes(names: str) -> list[Part]:
        return [trained(f"llama-{name}") for name in names.split()]

    return [
        Part("host", 40, partial(host.examine, bench)),
        trained("llama", 75),  # the first to read PyTorch, perhaps from a cold disk
        trained("resnet50", 50),
        probed("resnet50", data=True),
        injected("llama"),
        rehearsed("llama"),
        Part("diagnose-starved", 45, partial(diagnosis.diagnose, bench, starved=True)),
        *recipes("bf16-true recompute-full lora batch-1 long"),
        Part("diagnose-fed", 40, partial(diagnosis.diagnose, bench, starved=False)),
        probed("llama"),
        Part("trace-resnet50", 40, partial(probes.profiler_trace, bench, "resnet50"), "resnet50"),
        *recipes("fused-loss plain-attention adamw recompute-selective lora-recompute"),
        trained("llama-compile", 80),
        rehearsed("resnet50"),
        injected("resnet50", alone=True),
        *(probed("resnet50", data=True, cuda=version) for version in other_cuda),
        rehearsed("llama-lora-recompute"),
        *recipes("amp short tf32 accumulation"),
        *(
            part
            for name in ("resnet50-nhwc", "mobilenet", "resnet50-fp32")
            for part in (trained(name), probed(name))
        ),
    ]
