"""Builds a model on PyTorch's meta device, makes up its input and runs one forward pass."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from .autocast import CudaLikeAutocast
from .blocks import repeated_blocks
from .hf_marks import Marks
from .recorder import Recorder, Trace, tensors_in
from .user_code import UsageError

BATCH = 2  # batch normalization refuses a single sample
USUAL_SIDE = 224
USUAL_TOKENS = 512
MOST_IDLE_SHARE = 0.05  # of the parameters: a spare head or pooler
UNROLLED = (
    "recurrent layers are costed a time step at a time, where cuDNN fuses them, so the estimate "
    "may be several times too slow. A trace would tell."
)
SHOW_INPUTS = "Return (model, example_batch) from the function."


class _OnMeta(TorchDispatchMode):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self.recorder = recorder
        self.read_a_value = False

    def __torch_dispatch__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        if func is torch.ops.aten._local_scalar_dense.default and args[0].is_meta:
            self.read_a_value = True
            return torch.zeros((), dtype=args[0].dtype, device="cpu").item()  # there are no values
        result = func(*args, **(kwargs or {}))
        self.recorder.record(func, args, tensors_in((args, kwargs)), result)
        if self.recorder.hidden:
            raise UsageError(
                f"the model runs {min(self.recorder.hidden)}, whose work cannot be costed. Write "
                "it with PyTorch's own products, or give a --trace of the job in place of --model."
            )
        return result


def _made_up_batch(model: nn.Module, size: int) -> Any:
    first = next((m for m in model.modules() if isinstance(m, (nn.Conv2d, nn.Embedding))), None)
    if isinstance(first, nn.Conv2d):
        side = size or getattr(getattr(model, "config", None), "image_size", USUAL_SIDE)
        return torch.empty(BATCH, first.in_channels, side, side)
    if first is None:
        raise UsageError(f"the model takes neither images nor tokens. {SHOW_INPUTS}")
    tokens = torch.zeros(BATCH, size or USUAL_TOKENS, dtype=torch.long)
    if getattr(getattr(model, "config", None), "is_encoder_decoder", False):
        return {"input_ids": tokens, "decoder_input_ids": tokens}
    return tokens


def kind_and_size(first: torch.Tensor) -> tuple[str, int]:
    if first.is_floating_point() and first.dim() == 4:
        return "image", round((first.shape[2] * first.shape[3]) ** 0.5)
    return "text" if not first.is_floating_point() and first.dim() == 2 else "other", first.shape[
        -1
    ]


def _forward(model: nn.Module, batch: Any) -> Any:
    # Hugging Face's decoders would copy every key and value into a cache that training never reads.
    options = (
        {"use_cache": False} if "use_cache" in inspect.signature(model.forward).parameters else {}
    )
    if isinstance(batch, Mapping):
        return model(**{**options, **batch})
    return model(*batch, **options) if isinstance(batch, (list, tuple)) else model(batch, **options)


def _add_token_loss(output: Any) -> None:
    """Over a vocabulary, the loss takes as much memory as several layers. Others take none."""
    logits = getattr(output, "logits", output)
    computed = getattr(output, "loss", None) is not None
    if isinstance(logits, torch.Tensor) and logits.dim() == 3 and not computed:
        labels = torch.zeros(logits.shape[:2], dtype=torch.long)
        nn.functional.cross_entropy(logits.flatten(0, 1), labels.flatten())


def _saved_in(model: nn.Module) -> str | None:
    """The precision that the weights ask for. A config keeps it where they are built wide."""
    stated = getattr(getattr(model, "config", None), "dtype", None)
    dtypes = {
        str(dtype).removeprefix("torch.")
        for dtype in (stated, *(p.dtype for p in model.parameters()))
    }
    return "bf16" if "bfloat16" in dtypes else "amp" if "float16" in dtypes else None


def narrow_experts(model: nn.Module, dtype: torch.dtype = torch.float16) -> None:
    """Autocast passes over grouped products, so those who train experts hold them in 16 bits."""
    for name, weights in model.named_parameters():
        if ".experts." in name and weights.dim() == 3:
            weights.data = weights.data.to(dtype)


def _check_all_ran(model: nn.Module, recorder: Recorder) -> None:
    """A count that is read from a tensor is zero here, so the layers that it guards are skipped."""
    weights = dict(model.named_parameters())
    idle = {name: p.numel() for name, p in weights.items() if not recorder.has_used(p)}
    share = sum(idle.values()) / sum(p.numel() for p in weights.values())
    if share > MOST_IDLE_SHARE:
        raise UsageError(
            "the model chooses what to run by its tensors' values, and tracing has none: "
            f"{share:.0%} of its parameters took no part, such as "
            f"{max(idle, key=idle.__getitem__)}, so their work cannot be costed. "
            "Give a --trace of the job in place of --model."
        )


def trace(build: Callable[[int], Any], size: int, from_config: bool = False) -> Trace:
    """`build(size)` returns a module, or one with an example batch. Size 0 is a usual one.

    A model `from_config` is one of transformers, which is given no images.
    """
    with torch.device("meta"):
        built = build(size)
        model, batch = built if isinstance(built, tuple) and len(built) == 2 else (built, None)
        if not isinstance(model, nn.Module):
            raise UsageError(f"the function must return a torch.nn.Module, not {type(model)}")
        saved_in = _saved_in(model)
        model.to("meta", torch.float32).train()
        narrow_experts(model)
        batch = _made_up_batch(model, size) if batch is None else batch
    batch = tree_map_only(torch.Tensor, lambda tensor: tensor.to("meta"), batch)
    inputs = tensors_in(batch)
    if not inputs or inputs[0].dim() == 0 or inputs[0].numel() == 0:
        raise UsageError("the example batch must hold tensors, with the samples first.")
    kind, input_size = kind_and_size(inputs[0])

    recorder = Recorder(len(inputs[0]))
    recorder.add_inputs(inputs)
    for block in repeated_blocks(model):
        block.register_forward_pre_hook(recorder.enter_block, with_kwargs=True)
        block.register_forward_hook(recorder.leave_block)
    generates = kind == "text" and getattr(model, "can_generate", bool)()
    marks = Marks(model, recorder) if from_config or generates else None
    hooks = torch.autograd.graph.saved_tensors_hooks(recorder.note_saved, lambda tensor: tensor)
    with torch.device("meta"), hooks, CudaLikeAutocast(), _OnMeta(recorder) as meta:
        output = _forward(model, batch)
        if kind == "text":
            _add_token_loss(output)
    recorder.charge_saved()
    parameters = sum(p.numel() for p in model.parameters())
    if not recorder.operators or not parameters:
        raise UsageError("the model has no parameters, or does nothing with its input.")
    if marks:
        marks.finish()
    if marks and from_config:
        marks.judge()
    elif meta.read_a_value:
        _check_all_ran(model, recorder)
    frozen = sum(p.numel() for p in model.parameters() if not p.requires_grad)
    recurrent = any(isinstance(module, nn.RNNBase) for module in model.modules())
    warnings = [UNROLLED] if recurrent else []
    return Trace(kind, input_size, parameters, frozen, recorder.operators, warnings, saved_in)
