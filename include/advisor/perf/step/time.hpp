#pragma once

#include "advisor/catalog/hardware.hpp"
#include "advisor/perf/calibration.hpp"
#include "advisor/perf/step/step.hpp"

#include <vector>

namespace advisor {

struct StepTime {
  double device_s = 0; // kernels of forward, backward and optimizer
  double launch_s = 0; // the host's time to issue them
};

// A roofline over the step's kernels, launched by the reference CPU.
StepTime step_time(const Step& step, const Gpu& gpu, const GpuCalibration& calibration);
double update_seconds_a_byte(const Recipe& recipe, const Gpu& gpu,
                             const GpuCalibration& calibration);
double collective_launch_seconds(const Step& step,
                                 const GpuCalibration& calibration); // in one pass
StepTime on_host(StepTime time, double cpu_speed);

// What each of the model's operators adds to `device_s`.
std::vector<double> operator_seconds(const Step& step, std::size_t operators, const Gpu& gpu,
                                     const GpuCalibration& calibration);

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

} // namespace advisor
