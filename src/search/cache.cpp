#include "advisor/search/cache.hpp"

#include <oneapi/tbb/concurrent_map.h>

namespace advisor {

// Two threads may work one entry out at once, and get the same.
struct SearchCache::Estimates {
  tbb::concurrent_map<std::tuple<const Training*, const Gpu*, int>, GpuEstimate> steps;
  tbb::concurrent_map<const Training*, std::vector<GpuBound>> bounds;
};

SearchCache::SearchCache(const Job& job) : job_(job), estimates_(std::make_unique<Estimates>()) {}

SearchCache::~SearchCache() = default;

const Training& SearchCache::training(const Recipe& recipe) {
  const auto [entry, is_new] = trainings_.try_emplace(recipe);
  if (is_new) {
    entry->second =
        training_of(work_of(job_.work).model, recipe, job_.training.files.kept_checkpoints);
  }
  return entry->second;
}

DeviceEstimate SearchCache::device(const Training& training, const Gpu& gpu,
                                   const Instance& instance, int nodes) {
  const GpuWork& work = work_of(job_.work);
  const int gpus = static_cast<int>(instance.gpus * nodes);
  const std::tuple key{&training, &gpu, gpus};
  auto known = estimates_->steps.find(key);
  if (known == estimates_->steps.end()) {
    known = estimates_->steps
                .emplace(key, estimate_gpu(work, training.recipe, gpu, gpus, *job_.calibration))
                .first;
  }
  return on_machines(work, known->second, instance, nodes, instance.cpu.speed,
                     job_.calibration->sync);
}

const std::vector<GpuBound>& SearchCache::bounds(const Training& training) {
  auto known = estimates_->bounds.find(&training);
  if (known == estimates_->bounds.end()) {
    known = estimates_->bounds
                .emplace(&training, bound_gpus(work_of(job_.work), training.recipe,
                                               job_.catalog->gpus, *job_.calibration))
                .first;
  }
  return known->second;
}

} // namespace advisor
