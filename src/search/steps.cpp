#include "advisor/search/steps.hpp"

#include <oneapi/tbb/concurrent_hash_map.h>

namespace advisor {


using StepKey = std::tuple<const Training*, const Gpu*, int>;

struct StepKeys {
  static std::size_t hash(const StepKey& key) {
    const auto [training, gpu, gpus] = key;
    const std::hash<const void*> of;
    return ((of(training) * 31 + of(gpu)) * 31 / alignof(Gpu) + static_cast<std::size_t>(gpus)) *
           0x9e3779b97f4a7c15 >> 16U;
  }
  static bool equal(const StepKey& a, const StepKey& b) { return a == b; }
};

struct Steps::Estimates : tbb::concurrent_hash_map<StepKey, GpuEstimate, StepKeys> {};

Steps::Steps(const Job& job)
    : work_(work_of(job.work)), calibration_(*job.calibration),
      kept_checkpoints_(job.training.files.kept_checkpoints),
      estimates_(std::make_unique<Estimates>()) {}

Steps::~Steps() = default;

const Training& Steps::training(const Recipe& recipe) {
  const auto [entry, is_new] = trainings_.try_emplace(recipe);
  if (is_new) {
    entry->second = training_of(work_.model, recipe, kept_checkpoints_);
  }
  return entry->second;
}

DeviceEstimate Steps::on(const Training& training, const Gpu& gpu, const Instance& instance,
                         int nodes) {
  const int gpus = static_cast<int>(instance.gpus * nodes);
  const StepKey key{&training, &gpu, gpus};
  Estimates::const_accessor known;
  if (!estimates_->find(known, key)) {
    estimates_->emplace(known, key, estimate_gpu(work_, training.recipe, gpu, gpus, calibration_));
  }
  return on_machines(work_, known->second, instance, nodes, instance.cpu.speed, calibration_.sync);
}

} // namespace advisor
