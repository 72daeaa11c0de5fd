#include "advisor/perf/step/batching.hpp"

#include "advisor/perf/step/memory.hpp"

#include <algorithm>

namespace advisor {
namespace {

// With this many micro-batches a stage, filling and draining a pipeline costs about 6%.
constexpr int micro_batches_a_stage = 16;

} // namespace

Ranks ranks_of(const Recipe& recipe, const Batching& batching, int gpus_per_node) {
  return {batching.replicas * replica_gpus(recipe), gpus_per_node, batching.accumulation};
}

Batching batching_at(const GpuWork& work, const Recipe& recipe, int micro, int gpus) {
  const int replicas = std::max(gpus / replica_gpus(recipe), 1);
  // Megatron spreads the experts over the GPUs of the other kinds of parallelism too.
  const int expert_hosts = recipe.software == Software::megatron ? gpus / recipe.pp : replicas;
  Batching batching{.micro = micro,
                    .accumulation = recipe.accumulation,
                    .replicas = replicas,
                    .gpus_divide =
                        gpus % replica_gpus(recipe) == 0 && expert_hosts % recipe.ep == 0};
  if (const auto& global = recipe.global_batch) {
    batching.batch_divides = *global % replicas == 0 && *global / replicas % micro == 0;
    batching.accumulation = batching.batch_divides ? *global / replicas / micro : 1;
  } else if (recipe.pp > 1 && recipe.accumulation == 1 && work.fills_pipelines) {
    batching.accumulation =
        std::clamp(work.most_global_batch / replicas / micro, 1, micro_batches_a_stage * recipe.pp);
  }
  return batching;
}

Batching batching_for(const GpuWork& work, const Recipe& recipe, const Gpu& gpu, Ranks gpus,
                      const MemoryCalibration& calibration) {
  const int usual = recipe.batch_size.value_or(std::max(work.model.batch_per_gpu, 1));
  const Batching as_usual = batching_at(work, recipe, usual, gpus.all);
  if (!recipe.global_batch || recipe.batch_size || *recipe.global_batch % as_usual.replicas != 0) {
    return as_usual;
  }
  const int share = *recipe.global_batch / as_usual.replicas;
  int batch = std::min(share, usual);
  while (share % batch != 0) {
    --batch;
  }
  // A share such as 13 has no divisor near a customary 12 but itself.
  for (int larger = usual + 1; 2 * batch <= usual && larger <= std::min(share, 2 * usual);
       ++larger) {
    if (share % larger == 0 && !work.guessed_parameters &&
        most_needed_gib(work, recipe, larger, gpus, calibration) <= gpu.memory_gib) {
      batch = larger;
    }
  }
  return batching_at(work, recipe, batch, gpus.all);
}

double most_needed_gib(const GpuWork& work, Recipe recipe, int micro, Ranks gpus,
                       const MemoryCalibration& calibration) {
  recipe.batch_size = micro;
  Step step = lower_passes(work.model, recipe);
  add_state(step, ranks_of(recipe, batching_at(work, recipe, micro, gpus.all), gpus.per_node));
  return needed_gib(gpu_memory(step, calibration, work.memory_z), false);
}

} // namespace advisor
