"""Configs of every family: with no sizes, at a published model's, and with its switches turned."""

KEYS = (
    *("vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers"),
    *("num_attention_heads", "num_key_value_heads", "head_dim"),
)


def sized(model_type, *sizes, **more):
    return {"model_type": model_type, **dict(zip(KEYS, sizes, strict=False)), **more}


def tower(model_type, width, inner, layers, heads, side, patch, **more):
    sizes = dict(zip(KEYS[1:], (width, inner, layers, heads), strict=False))
    return {"model_type": model_type, **sizes, "image_size": side, "patch_size": patch, **more}


def parts(model_type, text, vision, **more):
    return {"model_type": model_type, "text_config": text, "vision_config": vision, **more}


def halves(model_type, width, inner, encoder, decoder, heads, **more):
    sizes = {"d_model": width, "encoder_layers": encoder, "decoder_layers": decoder}
    for half in ("encoder", "decoder"):
        sizes |= {f"{half}_ffn_dim": inner, f"{half}_attention_heads": heads}
    return {"model_type": model_type, **sizes, **more}


TIED, UNTIED = {"tie_word_embeddings": True}, {"tie_word_embeddings": False}
FLAN = {"feed_forward_proj": "gated-gelu", **UNTIED}
SMALL = (999, 96, 200, 4, 6, 2)
SIGLIP = (1152, 4304, 27, 16)

# fmt: off
PUBLISHED = {
    "Llama-3.1-8B": sized("llama", 128256, 4096, 14336, 32, 32, 8),
    "Mistral-Nemo": sized("mistral", 131072, 5120, 14336, 40, 32, 8, 128, sliding_window=None),
    "Ministral-8B": sized("ministral", 131072, 4096, 12288, 36, 32, 8, 128, sliding_window=32768,
                          layer_types=(["full_attention"] + 3 * ["sliding_attention"]) * 9),
    "Ministral-3-3B": sized("ministral3", 131072, 3072, 9216, 26, 32, 8, **TIED),
    "Mixtral-8x22B": sized("mixtral", 32000, 6144, 16384, 56, 48, 8, num_local_experts=8),
    "SmolLM3-3B": sized("smollm3", 128256, 2048, 11008, 36, 16, 4, no_rope_layer_interval=4),
    "Qwen2.5-1.5B": sized("qwen2", 151936, 1536, 8960, 28, 12, 2, sliding_window=131072, **TIED),
    "Qwen2-57B-A14B": sized("qwen2_moe", 151936, 3584, 18944, 28, 28, 4, num_experts=64,
                            num_experts_per_tok=8, moe_intermediate_size=2560,
                            shared_expert_intermediate_size=20480),
    "Qwen3-0.6B": sized("qwen3", 151936, 1024, 3072, 28, 16, 8, **TIED),
    "Qwen3-30B-A3B": sized("qwen3_moe", 151936, 2048, 6144, 48, 32, 4, 128, num_experts=128),
    "gemma-2b": sized("gemma", 256000, 2048, 16384, 18, 8, 1),
    "gemma-2-27b": sized("gemma2", 256000, 4608, 36864, 46, 32, 16, 128),
    "gemma-3-1b": sized("gemma3_text", 262144, 1152, 6912, 26, 4, 1, sliding_window=512),
    "phi-2": sized("phi", 51200, 2560, 10240, 32, 32, partial_rotary_factor=0.4),
    "Phi-4-mini": sized("phi3", 200064, 3072, 8192, 32, 24, 8, partial_rotary_factor=0.75,
                        sliding_window=262144, **TIED),
    "OLMo-1B": sized("olmo", 50304, 2048, 8192, 16, 16, **TIED),
    "OLMo-2-32B": sized("olmo2", 100352, 5120, 27648, 64, 40, 8),
    "Olmo-3-7B": sized("olmo3", 100278, 4096, 11008, 32, 32),
    "OLMoE-1B-7B": sized("olmoe", 50304, 2048, 1024, 16, 16),
    "granite-3.0-2b": sized("granite", 49155, 2048, 8192, 40, 32, 8, **TIED),
    "granite-3.0-3b-a800m": sized("granitemoe", 49155, 1536, 512, 32, 24, 8, num_local_experts=40,
                                  num_experts_per_tok=8, **TIED),
    "DeepSeek-V2-Lite": sized("deepseek_v2", 102400, 2048, 10944, 27, 16, 16, q_lora_rank=None,
                              moe_intermediate_size=1408, num_experts_per_tok=6,
                              first_k_dense_replace=1),
    "Moonlight-16B": sized("deepseek_v3", 163840, 2048, 11264, 27, 16, 16, q_lora_rank=None,
                           moe_intermediate_size=1408, n_routed_experts=64, n_shared_experts=2,
                           num_experts_per_tok=6, first_k_dense_replace=1),
    "Kimi-K2": sized("kimi_k2", 163840, 7168, 18432, 61, 64, 64, n_routed_experts=384,
                     first_k_dense_replace=1),
    "gpt-oss-20b": sized("gpt_oss", num_hidden_layers=24, num_local_experts=32),
    "GLM-4-32B": sized("glm4", 151552, 6144, 23040, 61, 48, 2, attention_bias=False),
    "GLM-4.5": sized("glm4_moe", 151552, 5120, 12288, 92, 96, 8, 128, n_routed_experts=160,
                     moe_intermediate_size=1536, first_k_dense_replace=3, attention_bias=True,
                     use_qk_norm=True),
    "command-r-plus": sized("cohere", 256000, 12288, 33792, 64, 96, 8, use_qk_norm=True),
    "command-r7b": sized("cohere2", 256000, 4096, 14336, 32, 32, 8, sliding_window_pattern=4),
    "gpt2-xl": sized("gpt2", n_embd=1600, n_layer=48, n_head=25, n_inner=None),
    "santacoder": sized("gpt_bigcode", 49280, n_embd=2048, n_layer=24, n_head=16, n_positions=2048),
    "starcoder2-7b": sized("starcoder2", 49152, 4608, 18432, 32, 36, 4, sliding_window=4096),
    "pythia-1.4b": sized("gpt_neox", 50304, 2048, 8192, 24, 16, rotary_pct=0.25),
    "falcon-40b": sized("falcon", 65024, 8192, num_hidden_layers=60, num_attention_heads=128,
                        num_kv_heads=8, new_decoder_architecture=True),
    "opt-350m": sized("opt", 50272, 1024, ffn_dim=4096, num_hidden_layers=24,
                      num_attention_heads=16, word_embed_proj_dim=512, do_layer_norm_before=False),
    "bert-large": sized("bert", 30522, 1024, 4096, 24, 16, architectures=["BertForMaskedLM"]),
    "roberta-base": sized("roberta", max_position_embeddings=514, type_vocab_size=1,
                          architectures=["RobertaForMaskedLM"]),
    "xlm-roberta-large": sized("xlm-roberta", 250002, 1024, 4096, 24, 16, type_vocab_size=1,
                               architectures=["XLMRobertaForTokenClassification"], num_labels=9),
    "distilbert-cased": sized("distilbert", 28996, dim=768, n_layers=6,
                              architectures=["DistilBertForQuestionAnswering"]),
    "vit-large": tower("vit", 1024, 4096, 24, 16, 384, 32, num_labels=1000),
    "flan-t5-small": sized("t5", d_model=512, d_ff=1024, num_layers=8, num_heads=6, **FLAN),
    "mt5-base": sized("mt5", d_model=768, d_ff=2048, num_layers=12, num_heads=12, **FLAN),
    "distilbart-12-6": halves("bart", 1024, 4096, 12, 6, 16, vocab_size=50264),
    "whisper-large-v3-turbo": halves("whisper", 1280, 5120, 32, 4, 20, num_mel_bins=128),
    "llava-1.5-13b": parts("llava", sized("llama", 32064, 5120, 13824, 40, 40),
                           tower("clip_vision_model", 1024, 4096, 24, 16, 336, 14)),
    "paligemma2-3b": parts("paligemma", sized("gemma2", 257216),
                           tower("siglip_vision_model", *SIGLIP, 224, 14, vision_use_head=False),
                           projection_dim=2304),
    "gemma-3-4b": parts("gemma3", sized("gemma3_text", 262208, 2560, 10240, 34,
                                        sliding_window=1024),
                        tower("siglip_vision_model", *SIGLIP, 896, 14, vision_use_head=False)),
    "Mistral-Small-3.1": parts("mistral3", sized("mistral", 131072, 5120, 32768, 40, 32, 8, 128,
                                                 sliding_window=None),
                               tower("pixtral", 1024, 4096, 24, 16, 1540, 14), **UNTIED),
    "Idefics3-8B": parts("idefics3", sized("llama", 128259, 4096, 14336, 32, 32, 8),
                         tower("idefics3", *SIGLIP, 364, 14)),
    "SmolVLM2-500M": parts("smolvlm", sized("llama", 49280, 960, 2560, 32, 15, 5),
                           tower("smolvlm_vision", 768, 3072, 12, 12, 512, 16), scale_factor=4,
                           pad_token_id=2),
    "Qwen2-VL-2B": sized("qwen2_vl", 151936, 1536, 8960, 28, 12, 2, **TIED,
                         rope_scaling={"type": "mrope", "mrope_section": [16, 24, 24]},
                         vision_config={"hidden_size": 1536, "in_chans": 3}),
    "Qwen2.5-VL-7B": sized("qwen2_5_vl", 152064, 3584, 18944, 28, 28, 4,
                           rope_scaling={"type": "mrope", "mrope_section": [16, 24, 24]},
                           vision_config={"hidden_size": 1280, "out_hidden_size": 3584}),
    "Qwen3-VL-4B": parts("qwen3_vl", sized("qwen3_vl_text", 151936, 2560, 9728, 36, 32, 8),
                         {"depth": 24, "hidden_size": 1024, "intermediate_size": 4096,
                          "out_hidden_size": 2560, "deepstack_visual_indexes": [5, 11, 17]},
                         **TIED),
    "Qwen3-VL-30B-A3B": parts("qwen3_vl_moe",
                              sized("qwen3_vl_moe_text", 151936, 2048, 6144, 48, 32, 4, 128,
                                    num_experts=128, num_experts_per_tok=8,
                                    moe_intermediate_size=768), {"out_hidden_size": 2048}),
}

SWITCHED = {
    "biases": sized("llama", *SMALL, attention_bias=True, mlp_bias=True),
    "keys-of-another-family": sized("mistral", *SMALL, attention_bias=True, mlp_bias=True),
    "null-is-not-absent": sized("qwen3", 999, 96, 200, 4, 6, None),
    "late-windows": sized("qwen2", *SMALL, use_sliding_window=True, max_window_layers=3),
    "dense-layers": sized("qwen3_moe", *SMALL, decoder_sparse_step=2, mlp_only_layers=[1]),
    "reward-model": sized("llama", *SMALL, num_labels=1,
                          architectures=["LlamaForSequenceClassification"]),
    "two-norms": sized("falcon", 999, 96, num_hidden_layers=2, num_attention_heads=6, bias=True,
                       multi_query=False, parallel_attn=False),
    "pre-training": sized("bert", *SMALL[:5], architectures=["BertForPreTraining"]),
    "short-decoder": sized("t5", num_layers=3, num_decoder_layers=1, d_kv=32),
    "pooling-head": parts("llava", sized("qwen2", *SMALL, **TIED),
                          tower("siglip_vision_model", 64, 128, 3, 4, 64, 16),
                          vision_feature_layer=[-1, -2], vision_feature_select_strategy="full"),
}
# fmt: on

# transformers cannot run these families on their defaults alone.
NEEDED = {
    "deepseek_v2": {"num_experts_per_tok": 6},
    "ministral": {"head_dim": 128},
    "gemma3": {"vision_config": {"image_size": 256}},
    "idefics3": {"scale_factor": 7},
    "smolvlm": {"scale_factor": 7},
}
BARE = {
    kind: {"model_type": kind, **NEEDED.get(kind, {})}
    for kind in (config["model_type"] for config in PUBLISHED.values())
}
CONFIGS = BARE | PUBLISHED | SWITCHED
