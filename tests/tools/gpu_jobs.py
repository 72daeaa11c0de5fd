"""Run by test_gpu_check.py in a Python with PyTorch: each recipe must train the same Llama."""

import contextlib
import json
import sys

import torch
import transformers
from torch.utils.flop_counter import FlopCounterMode
from train_language import make_model, read_flags

RENAMED = {
    "embedding": "model.embed_tokens",
    "norm": "model.norm",
    "head": "lm_head",
    "blocks": "model.layers",
    "first_norm": "input_layernorm",
    "second_norm": "post_attention_layernorm",
    **{name: f"self_attn.{name}_proj" for name in "qkvo"},
    **{name: f"mlp.{name}_proj" for name in ("gate", "up", "down")},
}


def theirs(name):
    return ".".join(RENAMED.get(word, word) for word in name.split(".") if word != "frozen")


def difference(ours, reference):
    return float((ours.float() - reference).norm() / reference.norm())


def compared(flags):
    args = read_flags(flags)
    torch.manual_seed(0)
    model = make_model(args)
    tokens = torch.randint(args.model["vocab_size"], (args.batch_size, args.input_size + 1))
    kept = []
    watch = torch.autograd.graph.saved_tensors_hooks(lambda t: kept.append(t) or t, lambda t: t)
    with (
        torch.autocast("cpu", torch.bfloat16, enabled=args.precision == "bf16"),
        watch if args.recompute == "none" else contextlib.nullcontext(),
    ):
        loss = model(tokens[:, :-1], tokens[:, 1:])
    with FlopCounterMode(display=False) as counter:
        loss.backward()
    rows, words = args.batch_size * args.input_size, args.model["vocab_size"]

    reference = transformers.LlamaForCausalLM(transformers.LlamaConfig(**args.model))
    weights = {theirs(name): weight for name, weight in model.named_parameters()}
    reference.load_state_dict({name: weights[name] for name in reference.state_dict()})
    wanted = reference(tokens, labels=tokens).loss
    wanted.backward()
    gradients = [
        difference(weights[name].grad, weight.grad)
        for name, weight in reference.named_parameters()
        if weights[name].requires_grad
    ]
    return {
        "loss": difference(loss.detach(), wanted.detach()),
        "gradients": max(gradients, default=0),
        "trained": sum(weight.numel() for weight in weights.values() if weight.grad is not None),
        "backward_flops": counter.get_total_flops(),
        "keeps_logits": any(tensor.shape == (rows, words) for tensor in kept),
        "keeps_scores": any(tensor.shape[2:] == (args.input_size,) * 2 for tensor in kept),
    }


print(json.dumps({name: compared(flags) for name, flags in json.load(sys.stdin).items()}))
