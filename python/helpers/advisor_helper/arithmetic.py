"""The multiplications in each of PyTorch's operators, and those that cannot be counted."""

import math
import re
from dataclasses import dataclass
from typing import Any

import torch

# By the place of the right-hand operand, whose last axis but one is summed over.
PRODUCTS = {
    **dict.fromkeys(("mm", "_int_mm", "_scaled_mm", "_scaled_mm_v2", "mv"), ("matmul", 1)),
    **dict.fromkeys(("addmm", "_addmm_activation", "addmv"), ("matmul", 2)),
    **dict.fromkeys(("_grouped_mm", "_scaled_grouped_mm", "grouped_mm_fallback"), ("matmul", 1)),
    **dict.fromkeys(("bmm", "dot", "vdot"), ("batched_matmul", 1)),
    **dict.fromkeys(("baddbmm", "addbmm"), ("batched_matmul", 2)),
}
HEAVY = re.compile(
    r"(^|_)(mm|mv|matmul|linear|conv\w*|attention|attn|lstm|gru|rnn|pdist|linalg|cholesky|solve)(_|$)"
)
# Other libraries' operators that only pick values.
LIGHT = {"roi_align", "roi_pool", "ps_roi_align", "ps_roi_pool", "nms"}


@dataclass
class Product:
    kind: str
    weight_shape: list[int]  # outputs first, then what is summed over
    macs: float  # of the whole batch
    groups: int = 1
    experts: int = 0


def _convolution(weight: torch.Tensor, swept: torch.Tensor, groups: int) -> Product:
    reduction = math.prod(weight.shape[1:])
    if groups > 1:
        kind = "depthwise_conv" if weight.shape[1] == 1 else "grouped_conv"
    else:
        kind = "pointwise_conv" if reduction == weight.shape[1] else "conv"
    return Product(kind, list(weight.shape), swept.numel() * reduction, groups)


def _matrix_product(name: str, args: tuple[Any, ...], output: torch.Tensor) -> Product:
    kind, place = PRODUCTS[name]
    left, right = args[place - 1 : place + 1]
    depth, width = right.shape[-2:] if right.dim() > 1 else (right.shape[0], 1)
    macs = output.numel() * depth
    if name == "addbmm":  # its output is a sum over the batch too
        macs *= right.shape[0]
    elif "grouped" in name and left.dim() == right.dim() == 2:  # the groups share out the depth
        macs /= output.shape[0]
    experts = right.shape[0] if "grouped" in name and right.dim() == 3 else 0
    return Product(kind, [width, depth], macs, experts=experts)


def product_of(name: str, args: tuple[Any, ...], output: torch.Tensor) -> Product | None:
    if name in PRODUCTS:
        return _matrix_product(name, args, output)
    if name == "convolution":
        return _convolution(args[1], args[0] if args[6] else output, args[8])
    if name == "deform_conv2d":
        return _convolution(args[1], output, args[0].shape[1] // args[1].shape[1])
    if name == "attention":
        query, key = args[:2]
        macs = (query.numel() + output.numel()) * key.shape[-2]
        return Product("attention", [key.shape[-2], key.shape[-1]], macs)
    if name == "_trilinear" and args[1].dim() == 3:  # nn.Bilinear
        depth = math.prod(args[1].shape[1:])
        return Product("matmul", [args[1].shape[0], depth], output.numel() * depth)
    if name == "linalg_solve_triangular":  # in the gated delta rule of linear attention
        depth = args[0].shape[-1]
        return Product("batched_matmul", [output.shape[-1], depth], output.numel() * depth / 2)
    if name in ("_cdist_forward", "_euclidean_dist"):
        depth = args[0].shape[-1]
        return Product("batched_matmul", [output.shape[-1], depth], output.numel() * depth)
    return None


def hides_work(func: Any, name: str, operands: int) -> bool:
    """For an operator of no known kind. With one operand, its memory traffic is all its work."""
    if func.namespace in ("aten", "prims"):
        return bool(HEAVY.search(name)) or name == "_trilinear"
    return name not in LIGHT and operands > 1
