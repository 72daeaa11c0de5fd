#pragma once

#include "advisor/catalog/catalog.hpp"
#include "advisor/perf/anchor.hpp"
#include "advisor/perf/calibration.hpp"
#include "advisor/perf/pipeline_cost.hpp"
#include "advisor/workload/profile.hpp"

#include <optional>
#include <vector>

namespace advisor {

// A profile with its defaults filled in and its names resolved: all that no machine changes.
// The catalog and the calibration must outlive it.
struct Job {
  const Catalog* catalog = nullptr;
  const Calibration* calibration = nullptr;
  Profile profile;              // its model is at the job's input size
  bool model_stands_in = false; // for one that nobody named, so its memory is not known
  double trained_parameters = 0;
  int batch_per_gpu = 0;
  std::optional<PipelineCost> pipeline; // empty for synthetic input
  std::vector<GpuAnchor> anchors;
};

// Throws an InputError if the profile lacks what a prediction needs.
Job resolve_job(Profile profile, const Catalog& catalog, const Calibration& calibration);

// Throws an InputError if the job has neither a model nor anything that can stand in for one.
const ModelDescription& model_of(const Job& job);

// Worker processes each need a shard of their own; threads share what is read. Empty for no limit.
std::optional<std::int64_t> max_worker_processes(const Job& job);
int max_useful_workers(const Job& job, int nodes); // on each node, and at least one

// The dataset, if the job reads one.
const DatasetSummary* data_read_by(const Job& job);

} // namespace advisor
