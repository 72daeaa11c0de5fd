"""A Llama in PyTorch alone, with the operators that advisor takes a Llama's config to stand for."""

import collections
import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils import checkpoint

Config = dict[str, Any]
NORM_EPSILON = 1e-6
ROTARY_BASE = 10_000
LOSS_PARTS = 8
SHARES_KEYS = torch.__version__ >= "2.5"  # in fused attention, without a copy for each head


class Norm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))

    def forward(self, states: Tensor) -> Tensor:
        wide = states.float()
        wide = wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + NORM_EPSILON)
        return self.weight * wide.to(states.dtype)


class Adapted(nn.Module):
    """A linear layer with LoRA's two thin matrices beside it, which stay in fp32."""

    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.narrow = nn.Linear(frozen.in_features, rank, bias=False, dtype=torch.float32)
        self.widen = nn.Linear(rank, frozen.out_features, bias=False, dtype=torch.float32)
        nn.init.zeros_(self.widen.weight)

    def forward(self, states: Tensor) -> Tensor:
        return self.frozen(states) + 2 * self.widen(self.narrow(states))


def rotated(heads: Tensor, cosines: Tensor, sines: Tensor) -> Tensor:
    first, second = heads.chunk(2, -1)
    return heads * cosines + torch.cat((-second, first), -1) * sines


def for_each_head(shared: Tensor, heads: int) -> Tensor:
    return shared.unsqueeze(2).expand(-1, -1, heads // shared.shape[1], -1, -1).flatten(1, 2)


def fused_attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    attend = functools.partial(functional.scaled_dot_product_attention, is_causal=True)
    # The one fused kernel that runs in fp32, or on a GPU without bf16, cannot share keys.
    if SHARES_KEYS and values.dtype == torch.bfloat16:
        return attend(queries, keys, values, enable_gqa=True)
    return attend(queries, *(for_each_head(part, queries.shape[1]) for part in (keys, values)))


def plain_attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    _, heads, length, width = queries.shape
    scores = queries @ for_each_head(keys, heads).transpose(2, 3) * width**-0.5
    scores = scores + scores.new_full((length, length), -torch.inf).triu(1)
    return scores.softmax(-1, dtype=torch.float32).to(values.dtype) @ for_each_head(values, heads)


class Block(nn.Module):
    def __init__(self, config: Config, attend: Callable[..., Tensor]) -> None:
        super().__init__()
        width, inner = config["hidden_size"], config["intermediate_size"]
        self.head_width = width // config["num_attention_heads"]
        shared = self.head_width * config["num_key_value_heads"]
        linear = functools.partial(nn.Linear, bias=False)
        self.attend = attend
        self.first_norm, self.second_norm = Norm(width), Norm(width)
        self.q, self.k, self.v = (linear(width, outputs) for outputs in (width, shared, shared))
        self.o = linear(width, width)
        self.gate, self.up = linear(width, inner), linear(width, inner)
        self.down = linear(inner, width)

    def forward(self, states: Tensor, cosines: Tensor, sines: Tensor) -> Tensor:
        normed = self.first_norm(states)
        queries, keys, values = [
            layer(normed).unflatten(2, (-1, self.head_width)).transpose(1, 2)
            for layer in (self.q, self.k, self.v)
        ]
        queries, keys = rotated(queries, cosines, sines), rotated(keys, cosines, sines)
        states = states + self.o(self.attend(queries, keys, values).transpose(1, 2).flatten(2))
        normed = self.second_norm(states)
        return states + self.down(functional.silu(self.gate(normed)) * self.up(normed))


def whole_loss(states: Tensor, head: Tensor, targets: Tensor) -> Tensor:
    return functional.cross_entropy(functional.linear(states, head).float(), targets)


class LossInParts(torch.autograd.Function):
    """Never holds all of the logits, since it takes each part's gradients as it goes."""

    @staticmethod
    def forward(context: Any, states: Tensor, head: Tensor, targets: Tensor) -> Tensor:
        device = states.device.type
        mixed = torch.is_autocast_enabled(device)
        narrow_head = head.to(torch.get_autocast_dtype(device)) if mixed else head
        states_gradient, head_gradient = torch.empty_like(states), torch.zeros_like(head)
        loss = states.new_zeros((), dtype=torch.float32)
        parts = (whole.chunk(LOSS_PARTS) for whole in (states, targets, states_gradient))
        for part, wanted, part_gradient in zip(*parts, strict=True):
            logits = functional.linear(part, narrow_head).requires_grad_()
            with torch.enable_grad():
                part_loss = functional.cross_entropy(logits.float(), wanted, reduction="sum")
            (logits_gradient,) = torch.autograd.grad(part_loss, logits)
            loss += part_loss.detach()
            part_gradient.copy_(logits_gradient @ narrow_head)
            head_gradient += logits_gradient.T @ part
        context.save_for_backward(states_gradient, head_gradient)
        return loss / len(targets)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        states_gradient, head_gradient = context.saved_tensors
        scale = gradient / len(states_gradient)
        return states_gradient * scale, head_gradient * scale, None


def selective_contexts() -> Any:
    """Keeps what attention and every second linear layer put out, as the manual has it."""
    products: collections.Counter[object] = collections.Counter()

    def is_kept(which_pass: object, operator: Any, *_args: Any, **_kwargs: Any) -> bool:
        if operator is not torch.ops.aten.mm.default:
            return "_scaled_dot_product" in str(operator)
        products[which_pass] += 1
        return products[which_pass] % 2 == 1

    def policy(context: Any, operator: Any, *_args: Any, **_kwargs: Any) -> Any:
        policies = checkpoint.CheckpointPolicy
        kept = is_kept(context.is_recompute, operator)
        return policies.MUST_SAVE if kept else policies.PREFER_RECOMPUTE

    if torch.__version__ < "2.5":
        return checkpoint._pt2_selective_checkpoint_context_fn_gen(is_kept)
    return checkpoint.create_selective_checkpoint_contexts(policy)


class Llama(nn.Module):
    def __init__(self, config: Config, attention: str, recompute: str, fused_loss: bool) -> None:
        super().__init__()
        width, words = config["hidden_size"], config["vocab_size"]
        attend = fused_attention if attention == "fused" else plain_attention
        self.recompute = recompute
        self.loss = LossInParts.apply if fused_loss else whole_loss
        self.embedding = nn.Embedding(words, width)
        self.blocks = nn.ModuleList(
            Block(config, attend) for _ in range(config["num_hidden_layers"])
        )
        self.norm = Norm(width)
        self.head = nn.Linear(width, words, bias=False)

    def add_adapters(self, rank: int) -> None:
        self.requires_grad_(False)
        for block in self.blocks:
            for name, layer in list(block.named_children()):
                if isinstance(layer, nn.Linear):
                    setattr(block, name, Adapted(layer, rank))

    def compile_parts(self) -> None:
        """The blocks share one graph, which compiles in a fraction of the whole model's time."""
        if torch.__version__ < "2.5":
            from torch._dynamo import config

            config.inline_inbuilt_nn_modules = True  # or each block would get a graph of its own
        for block in self.blocks:
            block.compile(fullgraph=True)
        self.loss = torch.compile(self.loss)

    def forward(self, tokens: Tensor, targets: Tensor) -> Tensor:
        states = self.embedding(tokens)
        count = functools.partial(torch.arange, device=tokens.device, dtype=torch.float32)
        half = self.blocks[0].head_width // 2
        angles = (count(tokens.shape[1])[:, None] * ROTARY_BASE ** (-count(half) / half)).repeat(
            1, 2
        )
        turns = angles.cos().to(states.dtype), angles.sin().to(states.dtype)
        policy = {"context_fn": selective_contexts} if self.recompute == "selective" else {}
        for block in self.blocks:
            if self.recompute == "none":
                states = block(states, *turns)
            else:
                states = checkpoint.checkpoint(block, states, *turns, use_reentrant=False, **policy)
        return self.loss(self.norm(states).flatten(0, 1), self.head.weight, targets.flatten())
