#pragma once

#include "advisor/cost/bill.hpp"
#include "advisor/evaluate/prediction.hpp"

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
  StorageKind kind = StorageKind::block;

  double size_gib = 0;
  std::optional<double> iops;
  std::optional<double> mib_s;
  double cache_hit_rate = 0;
};

struct HelperReport {
  std::string instance;
  int count = 0;
  double vcpus = 0; // of each, like the next two
  double ram_gib = 0;
  int workers = 0;
  std::optional<double> usd_per_hour; // of all
};

// What the prediction takes a node to have, beyond its shape.
struct NodeNeeds {
  bool arm = false;
  bool rdma = false;
  double boot_disk_gib = 0;     // zero where the machine's price includes it
  double shared_memory_gib = 0; // for the workers' queued batches
};

struct CheckpointReport {
  double size_gib = 0;
  int kept = 0;
  double mib_s = 0; // over all nodes
  CheckpointDisk disk = CheckpointDisk::boot;
  double room_gib = 0; // on each node, for them and the weights
};

struct SpotReport {
  double life_hours = 0; // of one machine, on average
  std::string life_source;
  double checkpoint_every_hours = 0;
  double interruptions = 0;
  std::optional<double> break_even_life_hours; // below which the same machines cost less on demand
  bool never_cheaper = false;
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
  std::optional<int> global_batch_raised_from; // where more GPUs each took the job's own batch
  std::optional<StorageReport> storage;
  DataFormat data_format = DataFormat::files;
  Placement placement = Placement::cpu;
  std::optional<HelperReport> helpers;
  DataLocation data_from; // where that is outside the region
  NodeNeeds needs;
  std::optional<CheckpointReport> checkpoints; // of a model that was named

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

  std::optional<double> usd_per_hour; // the GPU machines alone
  std::optional<Range> cost_usd;
  std::vector<CostLine> cost_lines;
  std::optional<double>
      idle_gpu_usd; // the machines' cost for the time in which the GPUs do nothing
  std::optional<SpotReport> spot;
  PriceOrigin price_origin;         // of the machine
  std::string storage_prices_as_of; // the oldest that has a date

  std::vector<std::string> assumptions; // blanks in the catalog that this candidate rests on
  std::vector<std::string> warnings;
};

// False where the prices hold for any region of the cloud, or there is no cloud.
inline bool has_region(const Candidate& candidate) {
  return !candidate.region.empty() && candidate.region != "any";
}

inline int global_batch_of(const Candidate& candidate) {
  return candidate.batching.per_update * candidate.gpus_per_node * candidate.nodes;
}

inline std::optional<double> all_usd_per_hour(const Candidate& candidate) {
  const double helpers_usd_h = candidate.helpers ? candidate.helpers->usd_per_hour.value_or(0) : 0;
  return candidate.usd_per_hour ? std::optional(*candidate.usd_per_hour + helpers_usd_h)
                                : std::nullopt;
}

// Such as "2 x spot g5.xlarge in us-east-1".
std::string short_machine_phrase(const Candidate& candidate);

// A plan shows no time and no bill for a configuration that cannot run.
Candidate priced_if_it_fits(Candidate candidate);

// The one way from a configuration to its figures, for `predict` and `recommend` alike.
Candidate evaluate(const Job& job, const Configuration& config);

} // namespace advisor
