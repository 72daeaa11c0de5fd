#pragma once

#include "advisor/perf/step/time.hpp"
#include "parts.hpp"

namespace advisor::fit {

// The median of the published runs that share a source, model, GPU and recipe. They are of one
// GPU, but for language models too large for one: those ran sharded over a node.
struct Run : Published {
  Step step;
  Step as_other;     // which is what is fitted
  double step_s = 0; // less the exposed part of any exchange between its GPUs
  double cpu_speed = 1;
  double usual_cpu_speed = 1; // which the program takes for that of a measurement on this GPU
};
std::vector<Run> gpu_runs(const Inputs& inputs);

// Physically plausible starting values, which hold where the runs say nothing.
GpuCalibration prior_for(const std::vector<const Run*>& runs);
void fit_roofline(const std::vector<const Run*>& runs, GpuCalibration& calibration);

} // namespace advisor::fit
