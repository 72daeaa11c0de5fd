// Where a GPU keeps other tensors for the backward pass than a model's description shows.

#include "lifetimes.hpp"
#include "rewrite.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace advisor {
namespace {

// A GPU's kernel writes its heads side by side already, so joining them makes no second tensor.
bool joins_heads(const Operator& op, const Operator& before) {
  std::vector<std::int64_t> joined;
  if (before.kind == OperatorKind::attention && before.output_shape.size() == 4) {
    joined = before.output_shape;
    std::swap(joined[1], joined[2]);
  }
  return op.name == "clone" && !joined.empty() && op.output_shape == joined;
}

// Equal operators are listed once, so only some of them may have this neighbour.
double share_without(const Operator& op, const Operator& neighbour) {
  return std::max(1 - 1.0 * neighbour.count / op.count, 0.0);
}

// Of the bytes that eager code keeps of an operator, the share that torch.compile does. It keeps
// what the products read and write, and runs the small operators between them again.
double compiled_share(const Step& step, const Operator& op, const Operator& next) {
  const double kept = activation_bytes(step, op, op.saved_bytes_fp32, op.saved_bytes_mixed);
  if (kept == 0 || op.kind <= OperatorKind::attention) {
    return 1;
  }
  if (op.name.starts_with("max_pool")) { // an index takes one byte, not eight
    const double outputs = elements_in(op.output_shape);
    const double saved = 7 * op.bytes_fp32 / 4 * outputs / (outputs + elements_in(op.input_shape));
    return std::max(1 - activation_bytes(step, op, saved, saved) / kept, 0.0);
  }
  const bool is_widened = op.kind == OperatorKind::softmax ||
                          (op.kind == OperatorKind::cast && next.kind == OperatorKind::layer_norm);
  if (is_widened) { // by autocast, from a product's 16-bit output
    return is_16_bit(step.recipe.precision) && !runs_in_half(step.recipe) ? 0.5 : 1;
  }
  const bool feeds_small_operator =
      op.output_shape == next.input_shape &&
      (next.kind == OperatorKind::activation || next.kind == OperatorKind::reduction ||
       next.kind == OperatorKind::pool);
  return feeds_small_operator ? share_without(op, next) : 1;
}

// The training loop holds its fp32 batch, which a description counts only where it is not cast.
void hold_input(Step& step, const Operator& first) {
  if (first.kind == OperatorKind::cast &&
      (is_16_bit(step.recipe.precision) || first.saved_bytes_fp32 == 0)) {
    step.tensors.push_back({TensorRole::activations, Lifetime::until_backward,
                            step.sequences.count * first.bytes_mixed * 4 / (4 + 2)});
  }
}

} // namespace

void correct_kept_tensors(Step& step, const ModelDescription& model) {
  const std::vector<Operator>& operators = model.operators;
  // Where the chains are marked, `fuse_kernels` drops what passes along them.
  const bool is_compiled = step.recipe.compile && !step.is_language &&
                           std::ranges::none_of(operators, &Operator::fusable);
  for (Tensor& tensor : step.tensors) {
    const std::size_t i = tensor.source;
    if (tensor.lifetime != Lifetime::until_backward || i == 0) {
      continue;
    }
    if (joins_heads(operators[i], operators[i - 1])) {
      tensor.bytes *= share_without(operators[i], operators[i - 1]);
    } else if (is_compiled && i + 1 < operators.size()) {
      tensor.bytes *= compiled_share(step, operators[i], operators[i + 1]);
    }
  }
  if (!step.is_language && !operators.empty()) {
    hold_input(step, operators.front());
  }
}

} // namespace advisor
