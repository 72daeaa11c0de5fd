"""What the names and attributes of transformers' modules tell of the operators that they run."""

from __future__ import annotations

import re
from typing import Any

from torch import nn

from .recorder import Operator, Recorder
from .user_code import UsageError

PROJECTIONS = {
    "q": "q|q_proj|q_[ab]_proj|query|query_proj|q_lin|wq",
    "k": "k|k_proj|key|key_proj|k_lin|wk",
    "v": "v|v_proj|value|value_proj|v_lin|wv",
    "k v": "kv_a_proj_with_mqa|kv_b_proj|kv_proj",
    "q k v": "qkv|qkv_proj|query_key_value|c_attn|Wqkv|in_proj_qkvz",
    "o": r"o|(o|out|output)_proj|out_lin|\w*(attn|attention)\.(output\.)?(dense|c_proj|proj|Wo)",
    "gate": "gate_proj|w1|wi_0",
    "gate up": "gate_up_proj|input_linear|Wi",
    "up": r"up_proj|w3|wi|wi_1|fc1|fc_in|c_fc|lin1|dense_h_to_4h|intermediate[._]dense",
    "down": r"down_proj|w2|wo|Wo|fc2|fc_out|c_proj|lin2|dense_4h_to_h|output[._](linear|dense)",
}
TOWER = re.compile(r"vision|visual|audio|image|multi_?modal|connector|projector|merger|aligner")
EXPERT_COUNTS = ("num_experts", "num_local_experts", "n_routed_experts", "moe_num_experts")
ROUTING = ("topk", "sort", "histc", "floor_divide", "index_copy", "scatter")
LARGE = ("conv", "matmul", "attention", "other")
MOST_IDLE_SHARE = 0.05


def projections_of(path: str) -> list[str]:
    named = (k for k, names in PROJECTIONS.items() if re.search(rf"\.({names})$", path))
    return next(named, "").split()


def _window(attention: Any) -> int:
    config = getattr(attention, "config", None)
    window = getattr(attention, "sliding_window", getattr(config, "sliding_window", None))
    types, layer = getattr(config, "layer_types", None), getattr(attention, "layer_idx", None)
    slides = not types or layer is None or types[layer] == "sliding_attention"
    return window if slides and isinstance(window, int) else 0


def mark_call(path: str, module: Any, ops: list[Operator]) -> None:
    """`ops` are those that one call of the module ran. Inner modules have marked theirs."""
    products = [op for op in ops if op.kind == "matmul" and op.in_block]
    routed = [op for op in products if op.experts and not op.projections]
    if len(routed) == 2:
        gated = routed[0].weight_shape[0] == 2 * routed[1].weight_shape[1]
        routed[0].projections = ["gate", "up"] if gated else ["up"]
        routed[1].projections = ["down"]
    elif len(products) == 1 and (hasattr(module, "weight") or not list(module.children())):
        products[0].projections = projections_of(path)
    if any(op.experts for op in products):  # routing only picks and moves values
        for op in ops:
            op.kind = "copy" if op.kind == "other" and op.name in ROUTING else op.kind
    if "RMSNorm" in type(module).__name__:
        for op in ops[:-1]:  # the last applies the weights
            op.widens = op.kind != "cast"
    # A mask hides from the fused kernel that it is causal.
    attentions = [op for op in ops if op.kind == "attention"]
    if len(attentions) == 1 and getattr(module, "is_causal", False) is True:
        attentions[0].causal, attentions[0].window = True, _window(module)


def mark_fusable(recorder: Recorder) -> None:
    next_large = len(recorder.operators)
    for index, op in reversed(list(enumerate(recorder.operators))):
        if op.kind.endswith(LARGE):
            next_large = index
        reader = recorder.last_reader.get(id(op), index)
        op.fusable = op.kind == "cast" or (index < reader < next_large and op.kind != "softmax")


class Marks:
    """Watches one forward pass of a model of transformers."""

    def __init__(self, model: Any, recorder: Recorder) -> None:
        self.model, self.recorder = model, recorder
        self.starts: list[int] = []
        for path, module in model.named_modules():
            module.register_forward_pre_hook(self._enter)
            module.register_forward_hook(lambda called, *_, path=path: self._leave(path, called))

    def _enter(self, *_hook_arguments: Any) -> None:
        self.starts.append(len(self.recorder.operators))

    def _leave(self, path: str, module: nn.Module) -> None:
        mark_call(path, module, self.recorder.operators[self.starts.pop() :])

    def finish(self) -> None:
        ops = self.recorder.operators
        mark_fusable(self.recorder)
        # Where no fused attention shows that it predicts the next token, its loss does.
        if self.model.can_generate() and not any(op.causal for op in ops):
            ops[-1].causal = ops[-1].name == "nll_loss_forward"

    def judge(self) -> None:
        """Refuses a trace that missed work, and gives an unused tower an operator of its own."""
        ops, text = self.recorder.operators, self.model.config.get_text_config()
        counts = [getattr(text, key, None) for key in EXPERT_COUNTS]
        if any(isinstance(n, int) and n > 1 for n in counts) and not any(op.experts for op in ops):
            raise UsageError(
                "It is a mixture of experts, and this transformers does not run them as one "
                "grouped product, so their work cannot be counted. A newer one may."
            )
        weights = dict(self.model.named_parameters())
        idle = {name: p.numel() for name, p in weights.items() if not self.recorder.has_used(p)}
        tower = {name: idle.pop(name) for name in list(idle) if TOWER.search(name)}
        share = sum(idle.values()) / sum(p.numel() for p in weights.values())
        if share > MOST_IDLE_SHARE:
            raise UsageError(
                f"{share:.0%} of its parameters took no part, such as "
                f"{max(idle, key=idle.__getitem__)}, so their work cannot be costed."
            )
        if tower:
            count = sum(tower.values())
            ops.insert(0, Operator("copy", "idle_tower", [], [], parameters=count, in_tower=True))
