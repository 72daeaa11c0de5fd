#include "advisor/search/recipes.hpp"

#include "advisor/workload/suitability.hpp"

#include <algorithm>

namespace advisor {
namespace {

constexpr double least_sharded_parameters = 3e8;
constexpr double least_split_parameters = 1e9;
constexpr double most_tokens_a_pass = 1 << 15; // far more than fills any GPU
constexpr int least_tokens_a_part = 4096;      // for its attention to hide the ring's exchanges
constexpr int most_tp = 8;                     // one node's GPUs
constexpr int most_pp = 16;
constexpr int most_cp = 64;
constexpr int most_ep = 64;

std::vector<int> doublings_up_to(double most) {
  std::vector<int> counts = {1};
  while (2 * counts.back() <= most) {
    counts.push_back(2 * counts.back());
  }
  return counts;
}

// Replaces each recipe by those that have each of the values, if the field is free.
template <class Value>
void vary(std::vector<Recipe>& recipes, bool is_free, Value Recipe::* field,
          const std::vector<Value>& values) {
  if (!is_free) {
    return;
  }
  std::vector<Recipe> varied;
  for (Recipe recipe : recipes) {
    for (const Value& value : values) {
      recipe.*field = value;
      varied.push_back(recipe);
    }
  }
  recipes = std::move(varied);
}

// Where the samples of an update are fixed, only their division into passes is free.
std::vector<Recipe> with_each_batch(const ModelDescription& model, const Recipe& own) {
  const int usual = own.batch_size.value_or(std::max(model.batch_per_gpu, 1));
  const bool is_open = !own.batch_size && model.from_config;
  const double length = model.lengths && !own.packing && !own.pad_to_length
                            ? mean_length(*model.lengths)
                            : model.input_size;
  const double most = model.input == InputKind::text ? most_tokens_a_pass / length : usual;
  std::vector<int> batches = doublings_up_to(most);
  if (std::ranges::count(batches, usual) == 0) {
    batches.push_back(usual);
  }
  std::vector<Recipe> recipes;
  const std::int64_t update = std::int64_t{usual} * own.accumulation;
  for (const int batch : batches) {
    Recipe recipe = own;
    recipe.batch_size = batch;
    if (own.global_batch || is_open) {
      recipes.push_back(recipe);
    } else if (update % batch == 0 && update / batch <= max_batch) {
      recipe.accumulation = static_cast<int>(update / batch);
      recipes.push_back(recipe);
    }
  }
  return recipes;
}

// Those that no mainstream trainer combines are left out, unless the user asked for both.
bool is_usual(const ModelDescription& model, const Recipe& recipe, const Recipe& own,
              bool may_accumulate) {
  const bool resharded = recipe.sharding != own.sharding;
  const bool split = replica_gpus(recipe) * recipe.ep > replica_gpus(own) * own.ep;
  if (recipe.pp > 1 && recipe.sharding > Sharding::zero1 && (resharded || recipe.pp != own.pp)) {
    return false;
  }
  if (resharded && (split || replica_gpus(own) > 1) &&
      (recipe.sharding == Sharding::zero2 || recipe.sharding == Sharding::hsdp)) {
    return false;
  }
  // A pipeline is filled in any case, and FSDP exchanges as much however it accumulates.
  if (may_accumulate && recipe.accumulation > 1 &&
      (recipe.pp > 1 || (recipe.sharding == Sharding::fsdp && recipe.offload.empty()))) {
    return false;
  }
  const bool is_zero = recipe.sharding == Sharding::zero1 || recipe.sharding == Sharding::zero2;
  if (resharded && is_zero && recipe.lora > 0) { // adapters have no state worth dividing
    return false;
  }
  if (recipe.offload != own.offload) { // DeepSpeed and FSDP offload only what they shard
    const bool needs_sharded_weights = recipe.offload.contains(Offloaded::parameters);
    return !split && (needs_sharded_weights ? recipe.sharding == Sharding::fsdp
                                            : recipe.offload.contains(Offloaded::activations) ||
                                                  recipe.sharding == Sharding::zero2 ||
                                                  recipe.sharding == Sharding::fsdp);
  }
  return recipe.tp == own.tp || model.key_value_heads % recipe.tp == 0;
}

} // namespace

Freedom freedom_of(const Job& job, const Filters& filters, const Recipe& own) {
  const GpuWork& work = work_of(job.work);
  if (work.guessed_parameters) {
    return {};
  }
  const ModelDescription& model = work.model;
  const auto is_unset = [&](std::string_view key) {
    const RecipeField& field = recipe_field(key);
    return !job.profile.stated.contains(key) && field.get(own) == field.get({}) &&
           field.get(job.training.recipe) == field.get({});
  };
  // A job that was measured has its settings already, whether or not they were given.
  const bool is_unwritten = model.from_config && work.anchors.empty();
  const auto is_open = [&](std::string_view key) {
    return allows(filters, Change::recipe) || (is_unwritten && is_unset(key));
  };
  // Batch normalization gives other results on another micro-batch.
  const bool normalizes_batches =
      std::ranges::count(model.operators, OperatorKind::batch_norm, &Operator::kind) > 0;
  // Only there do published runs show what these gain.
  const bool language = is_language_model(model);
  const bool splits = language && allows(filters, Change::parallelism) &&
                      model.parameters >= least_split_parameters &&
                      own.quantize == Quantization::none && own.offload.empty();
  const SourceFile* file = job.profile.source ? trainer_file_in(*job.profile.source) : nullptr;
  return {.batch = is_open("batch_size") && !normalizes_batches,
          .accumulation = language && is_unwritten && own.lora == 0 && is_unset("batch_size") &&
                          is_unset("accumulation") && !own.global_batch,
          .recompute = is_open("recompute"),
          .sharding = is_open("sharding") && model.parameters >= least_sharded_parameters,
          .compile = language && allows(filters, Change::compile) && !own.compile &&
                     own.software != Software::megatron,
          .fused_loss = language && allows(filters, Change::fused_loss) && !own.fused_loss,
          .offload = language && allows(filters, Change::offload) && own.offload.empty(),
          .tp = splits && is_unset("tp"),
          .pp = splits && is_unset("pp"),
          .cp = splits && is_unset("cp"),
          .ep = splits && is_unset("ep"),
          .whole_blocks_only = file != nullptr && is_open("recompute"),
          .fsdp_only =
              file != nullptr && file->dialect == Dialect::torchtune && is_open("sharding")};
}

std::vector<Recipe> recipes_within(const ModelDescription& model, const Recipe& own,
                                   Freedom freedom) {
  if (freedom == Freedom{}) {
    return {};
  }
  std::vector<Recipe> recipes = freedom.batch ? with_each_batch(model, own) : std::vector{own};
  // These two are never slower or larger, so nothing is lost by taking them.
  vary(recipes, freedom.compile, &Recipe::compile, {true});
  vary(recipes, freedom.fused_loss, &Recipe::fused_loss, {true});
  vary(recipes, freedom.accumulation, &Recipe::accumulation, {1, 4, 16});
  vary(recipes, freedom.recompute, &Recipe::recompute,
       {Recompute::none, Recompute::selective, Recompute::full});
  vary(recipes, freedom.sharding, &Recipe::sharding,
       {Sharding::ddp, Sharding::zero1, Sharding::zero2, Sharding::fsdp, Sharding::hsdp});
  vary(recipes, freedom.offload, &Recipe::offload,
       {{},
        {Offloaded::activations},
        {Offloaded::optimizer},
        {Offloaded::optimizer, Offloaded::parameters}});
  vary(recipes, freedom.tp, &Recipe::tp, doublings_up_to(most_tp));
  vary(recipes, freedom.pp, &Recipe::pp, doublings_up_to(std::min(most_pp, blocks_in(model) / 2)));
  vary(recipes, freedom.cp, &Recipe::cp,
       doublings_up_to(std::min(most_cp, model.input_size / least_tokens_a_part)));
  vary(recipes, freedom.ep, &Recipe::ep, doublings_up_to(std::min(most_ep, experts_in(model))));
  std::erase_if(recipes, [&](const Recipe& recipe) {
    const bool is_unsayable =
        (freedom.whole_blocks_only && recipe.recompute == Recompute::selective &&
         own.recompute != Recompute::selective) ||
        (freedom.fsdp_only && recipe.sharding != own.sharding &&
         recipe.sharding != Sharding::zero2 && recipe.sharding != Sharding::fsdp);
    return is_unsayable || !is_usual(model, recipe, own, freedom.accumulation) ||
           why_unsuited(model, recipe);
  });
  return recipes;
}

bool makes_change(const Recipe& own, const Recipe& chosen, Change change) {
  switch (change) {
  case Change::recipe:
    return chosen.batch_size != own.batch_size || chosen.recompute != own.recompute ||
           chosen.sharding != own.sharding;
  case Change::compile:
    return chosen.compile != own.compile;
  case Change::fused_loss:
    return chosen.fused_loss != own.fused_loss;
  case Change::offload:
    return chosen.offload != own.offload;
  case Change::parallelism:
    return replica_gpus(chosen) * chosen.ep != replica_gpus(own) * own.ep;
  default:
    return false;
  }
}

} // namespace advisor
