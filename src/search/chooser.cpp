#include "advisor/search/chooser.hpp"

#include <oneapi/tbb/concurrent_map.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

// Each technique, and each doubling of a replica's batch, must gain this much to be worth setting.
constexpr double least_gain_a_setting = 0.003;
// A recipe that nearly fills the GPU may fail at launch, and so must gain much more.
constexpr double least_gain_when_nearly_full = 0.1;
constexpr double bound_rounding = 1 + 1e-9;

double plainness_of(const Recipe& recipe) {
  const std::array used = {recipe.sharding != Sharding::ddp,
                           recipe.recompute != Recompute::none,
                           recipe.tp > 1,
                           recipe.pp > 1,
                           recipe.cp > 1,
                           recipe.ep > 1,
                           !recipe.offload.empty()};
  return std::pow(1 - least_gain_a_setting,
                  static_cast<double>(std::ranges::count(used, true)) +
                      std::log2(1.0 * recipe.batch_size.value_or(1) * recipe.accumulation));
}

// How much it asks of the host, the least first: by what it offloads, and then by whether every
// process loads all of the weights, and whether one writes all of a checkpoint.
constexpr std::size_t burdens = 12;
std::size_t burden_of(const Recipe& recipe) {
  const std::size_t offloads = recipe.offload.contains(Offloaded::parameters)  ? 3
                               : recipe.offload.contains(Offloaded::optimizer) ? 2
                               : recipe.offload.empty()                        ? 0
                                                                               : 1;
  return 3 * offloads + (shards_weights(recipe) ? 0 : divides_state(recipe) ? 1 : 2);
}

// On one replica there is nothing to shard over, and on one node HSDP is FSDP. Offloading is a
// part of sharding's code, and so needs it even there.
bool makes_sense(const Recipe& recipe, const Recipe& own, const Batching& batching,
                 const Links& links) {
  const bool shares = batching.replicas * recipe.cp > 1 || recipe.offload != own.offload;
  const bool resharded = recipe.sharding != own.sharding && recipe.sharding != Sharding::ddp;
  return (!resharded || (shares && (recipe.sharding != Sharding::hsdp ||
                                    (links.nodes > 1 && links.gpus_per_node > 1)))) &&
         (recipe.tp == own.tp || recipe.tp <= links.gpus_per_node);
}

// Two threads may work one entry out at once, and get the same.
template <class Map, class Make>
const auto& remembered(Map& map, const typename Map::key_type& key, const Make& make) {
  const auto known = map.find(key);
  return (known != map.end() ? known : map.emplace(key, make()).first)->second;
}

} // namespace

struct RecipeChooser::Option {
  Training training;
  Lowered steps;
  double plainness = 1;
  std::size_t burden = 0;
};

// Of one option on a number of GPUs, whatever they are.
struct RecipeChooser::Fit {
  std::size_t option = 0;
  Batching batching;
  GpuMemory memory;
};

struct RecipeChooser::Known {
  tbb::concurrent_map<int, Lowered> own_steps; // these two by micro-batch
  tbb::concurrent_map<std::pair<const Gpu*, int>, Passes> own_passes;
  tbb::concurrent_map<const Gpu*, GpuBound> bounds;
  tbb::concurrent_map<const Gpu*, std::vector<Passes>> passes;
  tbb::concurrent_map<std::pair<int, int>, std::vector<Fit>> fits;
  tbb::concurrent_map<std::tuple<const Gpu*, Machines, bool>, std::vector<std::size_t>> fastest;
};

RecipeChooser::RecipeChooser(const Job& job, const Recipe& own, Freedom freedom,
                             int most_global_batch)
    : job_(job), work_(work_of(job.work)),
      own_(training_of(work_.model, own, job.training.files.kept_checkpoints)),
      most_global_batch_(most_global_batch), known_(std::make_unique<Known>()) {
  const std::vector<Recipe> recipes = recipes_within(work_.model, own, freedom);
  options_.resize(recipes.size());
  tbb::parallel_for(std::size_t{0}, recipes.size(), [&](std::size_t i) {
    Option& option = options_[i];
    option = {{}, lowered(work_, recipes[i]), plainness_of(recipes[i]), burden_of(recipes[i])};
    option.training =
        training_of(work_.model, recipes[i], option.steps.whole, own_.files.kept_checkpoints);
    option.training.chosen_for = &own_;
  });
  offloads_ = freedom.offload || !own.offload.empty();
}

RecipeChooser::~RecipeChooser() = default;

int RecipeChooser::least_batch() const {
  int least = own_.usual_batch;
  for (const Option& option : options_) {
    least = std::min(least, option.training.usual_batch);
  }
  return least;
}

// Without a step where the GPU cannot run it.
const std::vector<Passes>& RecipeChooser::passes_of_options(const Gpu& gpu) {
  return remembered(known_->passes, &gpu, [&] {
    std::vector<Passes> all(options_.size());
    std::ranges::transform(options_, all.begin(), [&](const Option& option) {
      return can_run(gpu, option.training.recipe)
                 ? passes_on(work_, option.steps, gpu, job_.calibration->gpu)
                 : Passes{};
    });
    return all;
  });
}

// Of those that these GPUs can be divided for.
const std::vector<RecipeChooser::Fit>& RecipeChooser::fits_of_options(const Links& links) {
  return remembered(known_->fits, {links.gpus_per_node, links.nodes}, [&] {
    std::vector<Fit> fits;
    Step step;
    for (std::size_t i = 0; i < options_.size(); ++i) {
      const Training& training = options_[i].training;
      const Batching batching = batching_at(work_, training.recipe, training.usual_batch,
                                            links.gpus_per_node * links.nodes);
      if (batching.gpus_divide && batching.batch_divides &&
          global_batch_of(batching) <= most_global_batch_ &&
          makes_sense(training.recipe, own_.recipe, batching, links)) {
        step = options_[i].steps.condensed;
        add_state(step, ranks_of(training.recipe, batching, links.gpus_per_node));
        fits.push_back({i, batching, gpu_memory(step, job_.calibration->memory, work_.memory_z)});
      }
    }
    return fits;
  });
}

const Passes& RecipeChooser::own_passes(const Gpu& gpu, int micro) {
  return remembered(known_->own_passes, {&gpu, micro}, [&] {
    const Lowered& steps = remembered(known_->own_steps, micro, [&] {
      Recipe recipe = own_.recipe;
      recipe.batch_size = micro;
      return lowered(work_, recipe);
    });
    return passes_on(work_, steps, gpu, job_.calibration->gpu);
  });
}

GpuBound RecipeChooser::bound(const Gpu& gpu) {
  return remembered(known_->bounds, &gpu, [&] {
    const MemoryCalibration& memory = job_.calibration->memory;
    const Recipe& own = own_.recipe;
    if (own.global_batch && !own.batch_size) { // the number of GPUs would choose the batch
      return GpuBound{.could_fit = can_run(gpu, own)};
    }
    GpuBound best{0, false};
    const auto admit = [&](const Passes& passes) {
      if (passes.step != nullptr && can_run(gpu, own) &&
          most_per_gpu_s(work_, passes) > best.per_s) {
        const GpuBound bound = bound_of(work_, passes, memory);
        best = bound.could_fit ? bound : best;
      }
    };
    admit(own_passes(gpu, own_.usual_batch));
    std::ranges::for_each(passes_of_options(gpu), admit);
    return best;
  });
}

// Places among the fits.
std::vector<std::size_t> RecipeChooser::fastest(const Gpu& gpu, const Machines& machines,
                                                bool exhaustive) {
  const std::vector<Passes>& all_passes = passes_of_options(gpu);
  const std::vector<Fit>& fits = fits_of_options(machines.links);
  const double gpus = machines.links.gpus_per_node * machines.links.nodes;
  const auto appeal = [&](const Fit& fit) {
    const Passes& passes = all_passes[fit.option];
    const bool is_risky = !passes.has_run && passes.step->is_language &&
                          nearly_fills(gpu, needed_gib(fit.memory, passes.has_run));
    return options_[fit.option].plainness / (is_risky ? 1 + least_gain_when_nearly_full : 1);
  };
  std::vector<std::pair<double, std::size_t>> by_bound;
  std::pair<double, std::size_t> smallest{unlimited, 0};
  for (std::size_t i = 0; i < fits.size(); ++i) {
    if (const Passes& passes = all_passes[fits[i].option]; passes.step != nullptr) {
      const double needed = needed_gib(fits[i].memory, passes.has_run);
      smallest = std::min(smallest, {needed, i});
      if (needed <= gpu.memory_gib) {
        by_bound.emplace_back(
            gpus * most_per_gpu_s(work_, passes) * appeal(fits[i]) * bound_rounding, i);
      }
    }
  }
  if (by_bound.empty()) {
    return smallest.first < unlimited ? std::vector{smallest.second} : std::vector<std::size_t>();
  }
  std::ranges::sort(by_bound, std::greater());
  std::array<std::pair<double, std::size_t>, burdens> best{}; // of each burden, or of a lighter one
  Step step;
  for (const auto& [bound, i] : by_bound) {
    const Option& option = options_[fits[i].option];
    if (exhaustive || bound >= best.at(option.burden).first) {
      step = option.steps.condensed;
      add_state(step, ranks_of(step.recipe, fits[i].batching, machines.links.gpus_per_node));
      const double score = appeal(fits[i]) * combined_per_s(work_, all_passes[fits[i].option], step,
                                                            machines, *job_.calibration);
      for (std::size_t burden = option.burden; burden < burdens; ++burden) {
        best.at(burden) = std::max(best.at(burden), {score, i});
      }
    }
  }
  std::vector<std::size_t> places;
  for (const auto& [score, i] : best) {
    if (score > 0 && (places.empty() || places.back() != i)) {
      places.push_back(i);
    }
  }
  return places;
}

std::vector<Choice> RecipeChooser::choose(const Gpu& gpu, const Instance& instance, int nodes,
                                          bool exhaustive) {
  const Calibration& calibration = *job_.calibration;
  const Machines machines =
      machines_of(work_, instance, gpu, nodes, instance.cpu.speed, calibration.sync);
  const Links& links = machines.links;
  std::vector<Choice> choices;
  if (!options_.empty() && can_run(gpu, own_.recipe)) {
    Machines alike = machines; // without what changes no middle estimate
    alike.best_between_gb_s = 0;
    alike.host_share = offloads_ ? alike.host_share : 1;
    const std::vector<Fit>& fits = fits_of_options(links);
    for (const std::size_t i : remembered(known_->fastest, {&gpu, alike, exhaustive},
                                          [&] { return fastest(gpu, alike, exhaustive); })) {
      choices.push_back({&options_[fits[i].option].training,
                         on_machines(work_, passes_of_options(gpu)[fits[i].option],
                                     fits[i].batching, machines, calibration)});
    }
  }
  // A measurement narrows the range of the job's own recipe, and a stated global batch may need a
  // micro-batch that is no power of two.
  const Recipe& own = own_.recipe;
  if (choices.empty() || !work_.anchors.empty() || (own.global_batch && !own.batch_size)) {
    const Batching batching = batching_for(
        work_, own, gpu, {links.gpus_per_node * nodes, links.gpus_per_node}, calibration.memory);
    choices.push_back({&own_, on_machines(work_, own_passes(gpu, batching.micro), batching,
                                          machines, calibration)});
  }
  return choices;
}

} // namespace advisor
