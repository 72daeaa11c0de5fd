#pragma once

#include "advisor/catalog/hardware.hpp"
#include "advisor/perf/calibration.hpp"
#include "advisor/workload/profile.hpp"

namespace advisor {

struct StepSetup {
  int batch = 1;
  Precision precision = Precision::amp;
  Layout layout = Layout::nchw;
  double cpu_speed = 1;
};

struct StepTime {
  double device_s = 0; // kernels of forward, backward and optimizer
  double launch_s = 0; // the host's time to issue them
};

// A roofline over the model's operators.
StepTime step_time(const ModelDescription& model, const Gpu& gpu, const StepSetup& setup,
                   const GpuCalibration& calibration);

// The two overlap, but not perfectly: some kernels are short and others long.
double step_seconds(StepTime time);

// How much of a change in the step comes from the host, from 0 to 1.
double launch_share(StepTime time);

// Peak use as nvidia-smi would show it.
double gpu_memory_gib(const ModelDescription& model, int batch, Precision precision,
                      const MemoryCalibration& calibration);

// Weights and optimizer state.
double checkpoint_bytes(const ModelDescription& model);

} // namespace advisor
