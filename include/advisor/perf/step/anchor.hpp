#pragma once

// A measurement on one GPU, turned into a correction of the roofline that holds on every other.

#include "advisor/catalog/catalog.hpp"
#include "advisor/perf/step/gpu_step.hpp"
#include "advisor/workload/profile.hpp"

#include <string>
#include <vector>

namespace advisor {

struct GpuAnchor {
  const Gpu* gpu = nullptr;
  std::string origin; // "your rate", "your trace" or "the GPU probe"
  StepSettings settings;
  Correction correction;
  Basis basis = Basis::measured; // on that GPU, with those settings
  Spread spread;
  double cpu_speed = 1;    // that the host is taken to have had
  bool host_timed = false; // and then no other host is taken to be faster
};

// For a job that has a trace or a rate and no model: operators that take the time that was seen.
// Empty if it has neither.
std::optional<ModelDescription> stand_in_model(const Profile& profile, const Catalog& catalog,
                                               const Calibration& calibration);

// From rates and a trace, or else from the probe. The profile's model must be at the job's input
// size. Throws an InputError for a trace whose GPU or batch is not known.
std::vector<GpuAnchor> anchors_of(const Profile& profile, const Catalog& catalog,
                                  const Calibration& calibration);

} // namespace advisor
