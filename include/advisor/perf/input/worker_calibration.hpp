#pragma once

#include "advisor/base/json.hpp"
#include "advisor/base/range.hpp"

namespace advisor {

// How a loader's rate follows the number of its workers.
struct WorkerCalibration {
  // Busy cores share caches, memory and a power budget. Each one's speed goes with their number to
  // the minus this power.
  double core_exponent = 0;
  Spread spread_per_doubling; // of the workers, beyond those that were timed
  // The same for the whole rate and the runnable workers a vCPU, where that is over one.
  double crowding_exponent = 0;
  Spread crowding_spread;    // of that power: how far it may be worse, and better
  double worker_start_s = 0; // of the training process, which forks its workers one by one
  double pin_ms_per_mib = 0; // of the training process, on the reference CPU
  Spread untimed_spread;     // of real training code around the shipped loader that stands for it
};

WorkerCalibration read_worker_calibration(const JsonView& json);

} // namespace advisor
