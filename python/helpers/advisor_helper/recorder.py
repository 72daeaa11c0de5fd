"""Records the operators of one training forward pass."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._pytree import tree_leaves

from .arithmetic import hides_work, product_of

KINDS = {
    "batch_norm": ("native_batch_norm", "_native_batch_norm_legit", "_batch_norm_with_update"),
    "layer_norm": ("native_layer_norm", "native_group_norm", "_fused_rms_norm"),
    "softmax": ("_softmax", "_log_softmax"),
    "reduction": (
        *("mean", "sum", "var", "var_mean", "std", "std_mean", "amax", "max", "min", "cumsum"),
        *("linalg_vector_norm", "nll_loss_forward", "nll_loss2d_forward", "argmax", "all", "any"),
        *("mse_loss", "smooth_l1_loss", "huber_loss", "binary_cross_entropy", "logsumexp"),
        *("binary_cross_entropy_with_logits", "_ctc_loss"),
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
    frozen: bool = False
    forward_only: bool = False


@dataclass
class Trace:
    input: str
    input_size: int
    parameters: int
    frozen_parameters: int
    operators: list[Operator]
    warnings: list[str]
    saved_in: str | None = None


def storage_of(tensor: torch.Tensor) -> int:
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


class Recorder:
    """Keeps the operators that depend on the input; work on weights alone is left out."""

    def __init__(self, batch: int) -> None:
        self.batch = batch
        self.operators: list[Operator] = []
        self.producer: dict[int, Operator | None] = {}
        self.cast_from: dict[int, int] = {}
        self.weights: dict[int, dict[int, int]] = {}
        self.last_reader: dict[int, int] = {}  # by an operator's id: the place of another
        self.counted: set[int] = set()
        self.hidden: dict[
            str, int
        ] = {}  # operators whose arithmetic cannot be counted: their weights
        self.reserved: list[StorageWeakRef] = []  # a freed storage's address would be used again
        self.saved: dict[int, tuple[int, float]] = {}  # bytes as they are, and in fp32
        self.in_block = False
        self.block_input_bytes = 0.0

    def _reserve(self, tensors: list[torch.Tensor]) -> None:
        self.reserved.extend(StorageWeakRef(t.untyped_storage()) for t in tensors)

    def add_inputs(self, inputs: list[torch.Tensor]) -> None:
        self._reserve(inputs)
        for tensor in inputs:
            self.producer.setdefault(storage_of(tensor), None)

    def knows(self, tensor: torch.Tensor) -> bool:
        return storage_of(tensor) in self.producer

    def weights_in(self, tensor: torch.Tensor) -> set[int]:
        """The storages of those that it is, or was made from alone."""
        return set(self.weights.get(storage_of(tensor), ()))

    def enter_block(self, _module: Any, args: Any, kwargs: Any) -> None:
        self.in_block = True
        self.block_input_bytes = sum(t.nbytes for t in tensors_in((args, kwargs))[:1]) / self.batch

    def leave_block(self, *_hook_arguments: Any) -> None:
        self.in_block, self.block_input_bytes = False, 0

    def note_saved(self, tensor: torch.Tensor) -> torch.Tensor:
        size_bytes = tensor.untyped_storage().nbytes()
        self._reserve([tensor])
        self.saved[storage_of(tensor)] = size_bytes, _as_fp32(tensor, size_bytes)
        return tensor

    def record(
        self, func: Any, args: tuple[Any, ...], inputs: list[torch.Tensor], result: Any
    ) -> Operator | None:
        """Of one call of an ATen operator, whose tensors are `inputs`."""
        outputs = [result] if isinstance(result, torch.Tensor) else tensors_in(result)
        for tensor in inputs:
            if isinstance(tensor, torch.nn.Parameter):
                self.weights.setdefault(storage_of(tensor), {storage_of(tensor): tensor.numel()})
        name = func.overloadpacket.__name__.rstrip("_")
        if func.is_view or name in FREE or name.startswith(ALLOCATIONS) or not outputs:
            return None
        self._reserve(outputs)
        weights = {k: n for t in inputs for k, n in self.weights.get(storage_of(t), {}).items()}
        activations = [t for t in inputs if storage_of(t) in self.producer]
        if not activations:
            self.weights.update({storage_of(t): weights for t in outputs})
            if _is_per_sample(name, [*inputs, *outputs] if weights else outputs[:1], self.batch):
                self.producer.update({storage_of(t): None for t in outputs})
            if not (product_of(name, args, outputs[0]) and _is_per_sample("", inputs, self.batch)):
                return None
            activations = inputs[:1]
        if outputs[0].numel() == 0:
            return None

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
        operands = sum(storage_of(t) in self.producer or t.dim() > 1 for t in inputs)
        if product := product_of(name, args, outputs[0]):
            op.kind, op.weight_shape, op.groups = product.kind, product.weight_shape, product.groups
            op.macs = product.macs / self.batch
            op.experts = product.experts
            op.causal = name == "attention" and args[3]
        elif op.kind == "other" and hides_work(func, name, operands):
            self.hidden[func.name()] = self.hidden.get(func.name(), 0) + op.parameters
        moved = [*activations, outputs[0]]
        op.bytes_mixed = sum(t.nbytes for t in moved) / self.batch
        if op.kind == "cast":
            self.cast_from[storage_of(outputs[0])] = storage_of(activations[0])
        else:
            op.bytes_fp32 = sum(_as_fp32(t, t.nbytes) for t in moved) / self.batch
        for tensor in activations:
            self.last_reader[id(self.producer.get(storage_of(tensor)))] = len(self.operators)
        self.operators.append(op)
        # Normalization statistics are per channel, not per sample.
        for output in outputs[:1] if op.kind == "batch_norm" else outputs:
            self.producer[storage_of(output)] = op
        return op

    def has_used(self, weight: torch.Tensor) -> bool:
        return storage_of(weight) in self.counted

    def charge_saved(self) -> None:
        """Charges each tensor that backward needs, once, to the operator that made it."""
        originals: set[int] = set()
        for key, (size_bytes, wide_bytes) in self.saved.items():
            op = self.producer.get(key)
            if op is None:
                continue
            op.saved_bytes_mixed += size_bytes / self.batch
            original = key
            while original in self.cast_from:  # in fp32, a cast is the tensor itself
                original = self.cast_from[original]
            if original not in originals:
                originals.add(original)
                op.saved_bytes_fp32 += wide_bytes / self.batch
