#pragma once

#include "advisor/catalog/catalog.hpp"
#include "advisor/perf/calibration.hpp"
#include "advisor/perf/pipeline_cost.hpp"
#include "advisor/workload/profile.hpp"

#include <optional>
#include <vector>

namespace advisor {

struct GpuAnchor {
  const Gpu* gpu = nullptr;
  double samples_per_s = 0;
};

// A profile with its defaults filled in and its names resolved: all that no machine changes.
// The catalog and the calibration must outlive it.
struct Job {
  const Catalog* catalog = nullptr;
  const Calibration* calibration = nullptr;
  Profile profile; // its model is at the job's input size
  int batch_per_gpu = 0;
  std::optional<PipelineCost> pipeline; // empty for synthetic input
  std::vector<GpuAnchor> anchors;
};

// Throws an InputError if the profile lacks what a prediction needs.
Job resolve_job(Profile profile, const Catalog& catalog, const Calibration& calibration);

// Worker processes each need a shard of their own; threads share what is read. Empty for no limit.
std::optional<std::int64_t> max_worker_processes(const Job& job);
int max_useful_workers(const Job& job, int nodes); // on each node, and at least one

// The dataset, if the job reads one.
const DatasetSummary* data_read_by(const Job& job);

} // namespace advisor
