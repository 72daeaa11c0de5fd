// LoRA freezes the model, and trains two thin matrices beside each linear layer of its blocks.

#include "rewrite.hpp"

namespace advisor {

void add_adapters(Step& step, const ModelDescription& model) {
  if (step.recipe.lora == 0) {
    return;
  }
  double sides = 0;
  for (Kernel& kernel : step.kernels) {
    if (is_convolution(kernel.kind) || kernel.kind == OperatorKind::matmul) {
      kernel.backwards = 1; // its weights need no gradient
    }
    const std::vector<std::int64_t>& shape = model.operators[kernel.source].weight_shape;
    if (kernel.kind == OperatorKind::matmul && shape.size() == 2 && kernel.in_block) {
      sides += kernel.count * static_cast<double>(shape[0] + shape[1]);
      kernel.side_products = 2;
      kernel.side_bytes = 3 * kernel.bytes; // with a scale and a sum
    }
  }
  step.trained_parameters = step.recipe.lora * sides;
  step.frozen_parameters = model.parameters;
}

} // namespace advisor
