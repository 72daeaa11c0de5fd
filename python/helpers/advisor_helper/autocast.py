"""CUDA autocast and CUDA's fused kernels, imitated on other devices.

Their tensors get neither, yet both decide how many bytes a step moves and keeps.
"""

from collections.abc import Callable
from typing import Any
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

NARROWED = {
    *("conv1d", "conv2d", "conv3d", "conv_transpose2d", "linear", "matmul", "__matmul__"),
    *("mm", "bmm", "addmm", "baddbmm", "einsum", "scaled_dot_product_attention"),
    *(
        "conv_transpose1d",
        "conv_transpose3d",
        "prelu",
        "lstm",
        "gru",
        "multi_head_attention_forward",
    ),
}
WIDENED = {
    *("layer_norm", "group_norm", "rms_norm", "softmax", "log_softmax", "normalize"),
    *(
        "sum",
        "pow",
        "__pow__",
        "exp",
        "log",
        "rsqrt",
        "norm",
        "cumsum",
        "softplus",
        "cross_entropy",
    ),
    *("nll_loss", "mse_loss", "l1_loss", "smooth_l1_loss", "huber_loss", "kl_div"),
    "binary_cross_entropy_with_logits",
}


@torch.library.custom_op("advisor::attention", mutates_args=())
def attention(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, causal: bool
) -> torch.Tensor:
    """Stands for flash attention, which never stores the score matrix."""
    if query.dim() == 4:
        key, value = (t.repeat_interleave(query.shape[1] // t.shape[1], 1) for t in (key, value))
    return torch.nn.functional.scaled_dot_product_attention(query, key, value, is_causal=causal)


@attention.register_fake
def _attention_shape(
    query: torch.Tensor, _key: torch.Tensor, value: torch.Tensor, _causal: bool
) -> torch.Tensor:
    return query.new_empty(*query.shape[:-1], value.shape[-1])


def _keep_for_backward(ctx: Any, inputs: tuple[torch.Tensor, ...], output: torch.Tensor) -> None:
    ctx.save_for_backward(*inputs[:3], output)


attention.register_autograd(
    lambda ctx, _gradient: (*ctx.saved_tensors[:3], None), setup_context=_keep_for_backward
)


def _fused(query: Any, key: Any, value: Any, *rest: Any, **named: Any) -> Any:
    causal = rest[2] if len(rest) > 2 else named.get("is_causal", False)
    return attention(query, key, value, bool(causal))


def _cast(values: Any, dtype: torch.dtype) -> Any:
    return tree_map_only(
        torch.Tensor, lambda t: t.to(dtype) if t.is_floating_point() else t, values
    )


class CudaLikeAutocast(TorchFunctionMode):
    """Casts arguments as `torch.autocast("cuda")` would."""

    def narrow_dtype(self) -> torch.dtype | None:
        """None turns the casts off."""
        return torch.float16

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        name = getattr(func, "__name__", "")
        if (name in NARROWED or name in WIDENED) and (narrow := self.narrow_dtype()):
            args, kwargs = _cast((args, kwargs), narrow if name in NARROWED else torch.float32)
        if name == "scaled_dot_product_attention":
            return _fused(*args, **kwargs)
        if name == "multi_head_attention_forward":  # no mode sees what a handled function calls
            with mock.patch("torch.nn.functional.scaled_dot_product_attention", _fused):
                return func(*args, **kwargs)
        if name == "dropout":
            share = args[1] if len(args) > 1 else kwargs.get("p", 0.5)
            drops = share > 0 and (args[2] if len(args) > 2 else kwargs.get("training", True))
            return torch.native_dropout(args[0], share, True)[0] if drops else args[0]
        return func(*args, **kwargs)
