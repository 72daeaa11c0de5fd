#pragma once

#include "advisor/evaluate/job.hpp"

#include <optional>

namespace advisor {

struct Batching {
  int per_gpu = 0;
  int accumulation = 1; // steps to one optimizer update
  int per_update = 0;   // samples of one GPU
};

// Empty if the job's fixed global batch does not divide over this many GPUs.
std::optional<Batching> batching_for(const Job& job, const Gpu& gpu, int gpus);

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

// The GPUs' side of a step. Storage, workers and region do not change it. Rates are over all nodes.
struct DeviceEstimate {
  const Gpu* gpu = nullptr;
  Batching batching;
  bool batch_divides = true;
  double compute_per_s = 0;
  double sync_per_s = 0;        // the all-reduce alone
  double combined_per_s = 0;    // compute and the exposed part of sync
  double busy_s_per_sample = 0; // of the average GPU
  bool launch_bound = false;
  std::optional<double> memory_gib; // not known of a model that nobody named
  // What must fit: the same at the high end of its range, without the allocator's cache, which is
  // given up on demand, and without preprocessing.
  double needed_gib = 0;
  Basis basis = Basis::estimated;
  const GpuAnchor* anchor = nullptr; // the job's, if one was used
  Spread compute_spread;
  Spread spread;                  // with sync
  GpuPreprocessing preprocessing; // part of the figures above
};

// With preprocessing on CPUs. Empty on a machine without a GPU.
std::optional<DeviceEstimate> estimate_device(const Job& job, const Instance& instance, int nodes);

// The same estimate of this many GPUs, once they take on what `placement` gives them.
std::optional<DeviceEstimate> placed(const Job& job, std::optional<DeviceEstimate> device,
                                     Placement placement, double gpus);

// What a node's own CPUs do for each sample. Null for synthetic input.
const PipelineCost* host_pipeline(const Job& job, Placement placement,
                                  const std::optional<DeviceEstimate>& device);

// Zero if not even one sample fits.
int largest_batch_that_fits(const Job& job, const Gpu& gpu, int gpus, Placement placement);

// The flags that would make one sample fit, the least change first; or nothing.
std::string flags_that_make_it_fit(const Job& job, const Gpu& gpu, int gpus);

} // namespace advisor
