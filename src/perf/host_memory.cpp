#include "advisor/perf/host_memory.hpp"

#include <algorithm>

namespace advisor {
namespace {

int batch_on(const Configuration& config, const std::optional<DeviceEstimate>& device) {
  return device ? device->batching.micro : config.training->usual_batch;
}

} // namespace

double training_memory_gib(const Input& input, const Assumptions& assumptions,
                           const Configuration& config,
                           const std::optional<DeviceEstimate>& device) {
  const double process_gib =
      std::max(assumptions.trainer_gib, input.pipeline ? input.pipeline->main_gib : 0);
  double used_gib = assumptions.system_gib +
                    config.instance->gpus * (process_gib + (device ? device->offloaded_gib : 0));
  if (const PipelineCost* pipeline = host_pipeline(input, config.placement, device)) {
    used_gib += config.workers * worker_memory_gib(input, *pipeline, batch_on(config, device));
  }
  const Volume& volume = config.storage;
  return used_gib +
         (volume.tier != nullptr && volume.tier->kind == StorageKind::ram ? volume.size_gib : 0);
}

double host_memory_gib(const Input& input, const Assumptions& assumptions,
                       const Configuration& config, const std::optional<DeviceEstimate>& device) {
  Configuration loading = config;
  loading.workers = 0; // they start later
  // A sharded job has one process of each node read the weights and hand them out.
  // A rank that has a part of the model reads only that.
  const Recipe& recipe = config.training->recipe;
  const double readers = shards_weights(recipe) ? std::min(config.instance->gpus, 1.0)
                                                : config.instance->gpus / (recipe.tp * recipe.pp);
  std::optional<DeviceEstimate> unloaded = device; // what is offloaded takes their place
  if (unloaded) {
    unloaded->offloaded_gib = 0;
  }
  return std::max(training_memory_gib(input, assumptions, config, device),
                  training_memory_gib(input, assumptions, loading, unloaded) +
                      readers * config.training->files.loaded_gib);
}

double shared_memory_gib(const Input& input, const Configuration& config,
                         const std::optional<DeviceEstimate>& device) {
  const PipelineCost* pipeline = host_pipeline(input, config.placement, device);
  return pipeline != nullptr
             ? config.workers * (worker_memory_gib(input, *pipeline, batch_on(config, device)) -
                                 pipeline->worker_gib)
             : 0;
}

} // namespace advisor
