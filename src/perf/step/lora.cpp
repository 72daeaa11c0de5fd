// LoRA freezes the model, and trains two thin matrices beside some linear layers of its blocks.

#include "rewrite.hpp"

#include <algorithm>

namespace advisor {
namespace {

// Of a model that does not name its layers, equal ones are counted together, and their shapes must
// tell what they are.
double unnamed_share(const Operator& op, Projections targets) {
  using enum Projection;
  const double widening =
      static_cast<double>(op.weight_shape[0]) / static_cast<double>(op.weight_shape[1]);
  if (widening == 3) {
    return targets.meets({q, k, v}) ? 1 : 0;
  }
  const std::vector<Projection> alike = widening > 1.5 ? std::vector{gate, up}
                                        : widening < 1 ? std::vector{down}
                                                       : std::vector{q, k, v, o};
  const auto wanted =
      std::ranges::count_if(alike, [&](Projection each) { return targets.contains(each); });
  return static_cast<double>(wanted) / static_cast<double>(alike.size());
}

// The embeddings and the head, which need no adapters to be trained.
void train_embeddings(Step& step, const ModelDescription& model) {
  Weights& outside = weights_of(step, Part::outside_blocks);
  for (Kernel& kernel : step.kernels) {
    const Operator& op = model.operators[kernel.source];
    const bool is_head = op.kind == OperatorKind::matmul && !op.in_block && !op.in_tower;
    if (is_head || op.name == "embedding") { // PEFT trains a copy of each, so tied ones come apart
      outside.trained += is_head ? kernel.width * kernel.depth : op.parameters;
      kernel.backwards = 2;
    }
  }
}

} // namespace

void add_adapters(Step& step, const ModelDescription& model) {
  const Recipe& recipe = step.recipe;
  if (recipe.lora == 0) {
    return;
  }
  for (Weights& part : step.weights) {
    const double all = part.trained + part.frozen;
    part = {.frozen = all, .frozen_bytes = all * frozen_width(recipe)};
  }
  const bool named = std::ranges::any_of(
      model.operators, [](const Operator& op) { return !op.projections.empty(); });
  for (Kernel& kernel : step.kernels) {
    const Operator& op = model.operators[kernel.source];
    if (op.in_tower) { // nothing before it is trained, so no gradient reaches it
      kernel.backwards = 0;
      continue;
    }
    if (is_convolution(kernel.kind) || kernel.kind == OperatorKind::matmul) {
      kernel.backwards = std::min(kernel.backwards, 1); // its weights need no gradient
    }
    if (is_block_linear(kernel) && op.weight_shape.size() == 2) {
      const double share = !named ? unnamed_share(op, recipe.lora_targets)
                           : op.projections.meets(recipe.lora_targets) ? 1
                                                                       : 0;
      weights_of(step, part_of(op)).trained +=
          share * op.count * std::max(op.experts, 1) * recipe.lora *
          static_cast<double>(op.weight_shape[0] + op.weight_shape[1]);
      kernel.side_products = 2 * share;
      kernel.side_bytes = 3 * share * kernel.bytes; // with a scale and a sum
    }
  }
  std::erase_if(step.tensors, [&](const Tensor& tensor) {
    return tensor.lifetime == Lifetime::until_backward && model.operators[tensor.source].in_tower;
  });
  if (recipe.train_embeddings) {
    train_embeddings(step, model);
  }
  step.trained_parameters = 0;
  for (const Weights& part : step.weights) {
    step.trained_parameters += part.trained;
  }
}

} // namespace advisor
