#pragma once

// Readings of GPUs over time, whether from NVML or from a log.

#include "advisor/workload/activity.hpp"

namespace advisor::live {

struct GpuSeries {
  std::string id;
  std::string name;
  std::vector<double> utilization; // shares, in order of time
  std::optional<double> memory_used_gib;
  std::optional<double> memory_gib;
};

enum class Tails : bool { kept, left_out };

// `series` must have a reading.
GpuActivity activity_of(const GpuSeries& series, Tails tails);

// Of those that have readings. One that never works beside one that does is only counted.
void add_working_gpus(const std::vector<GpuSeries>& all, Tails tails, JobActivity& job);

} // namespace advisor::live
