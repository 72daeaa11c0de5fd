#pragma once

#include "advisor/base/json.hpp"

#include <array>
#include <cstdint>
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

enum class Optimizer : std::uint8_t { sgd, adam };
constexpr auto spellings(Optimizer /*tag*/) {
  return std::to_array<std::string_view>({"sgd", "adam"});
}

// `count` equal kernels of the forward pass. Work and bytes are for one kernel and one sample.
struct Operator {
  OperatorKind kind = OperatorKind::other;
  std::string name;
  int count = 1;
  std::vector<std::int64_t> input_shape; // as traced, with a batch of two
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
};

struct ModelDescription {
  std::string name;
  std::string source;
  int input_size = 0;
  int min_input_size = 1;
  double parameters = 0;
  Optimizer optimizer = Optimizer::sgd;
  int batch_per_gpu = 0;    // customary
  int max_global_batch = 0; // the largest at which it is known to train
  std::vector<Operator> operators;
};

// Multiply-accumulates of one sample's forward pass.
double forward_macs(const ModelDescription& model);

// The same model at another image side. Shapes stay as traced.
ModelDescription rescaled(ModelDescription model, int input_size);

ModelDescription read_model(const JsonView& json);
Json to_json(const ModelDescription& model);

} // namespace advisor
