"""Language models by name, from the sizes in their papers and configuration files."""

from typing import Any

import transformers as hf
from torch import nn

# Width, layers and heads.
BERT = {"bert_base": (768, 12, 12), "bert_large": (1024, 24, 16)}
GPT2 = {"gpt2": (768, 12, 12), "gpt2_large": (1280, 36, 20)}
MPT = {
    "mpt_125m": (768, 12, 12),
    "mpt_350m": (1024, 24, 16),
    "mpt_760m": (1536, 24, 12),
    "mpt_1b": (2048, 24, 16),
    "mpt_3b": (2560, 32, 20),
    "mpt_7b": (4096, 32, 32),
    "mpt_13b": (5120, 40, 40),
    "mpt_30b": (7168, 48, 56),
    "mpt_70b": (8192, 80, 64),
}
# The same, then key-value heads, the feed-forward width and the vocabulary.
LLAMA = {
    "llama_7b": (4096, 32, 32, 32, 11008, 32000),
    "llama-2-7b": (4096, 32, 32, 32, 11008, 32000),
    "llama-3-8b": (4096, 32, 32, 8, 14336, 128256),
    "mistral-7b": (4096, 32, 32, 8, 14336, 32000),
    "tiny-llama": (2048, 22, 32, 4, 5632, 32000),
    "Phi-3-mini-4k-instruct": (3072, 32, 32, 32, 8192, 32064),
}


def _base_name(name: str) -> str:
    return name.removesuffix("_qa").removesuffix("_mlm")


def is_language_model(name: str) -> bool:
    return _base_name(name) in (*BERT, *GPT2, *MPT, *LLAMA, "opt_1.3b", "t5_small")


def _sizes(width: int, layers: int, heads: int) -> dict[str, Any]:
    return {"hidden_size": width, "num_hidden_layers": layers, "num_attention_heads": heads}


def with_own_loss(name: str, traced: dict[str, Any]) -> dict[str, Any]:
    """LLM Foundry's default loss is FlashAttention's kernel, which needs a GPU to be traced.

    It reads the logits in their own format and keeps them, with no copy in fp32.
    """
    if name not in MPT:
        return traced
    *before, cast, softmax, _ = traced["operators"]
    assert (cast["name"], softmax["name"]) == ("_to_copy", "_log_softmax")
    fp32, mixed = softmax["saved_bytes_fp32"], softmax["saved_bytes_fp32"] // 2
    sizes = {"bytes_fp32": 2 * fp32, "bytes_mixed": 2 * mixed, "saved_bytes_mixed": mixed}
    return traced | {"operators": [*before, softmax | {"name": "cross_entropy", **sizes}]}


def build_language_model(name: str, tokens: int) -> nn.Module:
    if sizes := BERT.get(_base_name(name)):
        positions = max(tokens, 512)
        config = hf.BertConfig(
            **_sizes(*sizes), intermediate_size=4 * sizes[0], max_position_embeddings=positions
        )
        return (hf.BertForMaskedLM if name.endswith("mlm") else hf.BertForQuestionAnswering)(config)
    if name in GPT2:
        return hf.GPT2LMHeadModel(
            hf.GPT2Config(**_sizes(*GPT2[name]), n_positions=max(tokens, 1024))
        )
    if name in MPT:
        # As LLM Foundry trains it, with learned positions: GPT-2 without dropout, with exact GELU.
        no_dropout = {"resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0}
        own = {"vocab_size": 50368, "n_positions": tokens, "activation_function": "gelu"}
        return hf.GPT2LMHeadModel(hf.GPT2Config(**_sizes(*MPT[name]), **own, **no_dropout))
    if name in LLAMA:
        shared_heads, inner, vocabulary = LLAMA[name][3:]
        config = hf.LlamaConfig(
            **_sizes(*LLAMA[name][:3]),
            num_key_value_heads=shared_heads,
            intermediate_size=inner,
            vocab_size=vocabulary,
        )
        return hf.LlamaForCausalLM(config)
    if name == "opt_1.3b":
        positions = max(tokens, 2048)
        config = hf.OPTConfig(
            **_sizes(2048, 24, 32), ffn_dim=8192, max_position_embeddings=positions
        )
        return hf.OPTForCausalLM(config)
    return hf.T5ForConditionalGeneration(hf.T5Config(attn_implementation="eager"))
