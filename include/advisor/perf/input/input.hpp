#pragma once

// The input side of a job. Neither a recipe nor a machine changes it.

#include "advisor/catalog/rental.hpp"
#include "advisor/perf/input/offload.hpp"

#include <optional>

namespace advisor {

// What a node really gains from the rate that its helpers offer: `gain` of it at first, levelling
// off at `ceiling_per_s`. Without recorded runs, all of it.
struct RemoteCurve {
  double gain = 1;
  double ceiling_per_s = unlimited;
  double offered_up_to_per_s = 0; // in those runs
};

struct Remote {
  PipelineCost helping;   // a helper's work on a sample, sending included
  PipelineCost receiving; // a node's
  RemoteCurve curve;
  double link_share = 1; // that shipped tensors can fill
  double system_gib = 0; // of a helper's RAM
};

struct Input {
  std::optional<PipelineCost> pipeline; // empty for synthetic input
  std::optional<Offload> offload;       // empty where a GPU cannot take over any of it
  Remote remote;
  std::optional<DatasetSummary> dataset;    // if it reads one
  std::optional<DatasetSummary> as_records; // of loose files
  std::vector<Observed> fetch_factors;      // by tier
  double units_per_sample = 1;
};

// Throws an InputError if nothing says what the loader costs.
Input input_of(const InputFacts& facts, const Catalog& catalog, const Calibration& calibration);

// Empty if the input can be placed so.
std::optional<Finding> why_not_placed(const Input& input, Placement placement);

// Worker processes each need a shard of their own; threads share what is read. Empty for no limit.
std::optional<std::int64_t> max_worker_processes(const Input& input, Placement placement);
int max_useful_workers(const Input& input, Placement placement,
                       int nodes); // on each node, and at least one

// Of one worker, with its queued batches.
double worker_memory_gib(const Input& input, const PipelineCost& cost, int batch);

// Null if it reads no dataset.
const DatasetSummary* data_read_by(const Input& input, DataFormat format = DataFormat::files);

// Whether its loose files must be packed first.
bool converts(const Input& input, DataFormat format);

} // namespace advisor
