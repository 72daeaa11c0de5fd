// Recomputation keeps each block's input, and runs one block at a time again during backward. The
// selective kind also keeps what convolutions, linear layers and fused attention put out, and so
// runs only the cheap operators between them again.

#include "rewrite.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

// Zero for one that selective recomputation runs again.
double kept_output_bytes(const Kernel& kernel) {
  if (kernel.kind == OperatorKind::attention) {
    return kernel.bytes / 4; // of queries, keys, values and its output
  }
  const bool weighted = is_convolution(kernel.kind) || kernel.kind == OperatorKind::matmul;
  return weighted ? kernel.outputs * bytes_of(kernel.format) : 0;
}

struct Blocks {
  double input_bytes = 0;   // of them all
  double largest_share = 1; // of their activations, in the largest one
};

Blocks blocks_of(const Step& step, const ModelDescription& model) {
  double inputs = 0;
  double largest = 0;
  for (const Operator& op : model.operators) {
    // A block that starts with a wide operator has an fp32 input under autocast too.
    const bool wide = op.kind == OperatorKind::cast || op.bytes_mixed >= op.bytes_fp32;
    const double input =
        activation_bytes(step, op, op.block_input_bytes * (wide ? 1 : 2), op.block_input_bytes);
    inputs += op.count * input;
    largest = std::max(largest, input);
  }
  if (inputs > 0) {
    return {inputs, largest / inputs};
  }
  // A model with no blocks is cut into as many segments as each has operators, which keeps the
  // least: their inputs take as much as one of them.
  double operators = 0;
  for (const Operator& op : model.operators) {
    operators += op.count;
  }
  return {0, 2 / std::sqrt(operators)};
}

} // namespace

void recompute_blocks(Step& step, const ModelDescription& model) {
  if (step.recipe.recompute == Recompute::none) {
    return;
  }
  const Blocks blocks = blocks_of(step, model);
  double outputs = 0;
  for (Kernel& kernel : step.kernels) {
    const double kept =
        step.recipe.recompute == Recompute::selective ? kept_output_bytes(kernel) : 0;
    outputs += kernel.in_block ? kernel.count * kept : 0;
    kernel.forwards += kernel.in_block && kept == 0 ? 1 : 0;
  }
  const auto is_dropped = [](const Tensor& tensor) {
    return tensor.lifetime == Lifetime::until_backward && tensor.in_block;
  };
  double dropped = 0;
  for (const Tensor& tensor : step.tensors) {
    dropped += is_dropped(tensor) ? tensor.bytes : 0;
  }
  const double kept = blocks.input_bytes + outputs;
  const double one_block = dropped * blocks.largest_share;
  if (kept + one_block < dropped) {
    std::erase_if(step.tensors, is_dropped);
    step.tensors.push_back({TensorRole::activations, Lifetime::until_backward, kept});
    step.tensors.push_back({TensorRole::activations, Lifetime::one_block, one_block});
  }
}

} // namespace advisor
