"""Compares our peak memory with what PyTorch holds in a training step on the meta device.

Autograd, checkpointing, the compiler's choice of what to keep and the optimizers are PyTorch's own.
CUDA's autocast and the allocator are imitated, and no kernel has a workspace. Run it with PYTHON
set to that of `tools/python-env torch`.
"""

import argparse
import contextlib
import importlib
import json
import subprocess
import warnings
import weakref
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
import torchvision
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint

from advisor_helper.autocast import CudaLikeAutocast
from advisor_helper.blocks import repeated_blocks
from advisor_helper.recorder import storage_of, tensors_in
from advisor_helper.timm_models import build_timm

from .allocator import Allocator

ROOT = Path(__file__).parents[2]
GIB = 2**30
SIDE = 224
TORCHVISION = ("alexnet", "vgg16", "shufflenet_v2_x1_0")
MODELS = (
    *TORCHVISION,
    *("resnet18", "resnet50", "resnext101_32x4d", "densenet121", "regnety_032", "convnext_tiny"),
    *("mobilenetv2_100", "mobilenetv3_large_100", "efficientnet_b0", "focalnet_base_lrf"),
    *("swin_base_patch4_window7_224", "vit_base_patch16_224", "vit_large_patch16_224"),
)


class Case(NamedTuple):
    batch: int
    precision: str
    optimizer: str
    flag: str = ""

    def __str__(self) -> str:
        return " ".join(map(str, self)).strip()


RECOMPUTE, COMPILE = "--recompute=full", "--compile"
CASES = (
    Case(128, "amp", "sgd"),
    Case(32, "amp", "adamw"),
    Case(64, "fp32", "sgd"),
    Case(4, "fp32", "adamw"),
    Case(128, "amp", "sgd", RECOMPUTE),
    Case(128, "amp", "sgd", COMPILE),
)


class LiveTensors(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.allocator = Allocator()

    def hold(self, values: Any) -> Any:
        for tensor in tensors_in(values):
            key, storage = storage_of(tensor), tensor.untyped_storage()
            if tensor.is_meta and key not in self.allocator.blocks:
                self.allocator.allocate(key, storage.nbytes())
                weakref.finalize(storage, self.allocator.free, key)
        return values

    def __torch_dispatch__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        return self.hold(func(*args, **(kwargs or {})))


class AsOnGpu(CudaLikeAutocast):
    """Attention goes to the operator that a GPU runs, since the CPU's keeps other tensors."""

    def __init__(self, precision: str) -> None:
        super().__init__()
        self.mixed = precision == "amp"

    def narrow_dtype(self) -> torch.dtype | None:
        return torch.float16 if self.mixed else None

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        if func is not nn.functional.scaled_dot_product_attention:
            return super().__torch_function__(func, types, args, kwargs)
        operands = [tensor.half() if self.mixed else tensor for tensor in args[:3]]
        return torch.ops.aten._scaled_dot_product_efficient_attention(*operands, None, True)[0]


class Loss(nn.Module):
    def __init__(self, name: str, case: Case) -> None:
        super().__init__()
        self.precision = case.precision
        with torch.device("meta"):
            is_torchvision = name in TORCHVISION
            self.model = (
                torchvision.models.get_model(name) if is_torchvision else build_timm(name, SIDE)
            )
        for block in repeated_blocks(self.model) if case.flag == RECOMPUTE else ():
            block.forward = partial(self._recomputed, block.forward)

    def _recomputed(self, forward: Callable[..., Any], *inputs: Any, **named: Any) -> Any:
        copies = [list(x) if isinstance(x, list) else x for x in inputs]  # DenseNet's list grows
        contexts = contextlib.nullcontext(), AsOnGpu(self.precision)
        return checkpoint(
            forward, *copies, use_reentrant=False, context_fn=lambda: contexts, **named
        )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        with AsOnGpu(self.precision):
            scores: torch.Tensor = self.model(images)
            return scores.log_softmax(1).mean()


class _PartitionedError(Exception):
    """Ends a compilation once it has the forward graph."""


def _kept_if_compiled(loss: nn.Module, images: torch.Tensor) -> int:
    """The bytes that torch.compile would pass from the forward pass to the backward one."""
    from torch._functorch.aot_autograd import aot_module
    from torch._functorch.partitioners import min_cut_rematerialization_partition
    from torch._inductor.decomposition import select_decomp_table

    nodes: list[torch.fx.Node] = []

    def partition(*args: Any, **named: Any) -> None:
        forward, _ = min_cut_rematerialization_partition(*args, compiler="inductor", **named)
        nodes.extend(forward.graph.nodes)
        raise _PartitionedError

    def storages(some: Iterable[torch.fx.Node]) -> dict[int, int]:
        tensors = tensors_in([node.meta.get("val") for node in some])
        return {storage_of(tensor): tensor.untyped_storage().nbytes() for tensor in tensors}

    importlib.import_module("torch._inductor.lowering")  # the decompositions look it up
    with contextlib.suppress(_PartitionedError):
        aot_module(loss, None, partition_fn=partition, decompositions=select_decomp_table())(images)
    given = storages(node for node in nodes if node.op == "placeholder")
    kept = storages(nodes[-1].all_input_nodes)
    return sum(size for key, size in kept.items() if key not in given)


def torch_gib(name: str, case: Case) -> tuple[float, float | None]:
    """The allocated and the reserved peak of a step, with the optimizer's state in place.

    Of a compiled model it gives what is held after the forward pass, which is a floor on the peak.
    """
    loss = Loss(name, case)
    weights = list(loss.parameters())
    images = torch.empty(case.batch, 3, SIDE, SIDE, device="meta")
    live = LiveTensors()
    live.hold([weights, list(loss.buffers()), images])
    optimizer = (
        torch.optim.SGD(weights, momentum=0.9, foreach=True)
        if case.optimizer == "sgd"
        else torch.optim.AdamW(weights, foreach=True)
    )
    with live:
        for weight in weights:
            weight.grad = torch.empty_like(weight)
        optimizer.step()
        optimizer.zero_grad()
    if case.flag == COMPILE:
        return (live.allocator.allocated + _kept_if_compiled(loss, images)) / GIB, None
    with live:
        loss(images).backward()
        optimizer.step()
    return live.allocator.peak / GIB, live.allocator.reserved / GIB


def our_gib(advisor: Path, name: str, case: Case) -> tuple[float, float]:
    """With channels last, for which we add no workspace."""
    command = (
        f"predict --model {name} --batch-size {case.batch} --precision {case.precision} "
        f"--optimizer {case.optimizer} {case.flag} --layout nhwc --instance p5.4xlarge "
        "--dataset imagenet-1k --epochs 1 --format json"
    )
    done = subprocess.run([advisor, *command.split()], check=True, capture_output=True)
    ours = json.loads(done.stdout)
    calibration = json.loads((ROOT / "profiles/calibration/memory.json").read_text())
    reserved = ours["gpu_memory_gib"] - calibration["constants"]["context_gib"]
    return ours["gpu_allocated_gib"], reserved


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help="shipped ones, of 224 pixels")
    parser.add_argument("--advisor", type=Path, default=ROOT / "build/advisor")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Model | Case | Allocated GiB | Our error | Reserved GiB | Our error |")
    print("|---" * 6 + "|")
    for name in args.models:
        for case in CASES:
            if case.flag == RECOMPUTE and not repeated_blocks(Loss(name, case)):
                continue
            pairs = zip(torch_gib(name, case), our_gib(args.advisor, name, case), strict=True)
            cells = [f"{real:.2f} | {our / real - 1:+.1%}" if real else "|" for real, our in pairs]
            print(f"| {name} | {case} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
