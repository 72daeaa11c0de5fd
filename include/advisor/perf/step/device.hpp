#pragma once

// The GPUs' side of a job: first one GPU's step, then what a machine's hosts and links make of it.

#include "advisor/perf/step/anchor.hpp"
#include "advisor/perf/step/sync.hpp"
#include "advisor/workload/corrections.hpp"

#include <optional>

namespace advisor {

// The model, and what was measured of it. Neither a recipe nor a machine changes it.
struct GpuWork {
  ModelDescription model; // at the job's input size
  // Where it stands in for one that nobody named. Its memory is then not known.
  std::optional<double> guessed_parameters;
  bool gradients_seen = false; // in a trace, so that their number is more than a guess
  double units_per_sample = 1;
  std::vector<GpuAnchor> anchors;
  std::optional<Recipe> given_with;       // that of the one that came beside the job
  std::vector<Observed> exchange_factors; // by instance type
  double uncosted_share = 0;
  double memory_z = z_90; // how far up its range GPU memory is tested, in standard deviations
};

bool can_run(const Gpu& gpu, const Recipe& recipe);

struct Batching {
  int per_gpu = 0;
  int accumulation = 1; // steps to one optimizer update
  int per_update = 0;   // samples of one GPU
};

// Of one GPU among a number of them, whatever machines they are in.
struct GpuEstimate {
  const Gpu* gpu = nullptr;
  Batching batching;
  bool batch_divides = true; // a stated global batch, over these GPUs
  StepTime time;             // on the reference CPU
  Exchange exchange;
  std::optional<double> memory_gib; // not known of a model that nobody named
  // What must fit: the same at the high end of its range, without the allocator's cache, which is
  // given up on demand, and without preprocessing.
  double needed_gib = 0;
  Basis basis = Basis::estimated;
  const GpuAnchor* anchor = nullptr; // the work's, if one was used
  Spread compute_spread;
};
GpuEstimate estimate_gpu(const GpuWork& work, const Recipe& recipe, const Gpu& gpu, int gpus,
                         const Calibration& calibration);

// What holds of one GPU however many train together, for the search to prune by.
struct GpuBound {
  double per_s = unlimited;
  bool could_fit = true;
};
std::vector<GpuBound> bound_gpus(const GpuWork& work, const Recipe& recipe,
                                 const std::vector<Gpu>& gpus, const Calibration& calibration);

// The same as its `needed_gib`, of a recipe that has its batch size.
double most_needed_gib(const GpuWork& work, const Recipe& recipe, const Gpu& gpu, int gpus,
                       const MemoryCalibration& calibration);

// Of one GPU, for one sample.
struct GpuPreprocessing {
  double seconds = 0;               // taken from training
  double engines_per_s = unlimited; // its JPEG engines work beside the SMs
  bool host_decodes_entropy = true;
  bool measured = false;
  Spread spread; // of the two rates
  Spread engines_spread;
  double memory_gib = 0;
};

// Storage, workers and region do not change it. Rates are over all nodes.
struct DeviceEstimate : GpuEstimate {
  double compute_per_s = 0;
  double sync_per_s = 0;        // the all-reduce alone
  double combined_per_s = 0;    // compute and the exposed part of sync
  double busy_s_per_sample = 0; // of the average GPU
  bool launch_bound = false;
  Spread spread;                  // with sync
  GpuPreprocessing preprocessing; // part of the figures above
};

// With preprocessing on CPUs. `each` is of the GPUs of this many such machines, whose hosts have
// this speed.
DeviceEstimate on_machines(const GpuWork& work, const GpuEstimate& each, const Instance& instance,
                           int nodes, double cpu_speed, const SyncCalibration& sync);

} // namespace advisor
