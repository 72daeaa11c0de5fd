#pragma once

// Whether a configuration can run the job at all.

#include "advisor/evaluate/job.hpp"

namespace advisor {

// What can rule a configuration out, in the order in which each is applied.
enum class Constraint : std::uint8_t {
  cloud,
  instance,
  gpu,
  availability,
  region,
  market,
  software,
  max_gpus,
  quota,
  storage,
  precision,
  parallelism,
  global_batch,
  shards,
  gpu_memory,
  disk_space,
  host_memory,
  interruptions,
  run_length,
  throughput,
  deadline,
  budget,
  none
};
constexpr auto spellings(Constraint /*tag*/) {
  return std::to_array<std::string_view>(
      {"cloud",        "instance",   "gpu",        "availability", "region",      "market",
       "software",     "max-gpus",   "quota",      "storage",      "precision",   "parallelism",
       "global-batch", "shards",     "gpu-memory", "disk-space",   "host-memory", "interruptions",
       "run-length",   "throughput", "deadline",   "budget",       "none"});
}

// The first constraint that a configuration breaks, and by what factor.
struct Violation {
  Constraint constraint = Constraint::none;
  double excess = 1;
};

// First what storage and workers do not change, then the rest.
Violation check_device_fit(const Input& input, const Configuration& config,
                           const std::optional<DeviceEstimate>& device, double max_global_batch);
Violation check_host_fit(const Input& input, const Assumptions& assumptions,
                         const Configuration& config, const std::optional<DeviceEstimate>& device);

// With a remedy. Empty if it fits.
std::optional<Finding> misfit_of(const Input& input, const std::optional<GpuWork>& work,
                                 const Calibration& calibration, const Configuration& config,
                                 const std::optional<DeviceEstimate>& device);

} // namespace advisor
