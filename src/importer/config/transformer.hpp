#pragma once

// A transformer as plain sizes and switches, whichever family's config they were read from.

#include "advisor/workload/model.hpp"

namespace advisor::hf {

enum class Trait : std::uint8_t {
  causal,
  rotary,
  learned_positions,
  gated,
  fused_qkv,
  fused_gate_up,
  qkv_bias,
  no_key_bias,
  output_bias,
  mlp_bias,
  head_bias,
  tied,
  head_norms,  // of queries and keys, with weights that the heads share
  whole_norms, // the same, with weights for every head
  embedding_norm,
  no_final_norm,
  scaled_embeddings,
  scaled_branches,
  scaled_logits,
  capped_logits,
  eager_attention, // transformers has no path through PyTorch's fused kernel
  sinks,           // a learned score in each head's softmax
  clamped_gate,
  shared_expert_gate,
  inner_dropout,
  pooler, // a dense layer before a classifier
  class_token,
  patch_bias,
  pooling_head // SigLIP's, which attends to the patches with one learned query
};
using Traits = EnumSet<Trait>;

enum class Norm : std::uint8_t {
  rms,
  wide_rms, // its weights are applied in fp32 too
  centred,  // a layer norm without a bias, written out as an RMS norm is
  layer,
  bare_layer // no weights
};

// Where a block's norms lie, and whether its two branches read the same input.
enum class Wiring : std::uint8_t {
  norm_inputs,
  norm_sums,
  norm_outputs,
  norm_both,
  parallel,
  parallel_one_norm
};

struct Experts {
  std::int64_t count = 0;
  std::int64_t active = 0; // for each token
  std::int64_t width = 0;
  std::int64_t shared_width = 0; // of a feed-forward layer that every token passes
};

// DeepSeek's attention, which makes its queries, keys and values from narrow latent vectors.
struct Latent {
  std::int64_t query_rank = 0; // zero where queries are made directly
  std::int64_t key_value_rank = 0;
  std::int64_t value_width = 0; // of a head
};

struct Block {
  std::int64_t window = 0;
  bool has_experts = false;
};

// A row of blocks, with what leads into it.
struct Stack {
  Traits traits;
  Norm norm = Norm::rms;
  Wiring wiring = Wiring::norm_inputs;
  std::string activation;
  bool dropout = false;
  std::int64_t width = 0;
  std::int64_t heads = 0;
  std::int64_t key_value_heads = 0;
  std::int64_t head_width = 0;
  std::int64_t rotary_width = 0; // the part of a head that is rotated
  std::int64_t inner_width = 0;
  std::vector<Block> blocks;
  Experts experts;
  Latent latent;

  std::int64_t vocabulary = 0;
  std::int64_t embedding_width = 0;  // narrower than `width` only in one OPT
  std::int64_t longest = 0;          // sequence, or the side of an image
  std::int64_t positions = 0;        // rows of learned embeddings, besides the vocabulary's
  std::int64_t position_buckets = 0; // of T5's bias on the scores
  std::int64_t patch_side = 0;
  std::int64_t channels = 0; // of a patch, in all of its frames; or of a spectrogram

  [[nodiscard]] bool has(Trait trait) const { return traits.contains(trait); }
};

// What carries an image encoder's output into a language model.
enum class Projector : std::uint8_t {
  linear,       // PaliGemma
  two_layers,   // LLaVA
  pooled,       // Gemma 3
  shuffled,     // Idefics 3
  merged,       // Qwen-VL
  merged_linear // Mistral 3
};

struct Tower {
  Stack stack;
  Projector projector = Projector::linear;
  bool bias = true;
  std::int64_t merge = 1; // patches along each side of what becomes one token
  std::int64_t taps = 1;  // layers whose output is projected
  std::int64_t output_width = 0;
  int images = 1; // in a sample

  [[nodiscard]] std::int64_t patches_a_side() const { return stack.longest / stack.patch_side; }
  [[nodiscard]] std::int64_t tokens_an_image() const {
    return (patches_a_side() / merge) * (patches_a_side() / merge);
  }
};

enum class TaskHead : std::uint8_t {
  vocabulary,
  masked_words,
  words_and_sentence,
  each_token,
  whole_input
};

struct Transformer {
  Stack stack;                  // that feeds the head
  std::optional<Stack> encoder; // whose output `stack` attends to
  std::optional<Tower> tower;
  TaskHead head = TaskHead::vocabulary;
  std::int64_t labels = 2;
  bool tied_embeddings = true;
};

// Fills in the input, the parameters and the operators that Hugging Face's code for it runs.
ModelDescription describe(const Transformer& transformer, int input_size);

} // namespace advisor::hf
