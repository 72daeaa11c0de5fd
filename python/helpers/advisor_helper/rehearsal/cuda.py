"""What `torch.cuda` and `torch.accelerator` would say beside an A100 of 80 GB."""

from __future__ import annotations

import contextlib
import os
from abc import ABCMeta
from collections import defaultdict
from types import SimpleNamespace
from typing import Any

import torch

from .device import names_gpu
from .patching import answer, around

MEMORY_BYTES = 80 << 30
PROPERTIES = SimpleNamespace(
    name="NVIDIA A100-SXM4-80GB",
    major=8,
    minor=0,
    total_memory=MEMORY_BYTES,
    multi_processor_count=108,
    max_threads_per_multi_processor=2048,
    warp_size=32,
    clock_rate=1_410_000,
    memory_clock_rate=1_593_000,
    memory_bus_width=5120,
    L2_cache_size=40 << 20,
    regs_per_multiprocessor=1 << 16,
    shared_memory_per_block=48 << 10,
    shared_memory_per_block_optin=163 << 10,
    shared_memory_per_multiprocessor=164 << 10,
    uuid="rehearsal",
    gcnArchName="",
    is_integrated=0,
)
DO_NOTHING = (
    "set_device set_device_index set_device_idx set_stream synchronize empty_cache ipc_collect "
    "init manual_seed manual_seed_all seed seed_all set_rng_state set_rng_state_all "
    "reset_peak_memory_stats reset_max_memory_allocated reset_max_memory_cached "
    "reset_accumulated_memory_stats set_per_process_memory_fraction set_sync_debug_mode"
)
ARE_ZERO = (
    "current_device current_device_index current_device_idx memory_allocated max_memory_allocated "
    "memory_reserved max_memory_reserved memory_cached max_memory_cached utilization initial_seed"
)


class Idle(contextlib.nullcontext[Any]):
    """A stream, an event or a choice of device: nothing is queued, so nothing is waited for."""

    cuda_stream = 0
    device = torch.device("cuda", 0)

    def __init__(self, *_args: Any, **_kwargs: Any) -> None:
        super().__init__(self)

    def _ignore(self, *_args: Any, **_kwargs: Any) -> Idle:
        return self

    record = record_event = wait = wait_event = wait_stream = synchronize = query = _ignore

    def elapsed_time(self, _end: Any) -> float:
        return 1.0


def _device_count() -> int:
    """As many as the command asks for. With more, some trainers would use them all."""
    visible = [name for name in os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",") if name]
    return max(len(visible), int(os.environ.get("LOCAL_WORLD_SIZE") or 1))


def _refuse_driver(_original: Any) -> None:
    raise RuntimeError("this call needs a real GPU")


class _AnyGenerator(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, torch._C.Generator)

    def __call__(cls, device: Any = "cpu") -> Any:
        return torch._C.Generator("cpu" if names_gpu(device) else device)


def install() -> None:
    state = torch.zeros(16, dtype=torch.uint8)
    parts = (torch.cuda, torch.cuda.random, torch.cuda.memory, getattr(torch, "accelerator", None))
    for module in filter(None, parts):
        answer(module, DO_NOTHING)
        answer(module, ARE_ZERO, 0)
        answer(module, "is_available is_bf16_supported is_tf32_supported", True)
        answer(module, "is_current_stream_capturing", False)
        answer(module, "get_device_properties", PROPERTIES)
        answer(module, "get_device_name", PROPERTIES.name)
        answer(module, "current_accelerator", torch.device("cuda"))
        answer(module, "mem_get_info get_memory_info", (MEMORY_BYTES, MEMORY_BYTES))
        answer(module, "memory_stats", defaultdict(int))
        answer(module, "memory_summary", "")
        answer(module, "get_rng_state", state)
        answer(module, "get_rng_state_all", [state])
        answer(module, "current_stream default_stream stream device_index", Idle())
        around(module, "_lazy_init")(_refuse_driver)
        around(module, "device_count")(lambda _original: _device_count())
    answer(torch.cuda, "get_device_capability", (PROPERTIES.major, PROPERTIES.minor))
    answer(torch.nn.RNNBase, "flatten_parameters")
    answer(torch.cuda.nvtx, "range_push range_pop mark")
    answer(torch.cuda.profiler, "start stop")
    answer(torch.profiler.profile, "start stop step")
    for name in ("Stream", "Event", "device", "device_of"):
        for base in getattr(torch.cuda, name).__mro__[1:]:  # PyTorch 2.4's compiler checks these
            if isinstance(base, ABCMeta):
                base.register(Idle)
        setattr(torch.cuda, name, Idle)
    for kind in ("Float", "Double", "Half", "BFloat16", "Long", "Int", "Byte", "Bool"):
        setattr(torch.cuda, f"{kind}Tensor", getattr(torch, f"{kind}Tensor"))
    setattr(torch, "Generator", _AnyGenerator("Generator", (), {"__module__": "torch"}))  # noqa: B010

    @around(torch.amp.GradScaler, "__init__")
    def _(original: Any, scaler: Any, *args: Any, **kwargs: Any) -> None:
        original(scaler, *args, **kwargs)
        scaler._enabled = False  # there are no gradients to overflow
