#include "advisor/perf/job.hpp"

#include "advisor/catalog/lookup.hpp"

#include <utility>

namespace advisor {

Job resolve_job(Profile profile, const Catalog& catalog, const Calibration& calibration) {
  constexpr int batch_without_model = 64;
  Job job{.catalog = &catalog,
          .calibration = &calibration,
          .batch_per_gpu = profile.batch_per_gpu.value_or(
              profile.model ? profile.model->batch_per_gpu : batch_without_model)};
  if (profile.model) {
    const int input_size = input_size_of(profile);
    profile.model = rescaled(std::move(*profile.model), input_size);
  }
  if (profile.loader != synthetic_loader) {
    job.pipeline = pipeline_cost(profile, catalog, calibration);
  }
  for (const KnownGpuRate& rate : profile.gpu_rates) {
    job.anchors.push_back({&resolve_gpu(catalog, rate.gpu), rate.samples_per_s});
  }
  job.profile = std::move(profile);
  return job;
}

const DatasetSummary* data_read_by(const Job& job) {
  return job.pipeline && job.profile.dataset ? &*job.profile.dataset : nullptr;
}

} // namespace advisor
