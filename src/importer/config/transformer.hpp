#pragma once

// A transformer from its sizes, with the operators that Hugging Face's code for it runs.

#include "advisor/workload/model.hpp"

namespace advisor {

enum class TaskHead : std::uint8_t { vocabulary, masked_words, each_token, whole_input };

struct Transformer {
  std::int64_t width = 0;
  std::int64_t layers = 0;
  std::int64_t heads = 0;
  std::int64_t key_value_heads = 0;
  std::int64_t head_width = 0;
  std::int64_t inner_width = 0;
  std::int64_t vocabulary = 0;      // zero for images
  std::int64_t embedding_width = 0; // narrower than `width` only in one OPT
  std::int64_t positions = 0;       // rows of learned embeddings, besides the vocabulary's
  std::int64_t patch_side = 0;
  std::int64_t channels = 3;
  std::int64_t labels = 2;
  std::string activation = "gelu";
  TaskHead head = TaskHead::vocabulary;
  bool causal = false;
  bool norm_first = true;
  bool llama_style = false;    // rotary positions, RMS norms and a gated feed-forward layer
  bool one_projection = false; // for queries, keys and values together
  bool attention_bias = true;
  bool feed_forward_bias = true;
  bool dropout = false;
  bool tied_embeddings = true;
};

// Fills in the input, the parameters and the operators.
ModelDescription describe(const Transformer& transformer, int input_size);

} // namespace advisor
