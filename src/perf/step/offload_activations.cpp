// What the blocks keep for the backward pass waits in host memory, and comes back a block at a
// time.

#include "rewrite.hpp"

#include <algorithm>

namespace advisor {

void offload_activations(Step& step, const ModelDescription& /*model*/) {
  if (!step.recipe.offload.contains(Offloaded::activations)) {
    return;
  }
  const double kept = kept_by_blocks(step);
  const double blocks = std::max(step.blocks, 1.0);
  std::erase_if(step.tensors, is_kept_by_blocks);
  step.tensors.push_back({TensorRole::activations, Lifetime::on_host, kept * step.recipe.pp});
  step.tensors.push_back({TensorRole::activations, Lifetime::one_block, kept / blocks});
  const double usual = kept * step.sequences.length_share / step.sequences.longest_share;
  step.collectives.push_back(
      {.kind = CollectiveKind::host_copy, .bytes = 2 * usual, .overlap = Overlap::whole_pass});
}

} // namespace advisor
