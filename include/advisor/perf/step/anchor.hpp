#pragma once

// An observation on one GPU, turned into a correction of the roofline that holds on every other GPU
// and under every other recipe.

#include "advisor/catalog/catalog.hpp"
#include "advisor/perf/step/time.hpp"
#include "advisor/workload/observation.hpp"

#include <vector>

namespace advisor {

enum class Source : std::uint8_t { rate, trace, probe };

struct GpuAnchor {
  const Gpu* gpu = nullptr;
  Source source = Source::rate;
  Recipe recipe; // that it was measured with, completed
  Correction correction;
  Basis basis = Basis::measured; // on that GPU, with that recipe
  Spread spread;
  double cpu_speed = 1;    // that the host is taken to have had
  bool host_timed = false; // and then no other host is taken to be faster
};

// What makes the estimate of a step of this many samples a second come true.
Correction correction_for(const Step& step, const Gpu& gpu, double cpu_speed, double samples_per_s,
                          const GpuCalibration& calibration);

// The part of a correction from one GPU that holds on another.
Correction carried_to(const Gpu& to, const Gpu& from, Correction correction,
                      const GpuCalibration& calibration);

// The observations must have their circumstances, and rates count `units_per_sample` to a sample.
// Both throw an InputError for a trace whose GPU or batch is not known.

// For a job with no model: operators that take the time that was seen. Empty if nothing was.
std::optional<ModelDescription> stand_in_model(const Observations& observations,
                                               double units_per_sample, const Catalog& catalog,
                                               const Calibration& calibration);

// From rates and a trace, or else from the probe. The model is at the job's input size.
std::vector<GpuAnchor> anchors_of(const Observations& observations, const ModelDescription& model,
                                  double units_per_sample, const Catalog& catalog,
                                  const Calibration& calibration);

} // namespace advisor
