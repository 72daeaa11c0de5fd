// The weights, their gradients and the optimizer's state: how the replicas share them, where they
// are kept, and what is sent for that.

#include "rewrite.hpp"

#include <algorithm>

namespace advisor {
namespace {

// In bytes, for each trained parameter.
struct Widths {
  double weights = 0;
  double gradients = 0;
  double optimizer = 0;
  double at_update = 0;             // the optimizer's temporaries
  bool master_in_optimizer = false; // and then `weights` are the 16-bit ones that kernels read
};

Widths widths_of(const Recipe& recipe) {
  const double own = bytes_of(formats_of(recipe.precision).weights);
  const bool megatron = recipe.software == Software::megatron;
  const bool zero = recipe.sharding == Sharding::zero1 || recipe.sharding == Sharding::zero2;
  if (own == 4 && is_16_bit(recipe.precision) &&
      (updates_on_host(recipe) ||
       (!shards_weights(recipe) && (megatron || zero || recipe.fp32_gradients)))) {
    // Megatron sums its gradients in fp32, and DeepSpeed widens them for the update.
    const double gradients = megatron ? 4 : recipe.fp32_gradients ? 6 : 2;
    return {2, gradients, own + state_bytes(recipe), gradients > 2 ? 0.0 : 4.0, true};
  }
  // PyTorch's default kernels for these work on a copy of one state.
  constexpr EnumSet<Optimizer> copying = {Optimizer::adam, Optimizer::adamw, Optimizer::lamb,
                                          Optimizer::rmsprop};
  const bool copies = !megatron && copying.contains(recipe.optimizer.value_or(Optimizer::sgd));
  return {own, own, state_bytes(recipe), copies ? own : 0};
}

// The ranks that hold the same weights.
struct Group {
  int ranks = 1;
  int stride = 1;
  int shards = 1; // that sharding cuts them into
};

Group group_of(const Step& step, int stride) {
  const Recipe& recipe = step.recipe;
  const int ranks = std::max(step.ranks.all / recipe.pp / stride, 1);
  const int in_node = std::clamp(step.ranks.per_node / stride, 1, ranks);
  return {ranks, stride,
          recipe.sharding == Sharding::ddp    ? 1
          : recipe.sharding == Sharding::hsdp ? in_node
                                              : ranks};
}

// The state of the weights that one group holds.
class State {
public:
  State(Step& step, const Widths& widths, const Weights& all, Group group)
      : step_(step), recipe_(step.recipe), widths_(widths), all_(all), group_(group),
        gathers_(shards_weights(recipe_) && group.shards > 1),
        pass_bytes_(bytes_of(formats_of(recipe_.precision).products)) {}

  // `at_once` is what the running block, the next, and the layers outside the blocks have of them.
  void add(const Weights& at_once) {
    add_tensors();
    if (gathers_ || recipe_.offload.contains(Offloaded::parameters)) {
      // A pipeline gathers once an update, since each micro-batch in flight would do so again.
      const Weights& held = recipe_.pp > 1 ? all_ : at_once;
      hold(TensorRole::weights, Lifetime::one_block, read_bytes(held));
      hold(TensorRole::gradients, Lifetime::one_block,
           held.trained * pass_bytes_ / (recipe_.pp > 1 ? 1 : 2)); // of one block and the head
    } else if (is_16_bit(recipe_.precision) &&
               widths_.weights > 2) { // the copies that kernels read
      hold(TensorRole::weights, Lifetime::until_backward,
           2 * (all_.trained + (runs_in_half(recipe_) || recipe_.lora > 0 ? 0 : all_.frozen)));
    }
    if (group_.ranks > 1) {
      add_exchanges();
    }
    if (updates_on_host(recipe_)) {
      add_host_copies();
    }
    // It reads and writes the weights and each of their states, and reads the gradients.
    (updates_on_host(recipe_) ? step_.host_update_bytes : step_.update_bytes) +=
        all_.trained / group_.shards *
        (widths_.gradients + 2 * (widths_.weights + widths_.optimizer));
  }

private:
  void hold(TensorRole role, Lifetime lifetime, double bytes) {
    step_.tensors.push_back({role, lifetime, bytes});
  }

  [[nodiscard]] double read_bytes(const Weights& part) const {
    return part.trained * pass_bytes_ + part.frozen_bytes;
  }

  void add_tensors() {
    const double shard = all_.trained / group_.shards;
    const bool on_host = updates_on_host(recipe_);
    hold(TensorRole::weights,
         recipe_.offload.contains(Offloaded::parameters) ? Lifetime::on_host : Lifetime::whole_step,
         (all_.trained * widths_.weights + all_.frozen_bytes) / (gathers_ ? group_.shards : 1));
    hold(TensorRole::optimizer, on_host ? Lifetime::on_host : Lifetime::whole_step,
         shard * widths_.optimizer);
    hold(TensorRole::optimizer, on_host ? Lifetime::on_host : Lifetime::at_update,
         shard * widths_.at_update);
    // PyTorch frees them after each update. The others keep one buffer for them.
    const bool kept = step_.ranks.accumulation > 1 || widths_.master_in_optimizer ||
                      recipe_.software == Software::megatron;
    hold(TensorRole::gradients,
         on_host && recipe_.sharding != Sharding::zero1 ? Lifetime::on_host
         : kept                                         ? Lifetime::whole_step
                                                        : Lifetime::after_backward,
         (recipe_.sharding >= Sharding::zero2 ? shard : all_.trained) * widths_.gradients);
    if (group_.ranks > 1 && recipe_.sharding == Sharding::ddp && !widths_.master_in_optimizer &&
        recipe_.software != Software::megatron) {
      hold(TensorRole::gradients, Lifetime::whole_step,
           all_.trained * widths_.gradients); // DDP's buckets
    }
  }

  void exchange(CollectiveKind kind, double bytes, bool each_pass) {
    // Data parallelism fills buckets, and sharding works a block at a time.
    const double calls = recipe_.sharding == Sharding::ddp ? 1 : std::max(step_.blocks, 1.0);
    step_.collectives.push_back(
        {kind, bytes, recipe_.sharding == Sharding::hsdp ? group_.shards : group_.ranks,
         group_.stride, calls, each_pass ? Overlap::whole_pass : Overlap::backward, !each_pass});
  }

  void add_exchanges() {
    const double gradients =
        all_.trained * (shards_weights(recipe_) ? pass_bytes_ : std::min(widths_.gradients, 4.0));
    if (recipe_.sharding == Sharding::ddp) {
      exchange(CollectiveKind::all_reduce, gradients, false);
      return;
    }
    const bool each_pass = recipe_.pp == 1;
    exchange(CollectiveKind::reduce_scatter, gradients,
             each_pass && recipe_.sharding != Sharding::zero1);
    if (!shards_weights(recipe_)) {
      exchange(CollectiveKind::all_gather, all_.trained * widths_.weights, false);
      if (recipe_.software !=
          Software::megatron) { // it follows the update, and the next pass waits
        step_.collectives.back().overlap = Overlap::nothing;
      }
      return;
    }
    exchange(CollectiveKind::all_gather, read_bytes(all_), each_pass);
    if (each_pass) { // again for backward
      exchange(CollectiveKind::all_gather, read_bytes(all_), true);
    }
    if (group_.ranks > group_.shards) { // each shard's gradients, among the nodes
      step_.collectives.push_back({CollectiveKind::all_reduce, gradients / group_.shards,
                                   group_.ranks / group_.shards, group_.stride * group_.shards, 1,
                                   Overlap::backward, true});
    }
  }

  void add_host_copies() {
    const auto copy = [&](double bytes, Overlap overlap, bool once_an_update) {
      step_.collectives.push_back({.kind = CollectiveKind::host_copy,
                                   .bytes = bytes / group_.shards,
                                   .overlap = overlap,
                                   .once_an_update = once_an_update});
    };
    copy(all_.trained * pass_bytes_, Overlap::whole_pass, false); // the gradients
    if (recipe_.offload.contains(Offloaded::parameters)) {
      copy(2 * read_bytes(all_), Overlap::whole_pass, false);
    } else {
      copy(all_.trained * pass_bytes_, Overlap::nothing, true);
    }
  }

  Step& step_;
  const Recipe& recipe_;
  const Widths& widths_;
  const Weights& all_;
  Group group_;
  bool gathers_;
  double pass_bytes_; // of a weight, as a pass reads it
};

Weights plus(const Weights& first, const Weights& second, double share) {
  return {first.trained + share * second.trained, first.frozen + share * second.frozen,
          first.frozen_bytes + share * second.frozen_bytes};
}

// The first stage starts a micro-batch for each stage before one comes back.
void add_batches_in_flight(Step& step) {
  const double stages = step.recipe.pp;
  const double parts = step.recipe.virtual_stages;
  const double in_flight =
      std::min<double>(stages + (parts > 1 ? (stages - 1) / parts : 0), step.ranks.accumulation);
  step.tensors.push_back(
      {TensorRole::activations, Lifetime::in_pipeline, (in_flight - 1) * kept_by_blocks(step)});
}

} // namespace

// SGD and RMSprop are taken to use momentum.
double state_bytes(const Recipe& recipe) {
  const Optimizer optimizer = recipe.optimizer.value_or(Optimizer::sgd);
  const double values =
      std::array{1, 2, 2, 2, 2, 1, 2, 0, 2}.at(static_cast<std::size_t>(optimizer));
  return values *
         (optimizer == Optimizer::adam8bit ? 1 : bytes_of(formats_of(recipe.precision).weights));
}

void add_state(Step& step, Ranks ranks) {
  step.ranks = ranks;
  const Recipe& recipe = step.recipe;
  const Widths widths = widths_of(recipe);
  const double two_blocks = std::min(2 / std::max(step.blocks, 1.0), 1.0);
  const Weights& outside = weights_of(step, Part::outside_blocks);
  const Weights& experts = weights_of(step, Part::experts);
  const Weights blocks = plus(weights_of(step, Part::blocks), experts, recipe.ep > 1 ? 0 : 1);
  const Group group = group_of(step, recipe.tp);
  // The embeddings and the head are gathered apart by DeepSpeed, and by the second FSDP, under
  // which compiled models run.
  const double outside_at_once =
      recipe.compile || recipe.offload.contains(Offloaded::parameters) ? 0.5 : 1;
  State(step, widths, plus(outside, blocks, 1), group)
      .add(plus(plus({}, outside, outside_at_once), blocks, two_blocks));
  if (recipe.ep > 1) {
    State(step, widths, experts, group_of(step, recipe.tp * recipe.ep))
        .add(plus({}, experts, two_blocks));
  }
  if (recipe.pp > 1) {
    add_batches_in_flight(step);
    for (Collective& collective : step.collectives) {
      collective.stride =
          collective.kind == CollectiveKind::send ? ranks.all / recipe.pp : collective.stride;
    }
  }
  // The first FSDP's hooks on a frozen block hold its input, and that input's gradient, to the end.
  if (recipe.lora > 0 && shards_weights(recipe) && group.shards > 1 && !recipe.compile) {
    step.tensors.push_back(
        {TensorRole::activations, Lifetime::end_of_backward, 2 * step.block_input_bytes});
  }
}

} // namespace advisor
