// The logits, a score for every word at every position, can outweigh all other activations. A
// fused loss makes and uses them a part at a time.

#include "rewrite.hpp"

#include <algorithm>

namespace advisor {

void hold_logits(Step& step, const ModelDescription& model) {
  // It keeps the logits as they are and makes only their gradient, like any other operator.
  static constexpr std::string_view own_kernel = "cross_entropy";
  const auto loss = std::ranges::find_if(model.operators, [](const Operator& op) {
    return (op.name == "_log_softmax" || op.name == own_kernel) && !op.in_block &&
           !op.output_shape.empty();
  });
  if (loss == model.operators.end() ||
      (!step.recipe.fused_loss && (!step.is_language || loss->name == own_kernel))) {
    return;
  }
  const auto is_over_words = [&](const std::vector<std::int64_t>& shape) {
    return !shape.empty() && shape.back() == loss->output_shape.back();
  };
  const auto is_of_logits = [&](const auto& part) {
    const Operator& op = model.operators[part.source];
    return !op.in_block && (is_over_words(op.output_shape) || is_over_words(op.input_shape));
  };
  const bool fused = step.recipe.fused_loss;
  std::erase_if(step.tensors, [&](const Tensor& tensor) { // a cap on them keeps a copy of its own
    return is_of_logits(tensor) && (fused || tensor.lifetime == Lifetime::one_kernel ||
                                    &model.operators[tensor.source] == &*loss);
  });
  // torchtune's has eight parts, and Liger's as many as keep each one small.
  constexpr double most_tokens_a_part = 2048;
  const double tokens = step.sequences.count * step.sequences.longest_share * model.input_size;
  const double parts = std::max(8.0, tokens / most_tokens_a_part);
  const double logits = activation_bytes(step, *loss, loss->bytes_fp32 / 2, loss->bytes_fp32 / 2);
  step.tensors.push_back(
      {TensorRole::activations, Lifetime::at_loss, logits / (fused ? parts : 1)});
  std::erase_if(step.kernels, [&](const Kernel& kernel) {
    return fused && is_of_logits(kernel) && kernel.kind != OperatorKind::matmul &&
           kernel.kind != OperatorKind::softmax;
  });
}

} // namespace advisor
