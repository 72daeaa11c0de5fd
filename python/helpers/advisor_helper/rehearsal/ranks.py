"""Runs only the first rank of a distributed job, as if all others did just as it does."""

from __future__ import annotations

import importlib
import os
import subprocess
import sys
from typing import Any

import torch
import torch.distributed as dist
from torch import nn

from . import outbox
from .patching import answer, around, once_imported
from .start import stand_aside

SHARDINGS = {"FULL_SHARD": "fsdp", "SHARD_GRAD_OP": "zero2", "NO_SHARD": "ddp"}
PRECISIONS = {torch.bfloat16: "bf16", torch.float16: "amp"}


def pass_through(wrapper: Any) -> None:
    """Leaves a wrapper nothing to do but call its module, and keeps it out of the record."""

    def initialize(self: Any, module: nn.Module, *_args: Any, **options: Any) -> None:
        nn.Module.__init__(self)
        self._modules[inner] = module
        self.device_ids = options.get("device_ids")
        self.require_backward_grad_sync = self.require_forward_param_sync = True

    inner = "_fsdp_wrapped_module" if "Sharded" in wrapper.__name__ else "module"
    wrapper.__init__ = initialize
    wrapper.forward = lambda self, *args, **kwargs: self.module(*args, **kwargs)
    wrapper.train = nn.Module.train
    wrapper.is_only_a_wrapper = True
    answer(wrapper, "register_comm_hook _set_static_graph _register_builtin_comm_hook")


def _note_sharding(sharding: str, dtype: Any, offloads: bool) -> None:
    outbox.settings["sharding"] = sharding
    if dtype in PRECISIONS:
        outbox.settings["precision"] = PRECISIONS[dtype]
    if offloads:
        outbox.settings["offload"] = "optimizer,parameters"


def _fsdp(package: Any) -> None:
    wrapper = package.FullyShardedDataParallel
    pass_through(wrapper)
    wrapper.no_sync = lambda _self: torch.enable_grad()
    wrapper.clip_grad_norm_ = lambda *_args, **_kwargs: torch.ones(())
    for name in ("apply", "named_parameters", "named_buffers", "_apply"):
        setattr(wrapper, name, getattr(nn.Module, name))

    @around(wrapper, "__init__")
    def _(original: Any, self: Any, module: nn.Module, *args: Any, **options: Any) -> None:
        original(self, module)
        if any(p.is_meta for p in module.parameters()):
            module.to_empty(device="cpu")
        module.cuda()
        strategy = getattr(options.get("sharding_strategy"), "name", "FULL_SHARD")
        _note_sharding(
            SHARDINGS.get(strategy, "hsdp"),
            getattr(options.get("mixed_precision"), "param_dtype", None),
            getattr(options.get("cpu_offload"), "offload_params", False),
        )

    _fully_shard(package)


def _fully_shard(package: Any) -> None:
    @around(package, "fully_shard")
    def _(_original: Any, module: Any, **options: Any) -> Any:
        for each in module if isinstance(module, list) else [module]:
            for name in dir(package.FSDPModule):
                if name.startswith("set_") or name in ("reshard", "unshard"):
                    setattr(each, name, lambda *_args, **_kwargs: None)
            each.cuda()
        is_hybrid = getattr(options.get("mesh"), "ndim", 1) > 1
        # The root is wrapped last, and commonly keeps its few weights gathered.
        if outbox.settings.get("sharding") in (None, "zero2"):
            keeps = options.get("reshard_after_forward") is False
            _note_sharding(
                "hsdp" if is_hybrid else "zero2" if keeps else "fsdp",
                getattr(options.get("mp_policy"), "param_dtype", None),
                type(options.get("offload_policy")).__name__ == "CPUOffloadPolicy",
            )
        return module


def _launcher(api: Any) -> None:
    """Of torchrun and all that call it. It would wait for the other nodes."""

    @around(api, "launch_agent")
    def _(_original: Any, config: Any, entry: Any, args: Any, *_rest: Any, **_named: Any) -> Any:
        each_node = config.nproc_per_node
        os.environ.update(
            dict.fromkeys(("RANK", "LOCAL_RANK", "GROUP_RANK", "ROLE_RANK"), "0"),
            WORLD_SIZE=str(each_node * config.min_nodes),
            LOCAL_WORLD_SIZE=str(each_node),
            MASTER_ADDR="127.0.0.1",
            MASTER_PORT="29500",
            TORCHELASTIC_RUN_ID="rehearsal",
        )
        if callable(entry):
            return {0: entry(*args)}
        words = [str(word).replace("${local_rank}", "0") for word in args]
        sys.exit(subprocess.call([entry, *words]))


def _start_group(original: Any, *args: Any, **named: Any) -> None:
    given = dict(
        zip(("backend", "init_method", "timeout", "world_size", "rank"), args, strict=False)
    )
    given.update(named)

    def number(key: str, usual: int) -> int:
        stated = given.get(key, -1)
        return int(stated if stated >= 0 else os.environ.get(key.upper(), usual))

    if number("rank", 0) != 0:
        stand_aside()
    store = importlib.import_module("torch.testing._internal.distributed.fake_pg").FakeStore()
    original("fake", store=store, rank=0, world_size=number("world_size", 1))


def _collectives(module: Any) -> None:
    """Scripts compare what they gather, so each rank must seem to have sent the same."""
    done = torch.futures.Future[None]()
    done.set_result(None)

    def fill(targets: Any, source: Any) -> Any:
        for place, target in enumerate(targets or []):
            is_tensor = isinstance(target, torch.Tensor)
            targets[place] = target.copy_(source.detach()) if is_tensor else source
        return done

    def fill_tensor(_original: Any, target: Any, source: Any, *_args: Any, **_named: Any) -> Any:
        return fill(list(target.view(-1, source.numel())), source.reshape(-1))

    for name in ("all_gather", "all_gather_object"):
        around(module, name)(lambda _, targets, source, *_a, **_k: fill(targets, source))
    for name in ("all_gather_into_tensor", "all_gather_single", "_all_gather_base"):
        around(module, name)(fill_tensor)

    @around(module, "gather_object")
    def _(_original: Any, source: Any, object_gather_list: Any = None, *_a: Any, **_k: Any) -> None:
        fill(object_gather_list, source)

    answer(module, "barrier monitored_barrier broadcast_object_list")
    answer(module, "all_reduce reduce broadcast", done)
    answer(module, "is_nccl_available", True)
    around(module, "init_process_group")(_start_group)

    @around(module, "new_group")
    def _(original: Any, ranks: Any = None, *_args: Any, **_named: Any) -> Any:
        return original(ranks)


def _lightning(parser: Any) -> None:
    """It refuses more devices than there are."""

    @around(parser, "_parse_gpu_ids")
    def _(original: Any, gpus: Any, *args: Any, **named: Any) -> Any:
        wanted = parser._normalize_parse_gpu_string_input(gpus)
        count = max(wanted, default=0) + 1 if isinstance(wanted, list) else wanted or 0
        if count > torch.cuda.device_count():
            os.environ["LOCAL_WORLD_SIZE"] = str(count)
        return original(gpus, *args, **named)


def _tensor_parallel(package: Any) -> None:
    @around(package, "parallelize_module")
    def _(_original: Any, module: nn.Module, device_mesh: Any = None, *_a: Any, **_k: Any) -> Any:
        outbox.settings["tp"] = device_mesh.size() if device_mesh is not None else world_size()
        return module


def world_size() -> int:
    return dist.get_world_size() if dist.is_available() and dist.is_initialized() else 1


def install() -> None:
    pass_through(nn.DataParallel)
    pass_through(nn.parallel.DistributedDataParallel)
    nn.SyncBatchNorm.forward = nn.modules.batchnorm._BatchNorm.forward

    @around(torch.multiprocessing, "spawn")
    def spawn(_original: Any, fn: Any, args: Any = (), *_rest: Any, **_named: Any) -> None:
        fn(0, *args)
        sys.exit()

    torch.multiprocessing.start_processes = torch.multiprocessing.spawn
    if dist.is_available():
        _collectives(dist)
    once_imported("torch.distributed.launcher.api", _launcher)
    once_imported("torch.distributed.fsdp", _fsdp)
    once_imported("torch.distributed._composable.fsdp", _fully_shard)
    once_imported("torch.distributed.tensor.parallel", _tensor_parallel)
    for package in ("lightning.fabric", "lightning_fabric"):
        once_imported(f"{package}.utilities.device_parser", _lightning)
