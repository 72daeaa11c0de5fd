"""Backward passes, updates, recomputation and compiling are noted, and not carried out."""

from __future__ import annotations

import re
import traceback
from collections.abc import Iterator
from typing import Any

import torch
import torch.utils.checkpoint
from torch import nn

from ..recorder import tensors_in
from . import outbox
from .deferred import is_dense, layout_of, new_fake
from .director import Director
from .fakes import for_real, put_on_gpu
from .patching import answer, around, once_imported

CHECKPOINT_OPTIONS = (
    *("use_reentrant", "context_fn", "determinism_check", "debug", "early_stop"),
    "preserve_rng_state",
)


def _leaves(roots: list[torch.Tensor]) -> Iterator[torch.Tensor]:
    nodes, seen = [root.grad_fn for root in roots], set()
    while nodes:
        if (node := nodes.pop()) is not None and node not in seen:
            seen.add(node)
            nodes.extend(source for source, _ in node.next_functions)
            if hasattr(node, "variable"):
                yield node.variable


class Compiled(nn.Module):
    """As `torch.compile` returns a module: wrapped, under the name that scripts unwrap it by."""

    is_only_a_wrapper = True

    def __init__(self, module: nn.Module, run: Any) -> None:
        super().__init__()
        self._orig_mod = module
        self.forward = run

    def __getattr__(self, name: str) -> Any:
        module = self._modules["_orig_mod"]
        return module if name == "_orig_mod" else getattr(module, name)


def _liger(package: Any) -> None:
    """Its Triton kernels need a GPU. The recipe has their effect."""

    def note(_original: Any, *_args: Any, **options: Any) -> None:
        fused_loss = options.get("fused_linear_cross_entropy", True)
        outbox.settings.update(software="liger", fused_loss=bool(fused_loss))

    for name in [name for name in vars(package) if "apply_liger_kernel" in name]:
        around(package, name)(note)


def _triton(jit: Any, director: Director) -> None:
    """A kernel is handed its results' tensors, so leaving it out changes no shape."""

    @around(jit.KernelInterface, "__getitem__")
    def _(_original: Any, kernel: Any, _grid: Any) -> Any:
        while not isinstance(kernel, jit.JITFunction):  # from under its tuners
            kernel = kernel.fn

        def launch(*args: Any, **named: Any) -> None:
            if director.current and director.fakes.observe:
                if re.search(r"\bdot(_scaled)?\(", kernel.src):
                    outbox.give_up("rehearsal-uncounted-kernel", kernel.__name__)
                with for_real():
                    director.current.record_kernel(kernel.__name__, tensors_in((args, named)))

        return launch


def _generation(utils: Any) -> None:
    @around(utils.GenerationMixin, "generate")
    def _(original: Any, *args: Any, **named: Any) -> Any:
        if any(frame.name == "training_step" for frame in traceback.extract_stack()):
            outbox.give_up("rehearsal-generates")
        return original(*args, **named)


def _watch_saved(director: Director) -> None:
    def unpack(packed: Any) -> Any:
        with for_real():
            return put_on_gpu(new_fake(packed)) if isinstance(packed, tuple) else packed

    hooks = torch.autograd.graph.saved_tensors_hooks
    hooks(director.note_saved, unpack).__enter__()
    answer(hooks, "__exit__")

    @around(hooks, "__enter__")
    def _(_original: Any, own: Any) -> None:  # they would take the place of ours
        if re.search("offload|cpu", type(own).__name__, re.IGNORECASE):
            outbox.settings["offload"] = "activations"


def install(director: Director) -> None:
    _watch_saved(director)

    @around(torch.autograd, "backward")
    def _(_original: Any, tensors: Any, *_args: Any, **_named: Any) -> None:
        with for_real():
            leaves = list(_leaves(tensors_in(tensors)))
            for leaf in leaves:
                if leaf.grad is None and is_dense(leaf):
                    leaf.grad = put_on_gpu(new_fake(layout_of(leaf)))
            director.note_backward()

    @around(torch.Tensor, "backward")
    def _(_original: Any, tensor: torch.Tensor, *_args: Any, **_named: Any) -> None:
        torch.autograd.backward(tensor)

    def step(optimizer: Any, closure: Any = None, **_named: Any) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        director.note_update(optimizer)
        return loss

    @around(torch.optim.Optimizer, "__init__")
    def _(original: Any, optimizer: Any, *args: Any, **named: Any) -> None:
        original(optimizer, *args, **named)
        type(optimizer).step = step
        director.optimizers.append(optimizer)

    @around(torch.utils.checkpoint, "checkpoint")
    def _(_original: Any, function: Any, *args: Any, **named: Any) -> Any:
        kind = "selective" if named.get("context_fn") else "full"
        own = {key: value for key, value in named.items() if key not in CHECKPOINT_OPTIONS}
        return director.within(kind, function, *args, **own)

    @around(torch, "compile")
    def _(_original: Any, model: Any = None, **options: Any) -> Any:
        def compiled(function: Any) -> Any:
            def run(*args: Any, **named: Any) -> Any:
                return director.within("compile", function, *args, **named)

            if options.get("disable"):
                return function
            return Compiled(function, run) if isinstance(function, nn.Module) else run

        return compiled if model is None else compiled(model)

    @around(nn.Module, "compile")
    def _(_original: Any, module: nn.Module, *_args: Any, **_named: Any) -> None:
        module._compiled_call_impl = torch.compile(module._call_impl)

    @around(torch.autograd.Function, "apply")
    def _(original: Any, kind: Any, *args: Any, **named: Any) -> Any:
        return director.in_function(lambda: original(kind, *args, **named), kind, args)

    # Inference mode hands operators over whole, before they are broken into those that we know.
    @around(torch.inference_mode, "__enter__")
    def _(_original: Any, mode: Any) -> None:
        mode.was_enabled = torch.is_grad_enabled()
        torch.set_grad_enabled(mode.was_enabled and not mode.mode)

    @around(torch.inference_mode, "__exit__")
    def _(_original: Any, mode: Any, *_error: Any) -> None:
        torch.set_grad_enabled(mode.was_enabled)

    around(nn.Module, "__call__")(director.call)
    once_imported("triton.runtime.jit", lambda jit: _triton(jit, director))
    once_imported("transformers.generation.utils", _generation)
    once_imported("liger_kernel.transformers.monkey_patch", _liger)
