#include "question.hpp"

#include "advisor/search/space.hpp"

#include <algorithm>

namespace advisor {
namespace {

// All that is known of an unnamed model's memory is that it fitted where it was measured.
SearchRequest with_gpus_known_to_fit(const GpuWork& work, SearchRequest request) {
  if (!work.guessed_parameters || !request.filters.gpus.empty() ||
      !request.filters.instances.empty()) {
    return request;
  }
  request.filters.least_gpu_gib = unlimited;
  for (const GpuAnchor& anchor : work.anchors) {
    request.filters.least_gpu_gib = std::min(request.filters.least_gpu_gib, anchor.gpu->memory_gib);
  }
  return request;
}

} // namespace

Question question_of(const Job& given, const SearchRequest& asked) {
  // A job that runs out of memory is not merely late, so a lower confidence does not loosen this.
  Job job = given;
  GpuWork& work = job.work.emplace(work_of(given.work));
  work.memory_z = std::max(work.memory_z, normal_quantile(asked.target.confidence));
  work.most_global_batch = max_global_batch(job, asked.filters);
  job.quotas = asked.filters.quotas;
  SearchRequest request = with_gpus_known_to_fit(work, asked);
  return {std::move(job), std::move(request)};
}

} // namespace advisor
