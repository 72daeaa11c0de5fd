#pragma once

// The GPUs' side of a job: first one GPU's step, then what a machine's hosts and links make of it.

#include "advisor/perf/step/batching.hpp"
#include "advisor/perf/step/memory.hpp"
#include "advisor/perf/step/sync.hpp"

#include <optional>

namespace advisor {

bool can_run(const Gpu& gpu, const Recipe& recipe);

// One recipe's passes on one GPU, whatever machines it is in.
struct Passes {
  const Gpu* gpu = nullptr;
  const Step* step = nullptr; // condensed; it must outlive this
  StepTime time;              // on the reference CPU
  double update_s_a_byte = 0;
  Basis basis = Basis::estimated;
  const GpuAnchor* anchor = nullptr; // the work's, if one was used
  Correction correction;             // that it gave, and that the two figures above have had
  Spread spread;
  bool has_run = false; // on this GPU, with this batch or a larger one, so it is known to fit
};

// A recipe's passes, lowered once for all GPUs.
struct Lowered {
  Step whole;
  Step condensed;
};
Lowered lowered(const GpuWork& work, const Recipe& recipe);
Passes passes_on(const GpuWork& work, const Lowered& steps, const Gpu& gpu,
                 const GpuCalibration& calibration);

// No machines get more from each of their GPUs, in the job's unit.
double most_per_gpu_s(const GpuWork& work, const Passes& passes);

// What holds of one GPU however many train together, for the search to prune by.
struct GpuBound {
  double per_s = unlimited;
  bool could_fit = true;
};
GpuBound bound_of(const GpuWork& work, const Passes& passes, const MemoryCalibration& calibration);

// Published language runs that we accept and that ran out of memory are mostly this close to it.
inline bool nearly_fills(const Gpu& gpu, double needed_gib) {
  return needed_gib > 0.9 * gpu.memory_gib;
}

// All of some equal machines that a step's time depends on.
struct Machines {
  Links links;
  double cpu_speed = 1;
  double host_share = 1;        // of a large node's CPUs, that each has
  double exchange_speedup = 0;  // where a run has shown it
  double best_between_gb_s = 0; // were their network tuned

  auto operator<=>(const Machines&) const = default;
};
Machines machines_of(const GpuWork& work, const Instance& instance, const Gpu& gpu, int nodes,
                     double cpu_speed, const SyncCalibration& sync);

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
struct DeviceEstimate {
  const Gpu* gpu = nullptr;
  Batching batching;
  std::optional<double> memory_gib; // not known of a model that nobody named
  double allocated_gib = 0;
  ByRole allocated_gib_by_role{};
  double needed_gib = 0;    // without preprocessing
  double offloaded_gib = 0; // of host memory, for each GPU
  Basis basis = Basis::estimated;
  const GpuAnchor* anchor = nullptr;
  Spread compute_spread;
  double compute_per_s = 0;
  double sync_per_s = 0;        // the exchanges alone, with the host's too
  double combined_per_s = 0;    // compute and the exposed part of those
  double busy_s_per_sample = 0; // of the average GPU
  bool launch_bound = false;
  Spread spread;                  // with sync
  GpuPreprocessing preprocessing; // part of the figures above
};

// Its `combined_per_s` alone. `step` is that of the passes, with its state.
double combined_per_s(const GpuWork& work, const Passes& passes, const Step& step,
                      const Machines& machines, const Calibration& calibration);

// With preprocessing on CPUs. The passes must have the batching's batch.
DeviceEstimate on_machines(const GpuWork& work, const Passes& passes, const Batching& batching,
                           const Machines& machines, const Calibration& calibration);

// The same from a recipe, which is lowered for this once.
DeviceEstimate estimate_on(const GpuWork& work, const Recipe& recipe, const Gpu& gpu,
                           const Machines& machines, const Calibration& calibration);

} // namespace advisor
