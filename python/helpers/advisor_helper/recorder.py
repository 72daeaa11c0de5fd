"""Records the operators of one training forward pass on PyTorch's meta device."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from .arithmetic import hides_work, product_of
from .user_code import UsageError

KINDS = {
    "batch_norm": ("native_batch_norm", "_native_batch_norm_legit", "_batch_norm_with_update"),
    "layer_norm": ("native_layer_norm", "native_group_norm", "_fused_rms_norm"),
    "softmax": ("_softmax", "_log_softmax"),
    "reduction": (
        *("mean", "sum", "var", "var_mean", "std", "std_mean", "amax", "max", "min", "cumsum"),
        *("linalg_vector_norm", "nll_loss_forward", "nll_loss2d_forward", "argmax", "all", "any"),
    ),
    "activation": (
        *("relu", "hardtanh", "hardswish", "hardsigmoid", "leaky_relu", "native_dropout", "glu"),
        *(
            "_prelu_kernel",
            "elu",
            "mish",
            "softplus",
            "masked_fill",
            "fill",
            "zero",
            "tril",
            "triu",
        ),
    ),
    "copy": (
        *("cat", "stack", "clone", "copy", "index", "index_select", "gather", "roll", "repeat"),
        *("constant_pad_nd", "reflection_pad2d", "embedding", "im2col", "col2im", "flip"),
        *("reflection_pad1d", "replication_pad2d", "pixel_shuffle", "pixel_unshuffle", "index_put"),
    ),
    "cast": ("_to_copy",),
}
KIND_OF = {name: kind for kind, names in KINDS.items() for name in names}
FREE = {"_unsafe_view", "as_strided", "squeeze", "unsqueeze", "unsafe_split", "transpose", "t"}
ALLOCATIONS = ("empty", "new_", "zeros", "ones", "full")


@dataclass
class Operator:
    """One kernel of the forward pass. Work and bytes are per sample."""

    kind: str
    name: str
    input_shape: list[int]
    output_shape: list[int]
    weight_shape: list[int] = field(default_factory=list)
    groups: int = 1
    parameters: int = 0
    macs: float = 0
    bytes_fp32: float = 0
    bytes_mixed: float = 0
    saved_bytes_fp32: float = 0
    saved_bytes_mixed: float = 0
    causal: bool = False
    in_block: bool = False
    block_input_bytes: float = 0
    projections: list[str] = field(default_factory=list)
    experts: int = 0
    window: int = 0
    fusable: bool = False
    widens: bool = False
    in_tower: bool = False


@dataclass
class Trace:
    input: str
    input_size: int
    parameters: int
    frozen_parameters: int
    operators: list[Operator]
    warnings: list[str]
    saved_in: str | None = None


def _storage(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)


def tensors_in(values: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]


def _as_fp32(tensor: torch.Tensor, size_bytes: int) -> float:
    return size_bytes * (4 / tensor.element_size() if tensor.is_floating_point() else 1)


def _kind(func: Any, name: str, activations: list[torch.Tensor]) -> str:
    if name in KIND_OF:
        return KIND_OF[name]
    if "pool" in name or "upsample" in name:
        return "pool"
    if torch.Tag.pointwise in func.tags:
        return "activation" if len(activations) == 1 else "elementwise"
    return "other"


def _is_per_sample(name: str, tensors: list[torch.Tensor], batch: int) -> bool:
    """Noise, or learned queries laid out once for each sample, are work as the input is."""
    copies = name.startswith(("randn", "normal")) or name == "repeat"
    return batch > 1 and any(
        t.dim() > 1 and t.is_floating_point() and len(t) == batch and (copies or t.stride(0) == 0)
        for t in tensors
    )


class Recorder(TorchDispatchMode):
    """Keeps the operators that depend on the input; work on weights alone is left out."""

    def __init__(self, model: torch.nn.Module, inputs: list[torch.Tensor]) -> None:
        super().__init__()
        self.batch = inputs[0].shape[0]
        self.operators: list[Operator] = []
        self.producer: dict[int, Operator | None] = {_storage(t): None for t in inputs}
        self.cast_from: dict[int, int] = {}
        self.weights = {_storage(p): {_storage(p): p.numel()} for p in model.parameters()}
        self.last_reader: dict[int, int] = {}  # by an operator's id: the place of another
        self.counted: set[int] = set()
        self.read_a_value = False
        self.alive: list[Any] = []  # a freed storage's address would be used again
        self.saved: list[torch.Tensor] = []
        self.in_block = False
        self.block_input_bytes = 0.0

    def enter_block(self, _module: Any, args: Any, kwargs: Any) -> None:
        self.in_block = True
        self.block_input_bytes = sum(t.nbytes for t in tensors_in((args, kwargs))[:1]) / self.batch

    def leave_block(self, *_hook_arguments: Any) -> None:
        self.in_block, self.block_input_bytes = False, 0

    def note_saved(self, tensor: torch.Tensor) -> torch.Tensor:
        self.saved.append(tensor)
        return tensor

    def __torch_dispatch__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        if func is torch.ops.aten._local_scalar_dense.default and args[0].is_meta:
            self.read_a_value = True
            return torch.zeros((), dtype=args[0].dtype, device="cpu").item()  # there are no values
        result = func(*args, **(kwargs or {}))
        self.alive.append((args, result))
        inputs, outputs = tensors_in((args, kwargs)), tensors_in(result)
        name = func.overloadpacket.__name__.rstrip("_")
        if func.is_view or name in FREE or name.startswith(ALLOCATIONS) or not outputs:
            return result
        weights = {k: n for t in inputs for k, n in self.weights.get(_storage(t), {}).items()}
        activations = [t for t in inputs if _storage(t) in self.producer]
        if not activations:
            self.weights.update({_storage(t): weights for t in outputs})
            if _is_per_sample(name, [*inputs, *outputs] if weights else outputs[:1], self.batch):
                self.producer.update({_storage(t): None for t in outputs})
            if not (product_of(name, args, outputs[0]) and _is_per_sample("", inputs, self.batch)):
                return result
            activations = inputs[:1]
        if outputs[0].numel() == 0:
            return result

        op = Operator(
            kind=_kind(func, name, activations),
            name=name,
            input_shape=list(activations[0].shape),
            output_shape=list(outputs[0].shape),
            parameters=sum(n for key, n in weights.items() if key not in self.counted),
            in_block=self.in_block,
            block_input_bytes=self.block_input_bytes,
        )
        self.block_input_bytes = 0
        self.counted.update(weights)
        operands = sum(_storage(t) in self.producer or t.dim() > 1 for t in inputs)
        if product := product_of(name, args, outputs[0]):
            op.kind, op.weight_shape, op.groups = product.kind, product.weight_shape, product.groups
            op.macs = product.macs / self.batch
            op.experts = product.experts
            op.causal = name == "attention" and args[3]
        elif op.kind == "other" and hides_work(func, name, operands):
            raise UsageError(
                f"the model runs {func.namespace}::{name}, whose work cannot be costed. Write it "
                "with PyTorch's own products, or give a --trace of the job in place of --model."
            )
        moved = [*activations, outputs[0]]
        op.bytes_mixed = sum(t.nbytes for t in moved) / self.batch
        if op.kind == "cast":
            self.cast_from[_storage(outputs[0])] = _storage(activations[0])
        else:
            op.bytes_fp32 = sum(_as_fp32(t, t.nbytes) for t in moved) / self.batch
        for tensor in activations:
            self.last_reader[id(self.producer.get(_storage(tensor)))] = len(self.operators)
        self.operators.append(op)
        # Normalization statistics are per channel, not per sample.
        for output in outputs[:1] if op.kind == "batch_norm" else outputs:
            self.producer[_storage(output)] = op
        return result

    def has_used(self, weight: torch.Tensor) -> bool:
        return _storage(weight) in self.counted

    def charge_saved(self) -> None:
        """Charges each tensor that backward needs, once, to the operator that made it."""
        originals: set[int] = set()
        for key, tensor in {_storage(t): t for t in self.saved}.items():
            op = self.producer.get(key)
            if op is None:
                continue
            size_bytes = tensor.untyped_storage().nbytes()
            op.saved_bytes_mixed += size_bytes / self.batch
            original = key
            while original in self.cast_from:  # in fp32, a cast is the tensor itself
                original = self.cast_from[original]
            if original not in originals:
                originals.add(original)
                op.saved_bytes_fp32 += _as_fp32(tensor, size_bytes) / self.batch
