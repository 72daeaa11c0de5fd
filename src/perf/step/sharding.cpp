// How the ranks share the model's state, and what they send one another for it.

#include "rewrite.hpp"

#include <algorithm>

namespace advisor {
namespace {

// FSDP holds what lies outside the blocks, the block that runs, and the next one.
double gathered_parameters(const ModelDescription& model) {
  double in_blocks = 0;
  double blocks = 0;
  for (const Operator& op : model.operators) {
    in_blocks += op.in_block ? op.count * op.parameters : 0;
    blocks += op.block_input_bytes > 0 ? op.count : 0;
  }
  return blocks > 2 ? model.parameters - in_blocks * (1 - 2 / blocks) : model.parameters;
}

void replicate(Step& step) {
  const double gradients =
      step.trained_parameters * bytes_of(formats_of(step.recipe.precision).weights);
  step.tensors.push_back({TensorRole::gradients, Lifetime::whole_step, gradients}); // DDP's buckets
  step.collectives.push_back({CollectiveKind::all_reduce, gradients, step.ranks, true});
}

void shard(Step& step, const ModelDescription& model) {
  std::erase_if(step.tensors, [](const Tensor& tensor) { // it gathers them in 16 bits instead
    return tensor.role == TensorRole::weights && tensor.lifetime == Lifetime::until_backward;
  });
  for (Tensor& tensor : step.tensors) {
    tensor.bytes /= tensor.role != TensorRole::activations ? step.ranks : 1;
  }
  step.update_bytes /= step.ranks;
  const double width = bytes_of(formats_of(step.recipe.precision).products);
  const double gathered = width * gathered_parameters(model);
  step.tensors.push_back({TensorRole::weights, Lifetime::one_block, gathered});
  step.tensors.push_back(
      {TensorRole::gradients, Lifetime::one_block, step.recipe.lora > 0 ? 0 : gathered});
  const Collective gather{CollectiveKind::all_gather,
                          width * std::max(model.parameters, step.trained_parameters), step.ranks};
  step.collectives.insert(
      step.collectives.end(),
      {gather, // for forward, and again for backward
       gather,
       {CollectiveKind::reduce_scatter, width * step.trained_parameters, step.ranks}});
}

} // namespace

void share_among_ranks(Step& step, const ModelDescription& model) {
  if (step.ranks > 1) {
    step.recipe.sharding == Sharding::fsdp ? shard(step, model) : replicate(step);
  }
}

} // namespace advisor
