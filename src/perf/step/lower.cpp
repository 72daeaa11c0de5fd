#include "lifetimes.hpp"
#include "rewrite.hpp"
#include "sequences.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

// A 3x3 window with a stride of one, which cuDNN computes with fewer multiplications.
bool suits_winograd(const Operator& op) {
  return op.kind == OperatorKind::conv && op.weight_shape.size() == 4 && op.weight_shape[2] == 3 &&
         op.weight_shape[3] == 3 && !op.input_shape.empty() && !op.output_shape.empty() &&
         op.output_shape.back() + 2 >= op.input_shape.back();
}

// Of a figure that grows with this power of the length: an average micro-batch's, over one full
// sequence's.
double usual_multiple(const Sequences& sequences, double exponent) {
  const double share = exponent < 0.5   ? 1
                       : exponent < 1.5 ? sequences.length_share
                                        : sequences.square_share;
  return sequences.count * share;
}

// Of the square of scores, what a fused kernel computes.
double visible_share(const Operator& op, double length) {
  const double reach = op.window > 0 ? std::min(op.window / length, 1.0) : 1;
  return op.causal ? reach - reach * reach / 2 : reach;
}

Kernel kernel_of(const Step& step, const Operator& op) {
  const Recipe& recipe = step.recipe;
  const double macs = op.macs * usual_multiple(step.sequences, op.macs_exponent);
  const double batch = usual_multiple(step.sequences, op.bytes_exponent);
  const bool narrow = is_16_bit(recipe.precision);
  Kernel kernel{.kind = op.kind,
                .count = 1.0 * op.count,
                .format = formats_of(recipe.precision).products,
                .flops = 2 * macs,
                .bytes = batch * (runs_in_half(recipe) && !op.widens ? op.bytes_fp32 / 2
                                  : narrow                           ? op.bytes_mixed
                                                                     : op.bytes_fp32),
                .elements = batch * std::max(op.bytes_fp32, op.bytes_mixed) / 4,
                .experts = 1.0 * op.experts,
                .suits_winograd = suits_winograd(op),
                .has_weights = op.parameters > 0,
                .fusable = op.fusable};
  kernel.backwards = op.forward_only ? 0 : op.frozen ? 1 : kernel.backwards;
  if (op.kind == OperatorKind::attention && !narrow) {
    kernel.format = NumberFormat::fp32; // it has no tf32 kernels
  }
  if (!op.weight_shape.empty()) {
    const auto rows = static_cast<double>(op.weight_shape.front());
    kernel.width = std::max(rows / op.groups, 1.0);
    kernel.depth = summed_length(op);
    kernel.outputs = macs / kernel.depth;
    kernel.weight_bytes =
        kernel.has_weights && op.macs > 0
            ? std::max(kernel.experts, 1.0) * rows * kernel.depth * bytes_of(kernel.format)
            : 0;
  }
  return kernel;
}

void count_weights(Step& step, const ModelDescription& model) {
  double in_blocks = 0;
  for (const Operator& op : model.operators) {
    if (op.in_block) {
      weights_of(step, part_of(op)).trained += op.count * op.parameters;
      in_blocks += op.count * op.parameters;
    }
    if (op.block_input_bytes > 0) {
      // A block that starts with a wide operator has an fp32 input under autocast too.
      const bool wide = op.kind == OperatorKind::cast || op.bytes_mixed >= op.bytes_fp32;
      const Operator input{.bytes_exponent = op.bytes_exponent};
      step.blocks += op.count;
      step.block_input_bytes +=
          op.count * activation_bytes(step, input, op.block_input_bytes * (wide ? 1 : 2),
                                      op.block_input_bytes);
    }
  }
  weights_of(step, Part::outside_blocks).trained = std::max(model.parameters - in_blocks, 0.0);
  for (Weights& part : step.weights) { // which of them are frozen is not known
    part.frozen = part.trained * model.frozen_parameters / std::max(model.parameters, 1.0);
    part.trained -= part.frozen;
    part.frozen_bytes = part.frozen * frozen_width(step.recipe);
  }
  step.trained_parameters = model.parameters - model.frozen_parameters;
}

} // namespace

double activation_bytes(const Step& step, const Operator& op, double fp32, double mixed) {
  // Losses widen their logits to fp32 whatever the model runs in.
  const bool stays_wide = op.widens || (op.kind == OperatorKind::softmax && !op.in_block);
  const double longest = step.sequences.longest_share;
  return step.sequences.count * (longest < 1 ? std::pow(longest, op.bytes_exponent) : 1) *
         (runs_in_half(step.recipe) && !stays_wide ? fp32 / 2
          : is_16_bit(step.recipe.precision)       ? mixed
                                                   : fp32);
}

void add_operator(Step& step, const Operator& op, std::size_t source, bool in_block) {
  const bool is_cast = op.kind == OperatorKind::cast;
  if (!is_cast || (is_16_bit(step.recipe.precision) && (op.widens || !runs_in_half(step.recipe)))) {
    Kernel& kernel = step.kernels.emplace_back(kernel_of(step, op));
    kernel.source = source;
    kernel.in_block = in_block;
  }
  const bool vanishes = op.fusable && !is_cast; // a product still reads what a cast makes
  step.tensors.push_back(
      {TensorRole::activations, Lifetime::until_backward,
       op.count * activation_bytes(step, op, op.saved_bytes_fp32, op.saved_bytes_mixed), source,
       in_block, vanishes});
  step.tensors.push_back({TensorRole::activations, Lifetime::one_kernel,
                          activation_bytes(step, op, op.bytes_fp32, op.bytes_mixed), source,
                          in_block, op.fusable});
}

Recipe completed(Recipe recipe, const ModelDescription& model) {
  recipe.batch_size = recipe.batch_size.value_or(std::max(model.batch_per_gpu, 1));
  recipe.optimizer = recipe.optimizer.value_or(model.optimizer);
  return recipe;
}

Step lower_passes(const ModelDescription& model, const Recipe& recipe) {
  Step step{.recipe = completed(recipe, model), .is_language = is_language_model(model)};
  step.sequences = sequences_of(model, step.recipe);
  step.kernels.reserve(model.operators.size());
  step.tensors.reserve(2 * model.operators.size() + 16);
  const bool blocks = has_blocks(model);
  const double length =
      std::max(model.input_size * step.sequences.square_share / step.sequences.length_share, 1.0);
  for (std::size_t i = 0; i < model.operators.size(); ++i) {
    const Operator& op = model.operators[i];
    add_operator(step, op, i, op.in_block || !blocks);
    if (op.kind == OperatorKind::attention) {
      step.kernels.back().flops *= visible_share(op, length);
    }
  }
  count_weights(step, model);
  correct_kept_tensors(step, model);
#define ADVISOR_REWRITE(name) name(step, model);
#include "rewrites.inc"
#undef ADVISOR_REWRITE
  if (!step.is_language) {
    step.backward = backward_moments(step, model);
  }
  step.checkpoint_bytes =
      step.trained_parameters *
      (bytes_of(formats_of(recipe.precision).weights) + state_bytes(step.recipe));
  return step;
}

Step lower(const ModelDescription& model, const Recipe& recipe, int ranks) {
  Step step = lower_passes(model, recipe);
  const int replicas = std::max(ranks / replica_gpus(recipe), 1);
  const int accumulation =
      recipe.global_batch
          ? std::max(1, *recipe.global_batch / replicas / step.recipe.batch_size.value_or(1))
          : recipe.accumulation;
  add_state(step, {.all = replicas * replica_gpus(recipe), .accumulation = accumulation});
  return step;
}

Step condensed(const Step& step) {
  Step small = step;
  small.kernels = std::vector<Kernel>();
  small.tensors = std::vector<Tensor>();
  for (const Tensor& tensor : step.tensors) {
    const auto same = std::ranges::find_if(small.tensors, [&](const Tensor& each) {
      return each.role == tensor.role && each.lifetime == tensor.lifetime &&
             is_kept_by_blocks(each) == is_kept_by_blocks(tensor);
    });
    if (same == small.tensors.end()) {
      small.tensors.push_back(tensor);
    } else {
      same->bytes = tensor.lifetime == Lifetime::one_kernel ? std::max(same->bytes, tensor.bytes)
                                                            : same->bytes + tensor.bytes;
    }
  }
  return small;
}

} // namespace advisor
