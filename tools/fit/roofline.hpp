#pragma once

#include "runs.hpp"

namespace advisor::fit {

// Mostly host overhead, without an optimizer: they inform the fit but are not scored.
bool is_batch_12(const Run& run);

// A step of the run as published, less the exposed part of any exchange between its GPUs.
double measured_step_s(const Run& run, const SyncCalibration& sync);

GpuCalibration fit_roofline(const std::vector<Run>& runs, const SyncCalibration& sync);

} // namespace advisor::fit
