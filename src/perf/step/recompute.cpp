// Recomputation keeps each block's input, and runs one block at a time again during backward. The
// selective kind also keeps what convolutions, linear layers and fused attention put out, and so
// runs only the cheap operators between them again.

#include "rewrite.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

// Of such kernels, those whose output selective recomputation keeps. torchtitan's policy, which is
// the usual one for language models in PyTorch, keeps every second linear layer's.
double kept_share(const Step& step, const Kernel& kernel) {
  if (kernel.kind == OperatorKind::matmul) {
    return step.is_language && step.recipe.software != Software::megatron ? 0.5 : 1;
  }
  return kernel.kind == OperatorKind::attention || is_convolution(kernel.kind) ? 1 : 0;
}

// For the longest micro-batch.
double output_bytes(const Step& step, const Kernel& kernel) {
  const double usual = kernel.kind == OperatorKind::attention
                           ? kernel.bytes / 4 // of queries, keys, values and its output
                           : kernel.outputs * bytes_of(kernel.format);
  return usual * step.sequences.longest_share / step.sequences.length_share;
}

// Of the blocks' activations, the share in the largest one.
double largest_block_share(const ModelDescription& model) {
  double inputs = 0;
  double largest = 0;
  double operators = 0;
  for (const Operator& op : model.operators) {
    inputs += op.count * op.block_input_bytes;
    largest = std::max(largest, op.block_input_bytes);
    operators += op.count;
  }
  // A model with no blocks is cut into as many segments as each has operators, which keeps the
  // least: their inputs take as much as one of them.
  return inputs > 0 ? largest / inputs : 2 / std::sqrt(operators);
}

// Each block's part is held until the backward pass reaches that block.
void keep_by_block(Step& step, const ModelDescription& model, double bytes) {
  double inputs = 0;
  for (const Operator& op : model.operators) {
    inputs += op.count * op.block_input_bytes;
  }
  for (std::size_t i = 0; i < model.operators.size(); ++i) {
    const Operator& op = model.operators[i];
    if (const double share = inputs > 0 ? op.count * op.block_input_bytes / inputs
                             : i == 0   ? 1
                                        : 0;
        share > 0) {
      step.tensors.push_back(
          {TensorRole::activations, Lifetime::until_backward, share * bytes, i, true});
    }
  }
}

} // namespace

void recompute_blocks(Step& step, const ModelDescription& model) {
  if (step.recipe.recompute == Recompute::none) {
    return;
  }
  double kept = step.block_input_bytes;
  for (Kernel& kernel : step.kernels) {
    if (kernel.in_block && kernel.backwards > 0) {
      const double share =
          step.recipe.recompute == Recompute::selective ? kept_share(step, kernel) : 0;
      kept += share * kernel.count * output_bytes(step, kernel);
      kernel.forwards += 1 - share;
    }
  }
  const double dropped = kept_by_blocks(step);
  const double one_block = dropped * largest_block_share(model);
  if (kept + one_block < dropped) {
    std::erase_if(step.tensors, is_kept_by_blocks);
    keep_by_block(step, model, kept);
    step.tensors.push_back({TensorRole::activations, Lifetime::one_block, one_block});
  }
}

} // namespace advisor
