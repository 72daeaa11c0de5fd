// One replica of the model over several GPUs. Tensor parallelism cuts each layer, context
// parallelism each sequence, expert parallelism the experts, and a pipeline the row of blocks.

#include "advisor/base/units.hpp"
#include "rewrite.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

void scale(Weights& part, double share) {
  part = {part.trained * share, part.frozen * share, part.frozen_bytes * share};
}

// Each GPU does a part of every kernel, and keeps that part of every activation.
void divide_activations(Step& step, double ways) {
  for (Kernel& kernel : step.kernels) {
    for (double* figure : {&kernel.flops, &kernel.bytes, &kernel.elements, &kernel.outputs,
                           &kernel.side_bytes, &kernel.converted_bytes}) {
      *figure /= ways;
    }
  }
  for (Tensor& tensor : step.tensors) {
    tensor.bytes /= ways;
  }
  step.block_input_bytes /= ways;
}

double usual_input_bytes(const Step& step) {
  return step.block_input_bytes * step.sequences.length_share / step.sequences.longest_share;
}

// The passes of a block, each of which makes its exchanges again.
double passes_of(const Step& step) {
  return 2 + (step.recipe.recompute == Recompute::full ? 1 : 0) +
         (step.recipe.objective == TrainingGoal::dpo ? 1 : 0);
}

// Keys and values go round a ring, and in the backward pass their gradients do too.
void split_sequences(Step& step, const ModelDescription& model) {
  const int ways = step.recipe.cp;
  const double shared = model.heads > 0 ? 1.0 * model.key_value_heads / model.heads : 1;
  const double passes = passes_of(step) + 1;
  step.collectives.push_back({CollectiveKind::all_gather,
                              passes * 2 * shared * usual_input_bytes(step) / step.recipe.tp, ways,
                              step.recipe.tp, passes * step.blocks, Overlap::whole_pass});
  divide_activations(step, ways);
}

// Attention and the feed-forward layer each gather their input and scatter their output, which
// moves as much as an all-reduce.
void split_layers(Step& step) {
  const int ways = step.recipe.tp;
  const double calls = 2 * passes_of(step);
  step.collectives.push_back({CollectiveKind::all_reduce, calls * usual_input_bytes(step), ways, 1,
                              calls * step.blocks, Overlap::split_products});
  const double gathered = 2 * step.block_input_bytes * (ways - 1) / ways;
  divide_activations(step, ways);
  // PyTorch's own tensor parallelism keeps what it gathered for backward, where others gather
  // again.
  const bool keeps =
      step.recipe.software == Software::pytorch_2 && step.recipe.recompute == Recompute::none;
  step.tensors.push_back(
      keeps ? Tensor{TensorRole::activations, Lifetime::until_backward, gathered, 0, true}
            : Tensor{TensorRole::activations, Lifetime::one_block, gathered / step.blocks});
  for (Kernel& kernel : step.kernels) {
    kernel.weight_bytes /= ways;
    if (kernel.kind == OperatorKind::matmul) {
      (kernel.width >= kernel.depth ? kernel.width : kernel.depth) /= ways;
    }
  }
  for (Weights& part : step.weights) {
    scale(part, 1.0 / ways);
  }
}

bool ends_experts(const Kernel& kernel, const ModelDescription& model) {
  return kernel.experts > 0 &&
         model.operators[kernel.source].projections.contains(Projection::down);
}

// Every token goes to its experts' GPUs and back, in each pass. Routing is taken to be even.
void split_experts(Step& step, const ModelDescription& model) {
  const int ways = step.recipe.ep;
  Collective exchange{CollectiveKind::all_to_all, 0, ways, step.recipe.tp, 0,
                      Overlap::split_products};
  for (Kernel& kernel : step.kernels) {
    if (kernel.experts > 0) {
      kernel.experts /= ways;
      kernel.weight_bytes /= ways;
      if (ends_experts(kernel, model)) {
        const double calls = 2 * passes_of(step) * kernel.count;
        exchange.calls += calls;
        exchange.bytes += calls * kernel.outputs * bytes_of(kernel.format);
      }
    }
  }
  step.collectives.push_back(exchange);
  scale(weights_of(step, Part::experts), 1.0 / ways);
}

// Of all the work, that of the slowest stage. The last has the head, and as few blocks as suits.
double slowest_stage_share(const Step& step) {
  double in_blocks = 0;
  double outside = 0;
  for (const Kernel& kernel : step.kernels) {
    (kernel.in_block ? in_blocks : outside) += kernel.count * kernel.flops;
  }
  const double head = outside / std::max(in_blocks, 1.0) * step.blocks; // in blocks
  const double stages = step.recipe.pp;
  const double even = std::max((step.blocks + head) / stages - head, 0.0);
  double slowest = unlimited;
  for (const double last : {std::floor(even), std::ceil(even)}) {
    slowest =
        std::min(slowest, std::max(last + head, std::ceil((step.blocks - last) / (stages - 1))));
  }
  return slowest / (step.blocks + head);
}

// Time is that of the slowest stage, and memory that of the fullest.
void split_blocks(Step& step, const ModelDescription& model) {
  const Recipe& recipe = step.recipe;
  const double work_share = slowest_stage_share(step);
  const double block_share = std::ceil(step.blocks / recipe.pp) / step.blocks;
  double expert_blocks = 0; // some models start with dense ones
  for (Kernel& kernel : step.kernels) {
    expert_blocks += ends_experts(kernel, model) ? kernel.count : 0;
    kernel.count *= work_share;
  }
  for (Collective& collective : step.collectives) {
    collective.bytes *= block_share;
    collective.calls *= block_share;
  }
  for (Tensor& tensor : step.tensors) {
    tensor.bytes *= is_kept_by_blocks(tensor) ? block_share : 1;
  }
  const double calls = 2.0 * recipe.virtual_stages;
  step.collectives.push_back({CollectiveKind::send, calls * usual_input_bytes(step) / step.blocks,
                              recipe.pp, 0, calls, Overlap::split_products});
  scale(weights_of(step, Part::blocks), block_share);
  scale(weights_of(step, Part::experts),
        std::min(block_share * step.blocks / std::max(expert_blocks, 1.0), 1.0));
  // The first stage has the embeddings and the last the head, which may be a copy of them.
  const bool has_own_head = std::ranges::any_of(model.operators, [](const Operator& op) {
    return op.kind == OperatorKind::matmul && !op.in_block && !op.in_tower && op.parameters > 0;
  });
  scale(weights_of(step, Part::outside_blocks), has_own_head ? 0.5 : 1);
  step.block_input_bytes *= block_share;
  step.blocks *= block_share;
}

} // namespace

void split_among_gpus(Step& step, const ModelDescription& model) {
  if (step.recipe.cp > 1) {
    split_sequences(step, model);
  }
  if (step.recipe.tp > 1) {
    split_layers(step);
  }
  if (step.recipe.ep > 1) {
    split_experts(step, model);
  }
  if (step.recipe.pp > 1) {
    split_blocks(step, model);
  }
}

} // namespace advisor
