#pragma once

#include "advisor/cost/bill.hpp"
#include "advisor/perf/prediction.hpp"

#include <optional>
#include <string>
#include <vector>

namespace advisor {

struct StageReport {
  Stage stage = Stage::gpu;
  std::optional<Range> samples_per_s; // empty where it sets no limit
  Basis basis = Basis::estimated;
  std::string evidence;
};

struct StorageReport {
  std::string tier;
  double size_gib = 0;
  std::optional<double> iops;
  std::optional<double> mib_s;
  double cache_hit_rate = 0;
};

// One configuration with all that is predicted for it. It owns its data, so it outlives the
// catalog. Empty text and unset figures are not known.
struct Candidate {
  std::string cloud;
  std::string region;
  std::string instance;
  std::string machine_type;
  std::optional<Market> market;
  int nodes = 1;
  std::string gpu;
  int gpus_per_node = 0;
  double vcpus_per_node = 0;
  double ram_gib_per_node = 0;
  std::string cpu;
  int loader_workers = 0;
  Batching batching;
  std::optional<StorageReport> storage;
  DataFormat data_format = DataFormat::files;
  Placement placement = Placement::cpu;

  std::string unit; // what a sample is
  Range samples_per_s;
  double first_epoch_samples_per_s = 0;
  std::optional<Range> hours;
  JobHours hours_by_phase;
  std::vector<StageReport> stages;
  Stage bottleneck = Stage::gpu;
  std::optional<double> gpu_utilization;
  std::optional<double> gpu_memory_gib;
  double host_memory_gib = 0;
  std::string misfit; // why it cannot run; empty if it can

  std::optional<double> usd_per_hour; // the machines alone
  std::optional<Range> cost_usd;
  std::vector<CostLine> cost_lines;
  PriceOrigin price_origin;         // of the machine
  std::string storage_prices_as_of; // the oldest that has a date

  std::vector<std::string> assumptions; // blanks in the catalog that this candidate rests on
  std::vector<std::string> warnings;
};

inline int global_batch_of(const Candidate& candidate) {
  return candidate.batching.per_update * candidate.gpus_per_node * candidate.nodes;
}

// The one way from a configuration to its figures, for `predict` and `recommend` alike.
Candidate evaluate(const Job& job, const Configuration& config);

} // namespace advisor
