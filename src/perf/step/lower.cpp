#include "rewrite.hpp"

#include <algorithm>

namespace advisor {
namespace {

// A 3x3 window with a stride of one, which cuDNN computes with fewer multiplications.
bool suits_winograd(const Operator& op) {
  return op.kind == OperatorKind::conv && op.weight_shape.size() == 4 && op.weight_shape[2] == 3 &&
         op.weight_shape[3] == 3 && !op.input_shape.empty() && !op.output_shape.empty() &&
         op.output_shape.back() + 2 >= op.input_shape.back();
}

Kernel kernel_of(const Operator& op, const Recipe& recipe) {
  const double batch = recipe.batch_size.value_or(1);
  const bool narrow = is_16_bit(recipe.precision);
  Kernel kernel{.kind = op.kind,
                .count = op.count,
                .format = formats_of(recipe.precision).products,
                .flops = 2 * batch * op.macs * (op.causal ? 0.5 : 1),
                .bytes = batch * (runs_in_half(recipe) ? op.bytes_fp32 / 2
                                  : narrow             ? op.bytes_mixed
                                                       : op.bytes_fp32),
                .elements = batch * std::max(op.bytes_fp32, op.bytes_mixed) / 4,
                .suits_winograd = suits_winograd(op),
                .has_weights = op.parameters > 0};
  if (op.kind == OperatorKind::attention && !narrow) {
    kernel.format = NumberFormat::fp32; // it has no tf32 kernels
  }
  if (!op.weight_shape.empty()) {
    const auto rows = static_cast<double>(op.weight_shape.front());
    kernel.width = std::max(rows / op.groups, 1.0);
    kernel.depth = summed_length(op);
    kernel.outputs = batch * op.macs / kernel.depth;
    kernel.weight_bytes =
        kernel.has_weights && op.macs > 0 ? rows * kernel.depth * bytes_of(kernel.format) : 0;
  }
  return kernel;
}

} // namespace

double activation_bytes(const Step& step, const Operator& op, double fp32, double mixed) {
  // Losses widen their logits to fp32 whatever the model runs in.
  const bool stays_wide = op.kind == OperatorKind::softmax && !op.in_block;
  return step.recipe.batch_size.value_or(1) * (runs_in_half(step.recipe) && !stays_wide ? fp32 / 2
                                               : is_16_bit(step.recipe.precision)       ? mixed
                                                                                        : fp32);
}

void add_operator(Step& step, const Operator& op, std::size_t source, bool in_block) {
  const bool autocasts = is_16_bit(step.recipe.precision) && !runs_in_half(step.recipe);
  if (op.kind != OperatorKind::cast || autocasts) {
    Kernel& kernel = step.kernels.emplace_back(kernel_of(op, step.recipe));
    kernel.source = source;
    kernel.in_block = in_block;
  }
  step.tensors.push_back(
      {TensorRole::activations, Lifetime::until_backward,
       op.count * activation_bytes(step, op, op.saved_bytes_fp32, op.saved_bytes_mixed), source,
       in_block});
  step.tensors.push_back({TensorRole::activations, Lifetime::one_kernel,
                          activation_bytes(step, op, op.bytes_fp32, op.bytes_mixed), source,
                          in_block});
}

Recipe completed(Recipe recipe, const ModelDescription& model) {
  recipe.batch_size = recipe.batch_size.value_or(std::max(model.batch_per_gpu, 1));
  recipe.optimizer = recipe.optimizer.value_or(model.optimizer);
  return recipe;
}

Step lower(const ModelDescription& model, const Recipe& recipe, int ranks) {
  Step step{.recipe = completed(recipe, model),
            .ranks = ranks,
            .trained_parameters = model.parameters - model.frozen_parameters,
            .frozen_parameters = model.frozen_parameters};
  step.accumulation =
      std::max(1, recipe.global_batch.value_or(0) / ranks / step.recipe.batch_size.value_or(1));
  step.kernels.reserve(model.operators.size());
  step.tensors.reserve(2 * model.operators.size() + 8);
  const bool blocks = has_blocks(model);
  for (std::size_t i = 0; i < model.operators.size(); ++i) {
    add_operator(step, model.operators[i], i, model.operators[i].in_block || !blocks);
  }
#define ADVISOR_REWRITE(name) name(step, model);
#include "rewrites.inc"
#undef ADVISOR_REWRITE
  return step;
}

} // namespace advisor
