#pragma once

#include "advisor/catalog/hardware.hpp"
#include "advisor/perf/calibration.hpp"
#include "advisor/workload/model.hpp"

#include <vector>

namespace advisor {

struct StepSetup {
  StepSettings settings;
  Training training;
  double cpu_speed = 1;
  bool tf32_matmul = true; // PyTorch's own default keeps tf32 to convolutions
  int gpus = 1;            // that train together
  int accumulation = 1;    // steps to one optimizer update
};

struct StepTime {
  double device_s = 0; // kernels of forward, backward and optimizer
  double launch_s = 0; // the host's time to issue them
};

// A roofline over the model's operators.
StepTime step_time(const ModelDescription& model, const Gpu& gpu, const StepSetup& setup,
                   const GpuCalibration& calibration);

// What each entry of the model's operators adds to `device_s`.
std::vector<double> operator_seconds(const ModelDescription& model, const Gpu& gpu,
                                     const StepSetup& setup, const GpuCalibration& calibration);

// The two overlap, but not perfectly: some kernels are short and others long.
double step_seconds(StepTime time);

// The one of the two that, with `part_s`, comes to `step_s`.
double other_part_seconds(double step_s, double part_s);

// What to multiply an estimate's two parts by.
struct Correction {
  double device = 1;
  double launch = 1;
};
StepTime corrected(StepTime time, Correction correction);

// Makes the estimate come to the measured step, by scaling both parts alike.
Correction correction_for(StepTime estimate, double measured_s);

} // namespace advisor
