// The backward pass frees each operator's activations as it makes the gradients of its weights.

#include "lifetimes.hpp"
#include "rewrite.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

// Of one of an operator's `count` kernels.
struct Footprint {
  double kept_bytes = 0;
  double passing_bytes = 0; // while its gradients are computed
  double trained = 0;       // parameters
};

// A block that is run again holds its activations while any of its operators does. Equal operators
// are listed under the first block that has them, so what is listed there is the most it can hold.
void add_running_block(std::vector<Footprint>& footprints, const Step& step,
                       const ModelDescription& model, double largest_bytes) {
  const std::vector<Operator>& operators = model.operators;
  for (std::size_t start = 0, end = 0; largest_bytes > 0 && start < operators.size(); start = end) {
    double listed_bytes = 0;
    for (; end < operators.size() && (end == start || operators[end].block_input_bytes == 0);
         ++end) {
      const Operator& op = operators[end];
      listed_bytes +=
          op.count * activation_bytes(step, op, op.saved_bytes_fp32, op.saved_bytes_mixed);
    }
    const bool is_known =
        operators[start].block_input_bytes > 0 && step.recipe.attention == Attention::fused;
    const double bytes =
        is_known ? std::min(listed_bytes / operators[start].count, largest_bytes) : largest_bytes;
    for (std::size_t i = start; i < end; ++i) {
      footprints[i].passing_bytes += operators[i].in_block || step.blocks == 0 ? bytes : 0;
    }
  }
}

std::vector<Footprint> footprints_of(const Step& step, const ModelDescription& model) {
  const Recipe& recipe = step.recipe;
  std::vector<Footprint> footprints(model.operators.size());
  double one_block = 0;
  for (const Tensor& tensor : step.tensors) {
    Footprint& own = footprints[tensor.source];
    if (tensor.lifetime == Lifetime::until_backward) {
      own.kept_bytes += tensor.bytes / model.operators[tensor.source].count;
    } else if (tensor.lifetime == Lifetime::one_kernel) { // gradients as large as its operands
      own.passing_bytes = std::max(own.passing_bytes, tensor.bytes);
    } else if (tensor.lifetime == Lifetime::one_block) {
      one_block += tensor.bytes;
    } else if (tensor.lifetime == Lifetime::at_loss) { // with its gradient and that of the logits
      footprints.back().passing_bytes += 3 * tensor.bytes;
    }
  }
  for (std::size_t i = 0; i < footprints.size(); ++i) {
    const Operator& op = model.operators[i];
    Footprint& own = footprints[i];
    own.trained = op.frozen || op.forward_only ? 0 : op.parameters;
    if (is_convolution(op.kind) && multiplies_matrices(op.kind) && recipe.layout == Layout::nchw) {
      own.passing_bytes *= 2; // cuDNN's workspace, in which it puts their channels last
    }
    if (op.macs > 0 && recipe.lora == 0 && is_16_bit(recipe.precision) && !runs_in_half(recipe)) {
      own.passing_bytes += 2 * own.trained; // autocast's gradient, until it is widened
    }
  }
  add_running_block(footprints, step, model, one_block);
  return footprints;
}

// Memory is linear in both figures of a moment, so only their upper hull can hold the peak.
void add_to_hull(std::vector<BackwardMoment>& hull, BackwardMoment next) {
  if (!hull.empty() && hull.back().share_done == next.share_done) {
    next.activation_bytes = std::max(next.activation_bytes, hull.back().activation_bytes);
    hull.pop_back();
  }
  while (hull.size() > 1) {
    const BackwardMoment& first = hull[hull.size() - 2];
    const BackwardMoment& middle = hull.back();
    const double along =
        (first.share_done - middle.share_done) / (first.share_done - next.share_done);
    if (middle.activation_bytes > std::lerp(first.activation_bytes, next.activation_bytes, along)) {
      break;
    }
    hull.pop_back();
  }
  hull.push_back(next);
}

} // namespace

std::vector<BackwardMoment> backward_moments(const Step& step, const ModelDescription& model) {
  const std::vector<Operator>& operators = model.operators;
  if (operators.empty()) {
    return {};
  }
  const std::vector<Footprint> footprints = footprints_of(step, model);
  double all_trained = 0;
  for (std::size_t i = 0; i < operators.size(); ++i) {
    all_trained += operators[i].count * footprints[i].trained;
  }
  std::vector<BackwardMoment> hull;
  double kept_bytes = 0;
  double trained_before = 0;
  std::size_t stage_end = 0;
  for (std::size_t i = 0; i < operators.size(); ++i) {
    // Equal operators are listed once. A row of such is a stage, whose last block holds the most.
    for (stage_end = std::max(stage_end, i);
         stage_end < operators.size() && operators[stage_end].count > 1; ++stage_end) {
      kept_bytes += (operators[stage_end].count - 1) * footprints[stage_end].kept_bytes;
      trained_before += (operators[stage_end].count - 1) * footprints[stage_end].trained;
    }
    kept_bytes += footprints[i].kept_bytes;
    add_to_hull(hull, {kept_bytes + footprints[i].passing_bytes,
                       1 - trained_before / std::max(all_trained, 1.0)});
    trained_before += footprints[i].trained;
  }
  return hull;
}

} // namespace advisor
