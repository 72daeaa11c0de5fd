// A compiler, or a library of hand-written kernels, runs each chain of small operators as one. What
// passes along a chain is then neither written nor kept.

#include "rewrite.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>

namespace advisor {
namespace {

// Norms and pools make a pass of their own over their input, fused or not.
bool is_link(OperatorKind kind) {
  return kind >= OperatorKind::reduction && kind != OperatorKind::other;
}

// Of its traffic, what a link still moves inside another kernel. A sum of two tensors must read the
// second, a reduction must spread its gradient, and an activation's gradient reads one more tensor.
double share_when_joined(OperatorKind kind) {
  return kind == OperatorKind::elementwise || kind == OperatorKind::reduction ? 0.5
         : kind == OperatorKind::activation                                   ? 0.25
                                                                              : 0;
}

// Of the tensor that a product writes, or that a small operator works through.
double size_worked_on(const Operator& op) {
  const bool reduces = op.kind == OperatorKind::pool || op.kind == OperatorKind::reduction;
  return elements_in(reduces ? op.input_shape : op.output_shape);
}

// A description need not say what reads what, but the operators of one chain work on tensors of one
// size. Each product's output starts a chain. A norm or a pool carries that chain's links, and a
// chain without one, such as a GELU between two products, still has to make one pass.
void join_links_by_size(Step& step, const ModelDescription& model) {
  struct Chains {
    double without_a_norm = 0;
    double links = 0;
  };
  std::map<double, Chains> by_size;
  for (const Operator& op : model.operators) {
    Chains& chains = by_size[size_worked_on(op)];
    if (op.kind <= OperatorKind::attention) {
      chains.without_a_norm += op.count;
    } else if (!is_link(op.kind)) {
      chains.without_a_norm -= op.count;
    } else if (op.kind != OperatorKind::cast) {
      chains.links += op.count;
    }
  }
  for (Kernel& kernel : step.kernels) {
    if (!is_link(kernel.kind)) {
      continue;
    }
    const Operator& op = model.operators[kernel.source];
    const Chains& chains = by_size[size_worked_on(op)];
    // The links of plain attention join its softmax, and a cast joins whatever made its input.
    const bool always_joins = op.kind == OperatorKind::attention || op.kind == OperatorKind::cast;
    const double alone =
        always_joins ? 0
                     : std::clamp(chains.without_a_norm / std::max(chains.links, 1.0), 0.0, 1.0);
    kernel.count *= alone + (1 - alone) * share_when_joined(kernel.kind);
  }
}

} // namespace

void fuse_kernels(Step& step, const ModelDescription& model) {
  if (!fuses_kernels(step.recipe)) {
    return;
  }
  const auto vanishes = [&](const auto& part) {
    const OperatorKind kind = model.operators[part.source].kind;
    return part.fusable && (is_link(kind) || kind == OperatorKind::attention);
  };
  std::erase_if(step.kernels, vanishes);
  std::erase_if(step.tensors, vanishes);
  if (std::ranges::none_of(model.operators, &Operator::fusable)) {
    join_links_by_size(step, model);
  }
}

} // namespace advisor
