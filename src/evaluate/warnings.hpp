#pragma once

// What could go wrong with a candidate.

#include "advisor/perf/configuration.hpp"
#include "advisor/perf/input/input.hpp"
#include "advisor/perf/step/device.hpp"

namespace advisor {

// What the user said about the job.
struct Stated {
  bool length = false;
  bool data_location = false;
};

std::vector<Finding> host_warnings(const Input& input, const Assumptions& assumptions,
                                   const Configuration& config, Stated stated);

// `mean_pixels` is that of the images, where the user left the input size to the model.
std::vector<Finding> gpu_warnings(const GpuWork& work, const MemoryCalibration& memory,
                                  const DeviceEstimate& device, double gpus,
                                  std::optional<double> mean_pixels);

} // namespace advisor
