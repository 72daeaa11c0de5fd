#pragma once

#include "advisor/base/json.hpp"
#include "advisor/workload/lengths.hpp"
#include "advisor/workload/recipe.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace advisor {

enum class OperatorKind : std::uint8_t {
  conv,
  pointwise_conv,
  grouped_conv,
  depthwise_conv,
  matmul,
  batched_matmul,
  attention,
  batch_norm,
  layer_norm,
  softmax,
  pool,
  reduction,
  activation,
  elementwise,
  copy,
  cast,
  other
};
constexpr auto spellings(OperatorKind /*tag*/) {
  return std::to_array<std::string_view>(
      {"conv", "pointwise_conv", "grouped_conv", "depthwise_conv", "matmul", "batched_matmul",
       "attention", "batch_norm", "layer_norm", "softmax", "pool", "reduction", "activation",
       "elementwise", "copy", "cast", "other"});
}
inline constexpr std::size_t operator_kind_count = spellings(OperatorKind{}).size();

constexpr bool is_convolution(OperatorKind kind) { return kind <= OperatorKind::depthwise_conv; }

// Can run on tensor cores.
constexpr bool multiplies_matrices(OperatorKind kind) {
  return kind <= OperatorKind::attention && kind != OperatorKind::depthwise_conv;
}

// Images have a side, and text a length in tokens.
enum class InputKind : std::uint8_t { image, text, other };
constexpr auto spellings(InputKind /*tag*/) {
  return std::to_array<std::string_view>({"image", "text", "other"});
}

// `count` equal kernels of the forward pass. Work and bytes are for one kernel and one sample.
struct Operator {
  OperatorKind kind = OperatorKind::other;
  std::string name;
  int count = 1;
  std::vector<std::int64_t> input_shape; // as traced, at some small batch
  std::vector<std::int64_t> output_shape;
  std::vector<std::int64_t> weight_shape; // outputs first, then what is summed over
  int groups = 1;
  double parameters = 0;
  double macs = 0;
  double bytes_fp32 = 0; // activations read and written
  double bytes_mixed = 0;
  double saved_bytes_fp32 = 0; // kept for the backward pass
  double saved_bytes_mixed = 0;
  double macs_exponent = 0; // growth with the input size
  double bytes_exponent = 0;
  bool causal = false;          // attention that skips half of its `macs`
  bool in_block = false;        // of the model's repeated blocks
  double block_input_bytes = 0; // in mixed precision; on the first operator of each block

  // What an importer may know besides. The techniques do without it, less exactly.
  Projections projections; // that a linear layer computes; none for a router or a head
  int experts = 0;         // of a routed linear layer, which each have `weight_shape`
  int window = 0;          // of attention that sees only so many tokens, and skips the other `macs`
  bool fusable = false;    // only the small operators right after it read its output
  bool widens = false;     // it runs in fp32 even in a 16-bit model, as a norm's arithmetic does
  bool in_tower = false;   // of the encoder that feeds a language model with images or sound
  bool frozen = false;     // a product whose weights need no gradient
  bool forward_only = false; // no gradient reaches it, as in a teacher or a frozen first part
};

struct ModelDescription {
  std::string name;
  std::string source;
  InputKind input = InputKind::image;
  int input_size = 0;
  int min_input_size = 1;
  bool fixed_input_size = false; // how it would grow is not known
  bool from_config = false;      // and so no code of the user's has fixed how it is trained
  int heads = 0;                 // of attention; these two are zero where they are not known
  int key_value_heads = 0;
  int image_tokens = 0;               // that the images of one sample fill
  bool needs_plain_attention = false; // PyTorch's fused kernel cannot compute its attention
  double parameters = 0;
  double position_parameters = 0; // those of them that grow with the input size
  double frozen_parameters = 0;
  std::optional<Precision> saved_in; // of its weights, where those are 16 bits wide: amp or bf16
  Optimizer optimizer = Optimizer::sgd;
  int batch_per_gpu = 0;    // customary
  int max_global_batch = 0; // the largest at which it is known to train
  std::vector<Finding> warnings;
  std::vector<Operator> operators;
  std::optional<Lengths> lengths; // of a job's text, as it is cut; never saved with it
};

// Multiply-accumulates of one sample's forward pass.
double forward_macs(const ModelDescription& model);

// What each output of a convolution or matrix product is a sum over.
double summed_length(const Operator& op);

// The same model at another image side or sequence length. Shapes stay as traced. Throws an
// InputError if the model cannot take it.
ModelDescription rescaled(ModelDescription model, int input_size);

// Of the work that it does, whatever it is called and wherever it came from.
std::uint64_t digest_of(const ModelDescription& model);

bool has_blocks(const ModelDescription& model);

// Whether it predicts the next token, as the models that the language constants are fitted to do.
bool is_language_model(const ModelDescription& model);

// Operators of the kind `other` are charged their memory traffic alone, which may be too little.
// This is their share of the model's traffic, and a warning that names them, or nothing.
double uncosted_share(const ModelDescription& model);
std::optional<Finding> uncosted_warning(const ModelDescription& model);

// For a model whose recipe nobody gave: an optimizer and batch sizes that are usual at its size.
ModelDescription with_usual_recipe(ModelDescription model);

// A description without a recipe gets the usual one.
ModelDescription read_model(const JsonView& json);
Json to_json(const ModelDescription& model);

} // namespace advisor
