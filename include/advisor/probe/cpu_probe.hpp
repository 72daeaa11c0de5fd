#pragma once

#include "advisor/dataset/dataset.hpp"
#include "advisor/probe/machine.hpp"
#include "advisor/workload/measurements.hpp"

namespace advisor {

struct Timing {
  double bytes = 0;
  double pixels = 0;
  StageTimes ms;
};

// Regresses each stage on bytes and pixels, and fills in the probe's costs at the dataset's means.
// That needs a tenth of the samples that a plain mean would.
void fit_timings(const std::vector<Timing>& timings, const DatasetSummary& dataset,
                 CpuProbe& probe);

// Moves the probe from the machine's speed while its images were timed to the usual speed. Their
// times relative to the reference stay as they are.
void use_usual_speed(const StageTimes& usual_reference_ms, CpuProbe& probe);

struct CpuProbeOptions {
  int output_size = 224;
  double time_limit_s = 30;
  double wanted_error = 0.02; // half the 95% interval
  Progress progress = [](std::string_view) {};
};

// Images that turn out not to decode move to the dataset's skipped list.
CpuProbe probe_cpu(Dataset& dataset, const LocalMachine& machine, const CpuProbeOptions& options);

} // namespace advisor
