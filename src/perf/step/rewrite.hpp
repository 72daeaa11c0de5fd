#pragma once

// What a technique has to work with. It leaves a step alone unless the recipe asks for it.

#include "advisor/perf/step/step.hpp"

#include <functional>
#include <numeric>

namespace advisor {

#define ADVISOR_REWRITE(name) void name(Step& step, const ModelDescription& model);
#include "rewrites.inc"
#undef ADVISOR_REWRITE

// Its kernel and its activations, in the recipe's formats.
void add_operator(Step& step, const Operator& op, std::size_t source, bool in_block);

// Of the longest micro-batch, from the bytes of one full sequence in fp32 and under autocast.
double activation_bytes(const Step& step, const Operator& op, double fp32, double mixed);

// The bytes of a frozen weight that is not quantized.
inline double frozen_width(const Recipe& recipe) { return runs_in_half(recipe) ? 2 : 4; }

inline double elements_in(const std::vector<std::int64_t>& shape) {
  return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies());
}

inline bool is_block_linear(const Kernel& kernel) {
  return kernel.kind == OperatorKind::matmul && kernel.in_block;
}

inline Part part_of(const Operator& op) {
  return op.experts > 0 ? Part::experts : op.in_block ? Part::blocks : Part::outside_blocks;
}

// Whether it is one that the blocks keep for the backward pass.
inline bool is_kept_by_blocks(const Tensor& tensor) {
  return tensor.lifetime == Lifetime::until_backward && tensor.in_block;
}

inline double kept_by_blocks(const Step& step) {
  double bytes = 0;
  for (const Tensor& tensor : step.tensors) {
    bytes += is_kept_by_blocks(tensor) ? tensor.bytes : 0;
  }
  return bytes;
}

// The optimizer's, for each trained parameter.
double state_bytes(const Recipe& recipe);

} // namespace advisor
