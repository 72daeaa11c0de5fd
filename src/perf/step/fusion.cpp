// A compiler, or a library of hand-written kernels, runs each chain of small operators as one. What
// passes along a chain is then neither written nor kept.

#include "rewrite.hpp"

#include <algorithm>

namespace advisor {

void fuse_kernels(Step& step, const ModelDescription& model) {
  if (!fuses_kernels(step.recipe)) {
    return;
  }
  // Norms and pools make a pass of their own over their input, fused or not.
  const auto is_link = [](OperatorKind kind) {
    return kind >= OperatorKind::reduction && kind != OperatorKind::other;
  };
  const auto vanishes = [&](const auto& part) {
    const OperatorKind kind = model.operators[part.source].kind;
    return part.fusable && (is_link(kind) || kind == OperatorKind::attention);
  };
  std::erase_if(step.kernels, vanishes);
  std::erase_if(step.tensors, vanishes);
  if (std::ranges::none_of(model.operators, &Operator::fusable)) {
    // A traced model does not show its chains. This much of their traffic is left of a Llama's.
    constexpr double share_left = 0.4;
    for (Kernel& kernel : step.kernels) {
      kernel.count *= is_link(kernel.kind) ? share_left : 1;
    }
  }
}

} // namespace advisor
