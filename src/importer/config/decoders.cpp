// The families that predict the next token. Their sizes are in the order of `Sizes`: vocabulary,
// width, inner width, layers, heads, key-value heads, head width and longest sequence.

#include "family.hpp"

namespace advisor::hf {
namespace {

void read_multi_query(Stack& stack, const Keys& keys) {
  stack.key_value_heads = keys.flag("multi_query", true) ? 1 : 0;
}

void read_opt(Stack& stack, const Keys& keys) {
  stack.positions += 2;
  if (const std::int64_t width = keys.size_or_zero("word_embed_proj_dim", 0); width > 0) {
    stack.embedding_width = width;
  }
  if (!keys.flag("do_layer_norm_before", true)) {
    stack.wiring = Wiring::norm_sums;
  }
  if (!keys.flag("layer_norm_elementwise_affine", true)) {
    stack.norm = Norm::bare_layer;
  }
}

void read_neox(Stack& stack, const Keys& keys) {
  stack.wiring = keys.flag("use_parallel_residual", true) ? Wiring::parallel : Wiring::norm_inputs;
}

void read_falcon(Stack& stack, const Keys& keys) {
  const bool grouped = keys.flag("new_decoder_architecture", false);
  read_multi_query(stack, keys);
  stack.key_value_heads = grouped ? keys.size_or_zero("num_kv_heads", 0) : stack.key_value_heads;
  stack.traits.insert(keys.flag("alibi", false) ? Traits{} : Traits{Trait::rotary});
  if (keys.flag("parallel_attn", true)) {
    const std::int64_t norms = keys.size_or_zero("num_ln_in_parallel_attn", 0);
    stack.wiring =
        norms == 2 || (norms == 0 && grouped) ? Wiring::parallel : Wiring::parallel_one_norm;
  }
}

void read_gemma2(Stack& stack, const Keys& keys) {
  if (keys.number("final_logit_softcapping", 30, 1e9) > 0) {
    stack.traits.insert(Trait::capped_logits);
  }
}

void read_gemma3(Stack& stack, const Keys& keys) {
  if (keys.number("final_logit_softcapping", 0, 1e9) > 0) {
    stack.traits.insert(Trait::capped_logits);
  }
}

void read_shared_expert(Stack& stack, const Keys& keys) {
  stack.experts.shared_width = keys.size_or_zero("shared_expert_intermediate_size", 5632);
}

void read_latent(Stack& stack, const Keys& keys) {
  stack.latent = {.query_rank = keys.size_or_zero("q_lora_rank", 1536),
                  .key_value_rank = keys.size("kv_lora_rank", 512),
                  .value_width = keys.size("v_head_dim", 128)};
  stack.rotary_width = keys.size("qk_rope_head_dim", 64);
  stack.head_width = stack.rotary_width + keys.size("qk_nope_head_dim", 128);
  stack.key_value_heads = stack.heads;
}

std::vector<Family> described_decoders() {
  using enum Trait;
  constexpr Traits gpt = with(biases, {causal, learned_positions, fused_qkv, tied});
  constexpr Traits gemma = with(llama_like, {tied, scaled_embeddings});
  constexpr Traits granite = with(llama_like, {scaled_embeddings, scaled_branches, scaled_logits});
  constexpr Traits qwen2 = with(llama_like, {qkv_bias});
  constexpr Traits qwen3 = with(llama_like, {head_norms});
  constexpr Traits olmo2 = with(llama_like, {whole_norms});
  constexpr Traits cohere = with(llama_like, {tied, scaled_logits});
  const TraitKey attention_key{"attention_bias", {qkv_bias, output_bias}};
  const TraitKey attention_key_on{"attention_bias", {qkv_bias, output_bias}, true};
  const TraitKey mlp_key{"mlp_bias", {mlp_bias}};
  const std::vector<Spelling> gpt_keys = {{"hidden_size", "n_embd"},
                                          {"num_hidden_layers", "n_layer"},
                                          {"num_attention_heads", "n_head"},
                                          {"intermediate_size", "n_inner"},
                                          {"max_position_embeddings", "n_positions"},
                                          {"hidden_act", "activation_function"}};
  const std::vector<Spelling> expert_keys = {{"num_experts", "num_local_experts"},
                                             {"num_experts", "n_routed_experts"}};
  const auto deepseek_v3 = [&](std::string_view type) {
    return Family{.type = type,
                  .sizes = {129280, 7168, 18432, 61, 128, 128, 0, 4096},
                  .switches = {attention_key},
                  .experts = {256, 8, 2048, 1, 3},
                  .spellings = expert_keys,
                  .adjust = read_latent};
  };
  const auto qwen2_vl = [&](std::string_view type) {
    return Family{.type = type,
                  .sizes = {152064, 8192, 29568, 80, 64, 8, 0, 32768},
                  .traits = qwen2,
                  .window = {Sliding::from_nth, 4096, 80, true}};
  };
  // clang-format off
  return {
    {.type = "llama", .sizes = {32000, 4096, 11008, 32, 32, 0, 0, 2048},
     .switches = {attention_key, mlp_key}},
    {.type = "mistral", .sizes = {32000, 4096, 14336, 32, 32, 8, 0, 131072},
     .window = {Sliding::all, 4096}},
    {.type = "ministral", .sizes = {32000, 4096, 14336, 32, 32, 8, 0, 131072},
     .window = {Sliding::all, 4096}},
    {.type = "ministral3", .sizes = {131072, 4096, 14336, 34, 32, 8, 128, 262144},
     .window = {Sliding::all}},
    {.type = "mixtral", .sizes = {32000, 4096, 14336, 32, 32, 8, 0, 131072},
     .window = {Sliding::all}, .experts = {8, 2}, .spellings = expert_keys},
    {.type = "smollm3", .sizes = {128256, 2048, 11008, 36, 16, 4, 0, 32768},
     .traits = with(llama_like, {tied}), .switches = {attention_key, mlp_key},
     .window = {Sliding::each_nth, 0, 4, true},
     .spellings = {{"sliding_window_pattern", "no_rope_layer_interval"}}},

    {.type = "qwen2", .sizes = {151936, 4096, 22016, 32, 32, 32, 0, 32768}, .traits = qwen2,
     .window = {Sliding::from_nth, 4096, 28, true}},
    {.type = "qwen2_moe", .sizes = {151936, 2048, 5632, 24, 16, 16, 0, 32768},
     .traits = with(llama_like, {shared_expert_gate}), .switches = {{"qkv_bias", {qkv_bias}, true}},
     .window = {Sliding::even_before_nth, 4096, 28, true}, .experts = {60, 4, 1408},
     .adjust = read_shared_expert},
    {.type = "qwen3", .sizes = {151936, 4096, 22016, 32, 32, 32, 128, 32768}, .traits = qwen3,
     .switches = {attention_key}, .window = {Sliding::from_nth, 4096, 28, true}},
    {.type = "qwen3_moe", .sizes = {151936, 2048, 6144, 24, 32, 4, 0, 32768}, .traits = qwen3,
     .switches = {attention_key}, .window = {Sliding::all, 4096, 0, true},
     .experts = {128, 8, 768}, .spellings = expert_keys},
    qwen2_vl("qwen2_vl_text"),
    qwen2_vl("qwen2_5_vl_text"),
    {.type = "qwen3_vl_text", .sizes = {151936, 4096, 22016, 32, 32, 32, 128, 128000},
     .traits = qwen3, .switches = {attention_key}},
    {.type = "qwen3_vl_moe_text", .sizes = {151936, 2048, 5632, 24, 16, 16, 0, 128000},
     .traits = qwen3, .switches = {attention_key}, .experts = {60, 4, 1408},
     .spellings = expert_keys},

    {.type = "gemma", .sizes = {256000, 3072, 24576, 28, 16, 16, 256, 8192}, .traits = gemma,
     .switches = {attention_key}, .norm = Norm::wide_rms, .activation = "gelu"},
    {.type = "gemma2", .sizes = {256000, 2304, 9216, 26, 8, 4, 256, 8192},
     .traits = with(gemma, {eager_attention}), .switches = {attention_key}, .norm = Norm::wide_rms,
     .wiring = Wiring::norm_both, .activation = "gelu", .window = {Sliding::all_but_nth, 4096, 2},
     .spellings = {{"hidden_act", "hidden_activation"}}, .adjust = read_gemma2},
    {.type = "gemma3_text", .sizes = {262208, 2304, 9216, 26, 8, 4, 256, 131072},
     .traits = with(gemma, {head_norms}), .switches = {attention_key}, .norm = Norm::wide_rms,
     .wiring = Wiring::norm_both, .activation = "gelu", .window = {Sliding::all_but_nth, 4096, 6},
     .spellings = {{"hidden_act", "hidden_activation"}}, .adjust = read_gemma3},

    {.type = "phi", .sizes = {51200, 2048, 8192, 24, 32, 0, 0, 2048},
     .traits = with(biases, {causal, rotary, head_bias}),
     .switches = {{"qk_layernorm", {head_norms}}}, .norm = Norm::layer,
     .wiring = Wiring::parallel_one_norm, .activation = "gelu_new", .rotary_share = 0.5,
     .dropout = {"resid_pdrop"}},
    {.type = "phi3", .sizes = {32064, 3072, 8192, 32, 32, 0, 0, 4096},
     .traits = with(llama_like, {fused_qkv, fused_gate_up}), .dropout = {"resid_pdrop"},
     .window = {Sliding::all}},

    {.type = "olmo", .sizes = {50304, 4096, 11008, 32, 32, 0, 0, 2048},
     .switches = {attention_key}, .norm = Norm::bare_layer},
    {.type = "olmo2", .sizes = {50304, 4096, 11008, 32, 32, 0, 0, 2048}, .traits = olmo2,
     .switches = {attention_key}, .norm = Norm::wide_rms, .wiring = Wiring::norm_outputs},
    {.type = "olmo3", .sizes = {50304, 4096, 11008, 32, 32, 0, 0, 2048}, .traits = olmo2,
     .switches = {attention_key}, .norm = Norm::wide_rms, .wiring = Wiring::norm_outputs,
     .window = {Sliding::all_but_nth, 4096, 4}},
    {.type = "olmoe", .sizes = {50304, 2048, 2048, 16, 16, 0, 0, 4096}, .traits = olmo2,
     .switches = {attention_key}, .experts = {64, 8}, .spellings = expert_keys},

    {.type = "granite", .sizes = {32000, 4096, 11008, 32, 32, 0, 0, 2048}, .traits = granite,
     .switches = {attention_key, mlp_key}},
    {.type = "granitemoe", .sizes = {32000, 4096, 11008, 32, 32, 0, 0, 2048}, .traits = granite,
     .switches = {attention_key}, .experts = {8, 2}, .spellings = expert_keys},

    {.type = "deepseek_v2", .sizes = {102400, 4096, 11008, 32, 32, 0, 0, 2048},
     .switches = {attention_key, mlp_key}, .experts = {64, 0, 1407, 2}, .spellings = expert_keys,
     .adjust = read_latent},
    deepseek_v3("deepseek_v3"),
    deepseek_v3("kimi_k2"),
    {.type = "gpt_oss", .sizes = {201088, 2880, 2880, 36, 64, 8, 64, 131072},
     .traits = with(llama_like, {eager_attention, sinks, clamped_gate}),
     .switches = {attention_key_on}, .norm = Norm::wide_rms,
     .window = {Sliding::all_but_nth, 128, 2}, .experts = {128, 4}, .spellings = expert_keys},

    {.type = "glm4", .sizes = {151552, 4096, 13696, 40, 32, 2, 128, 131072},
     .traits = with(llama_like, {fused_gate_up}), .switches = {{"attention_bias", {qkv_bias}, true}},
     .wiring = Wiring::norm_both, .rotary_share = 0.5},
    {.type = "glm4_moe", .sizes = {151552, 4096, 10944, 46, 96, 8, 0, 131072},
     .switches = {{"attention_bias", {qkv_bias}}, {"use_qk_norm", {head_norms}}},
     .rotary_share = 0.5, .experts = {128, 8, 1408, 1, 1}, .spellings = expert_keys},
    {.type = "cohere", .sizes = {256000, 8192, 22528, 40, 64, 0, 0, 8192}, .traits = cohere,
     .switches = {attention_key, {"use_qk_norm", {whole_norms}}}, .norm = Norm::centred,
     .wiring = Wiring::parallel_one_norm},
    {.type = "cohere2", .sizes = {256000, 8192, 22528, 40, 64, 0, 0, 8192}, .traits = cohere,
     .switches = {attention_key}, .norm = Norm::centred, .wiring = Wiring::parallel_one_norm,
     .window = {Sliding::all_but_nth, 4096, 4}},

    {.type = "gpt2", .sizes = {50257, 768, 0, 12, 12, 0, 0, 1024}, .traits = gpt,
     .norm = Norm::layer, .activation = "gelu_new", .dropout = {"resid_pdrop", 0.1},
     .spellings = gpt_keys},
    {.type = "gpt_bigcode", .sizes = {50257, 768, 0, 12, 12, 0, 0, 1024}, .traits = gpt,
     .norm = Norm::layer, .activation = "gelu", .dropout = {"resid_pdrop", 0.1},
     .spellings = gpt_keys, .adjust = read_multi_query},
    {.type = "starcoder2", .sizes = {49152, 3072, 12288, 30, 24, 2, 0, 4096},
     .traits = {causal, rotary, tied}, .switches = {{"use_bias", biases, true}},
     .norm = Norm::layer, .activation = "gelu", .dropout = {"residual_dropout"},
     .window = {Sliding::all}},
    {.type = "gpt_neox", .sizes = {50432, 6144, 24576, 44, 64, 0, 0, 2048},
     .traits = {causal, rotary, fused_qkv, mlp_bias}, .switches = {attention_key_on},
     .norm = Norm::layer, .activation = "gelu", .rotary_share = 0.25,
     .dropout = {"hidden_dropout"}, .spellings = {{"partial_rotary_factor", "rotary_pct"}},
     .adjust = read_neox},
    {.type = "falcon", .sizes = {65024, 4544, 0, 32, 71, 0, 0, 2048},
     .traits = {causal, fused_qkv, tied}, .switches = {{"bias", biases}}, .norm = Norm::layer,
     .activation = "gelu", .dropout = {"hidden_dropout"},
     .spellings = {{"hidden_size", "n_embed"}, {"intermediate_size", "ffn_hidden_size"},
                   {"hidden_act", "activation"}},
     .adjust = read_falcon},
    {.type = "opt", .sizes = {50272, 768, 3072, 12, 12, 0, 0, 2048},
     .traits = {causal, learned_positions, tied},
     .switches = {{"enable_bias", biases, true}, {"_remove_final_layer_norm", {no_final_norm}}},
     .norm = Norm::layer, .activation = "relu", .dropout = {"dropout", 0.1},
     .spellings = {{"intermediate_size", "ffn_dim"}, {"hidden_act", "activation_function"}},
     .adjust = read_opt}};
  // clang-format on
}

} // namespace

const std::vector<Family>& decoder_families() {
  static const std::vector<Family> families = described_decoders();
  return families;
}

} // namespace advisor::hf
