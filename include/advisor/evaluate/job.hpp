#pragma once

#include "advisor/catalog/catalog.hpp"
#include "advisor/perf/step/anchor.hpp"
#include "advisor/perf/calibration.hpp"
#include "advisor/perf/checkpoint.hpp"
#include "advisor/perf/input/offload.hpp"
#include "advisor/perf/input/pipeline_cost.hpp"
#include "advisor/perf/input/remote.hpp"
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
  ModelFiles files;
  double memory_z = z_90; // how far up its range GPU memory is tested, in standard deviations
  std::optional<PipelineCost> pipeline; // empty for synthetic input
  std::optional<Offload> offload;       // empty where a GPU cannot take over any of it
  Remote remote;
  std::optional<DatasetSummary> as_records; // of loose files
  std::vector<GpuAnchor> anchors;
};

// Throws an InputError if the profile lacks what a prediction needs.
Job resolve_job(Profile profile, const Catalog& catalog, const Calibration& calibration);

// Throws an InputError if the job has neither a model nor anything that can stand in for one.
const ModelDescription& model_of(const Job& job);

// Why the job cannot be placed so; empty if it can.
std::string_view why_not_placed(const Job& job, Placement placement);

// Worker processes each need a shard of their own; threads share what is read. Empty for no limit.
std::optional<std::int64_t> max_worker_processes(const Job& job, Placement placement);
int max_useful_workers(const Job& job, Placement placement,
                       int nodes); // on each node, and at least one

// Of one worker, with its queued batches.
double worker_memory_gib(const Job& job, const PipelineCost& cost, int batch);

// The dataset, if the job reads one.
const DatasetSummary* data_read_by(const Job& job);
const DatasetSummary* data_read_by(const Job& job, DataFormat format);

// Whether its loose files must be packed first.
bool converts(const Job& job, DataFormat format);

} // namespace advisor
