#pragma once

#include "advisor/perf/step/anchor.hpp"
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
  double memory_z = z_90;      // how far up its range GPU memory is tested, in standard deviations
  bool fills_pipelines = true; // false where the accumulation is stated
  int most_global_batch = max_batch; // up to which a pipeline is filled, where none is stated
};

} // namespace advisor
