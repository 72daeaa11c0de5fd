#pragma once

#include "advisor/catalog/hardware.hpp"
#include "advisor/perf/step/time.hpp"

namespace advisor {

// What the GPUs send one another, as the all-reduce that would move as much.
struct Exchange {
  double bytes = 0;
  double per_update = 1;
};
Exchange exchange_of(const Step& step);

// One ring all-reduce over every GPU of `nodes` such machines. Zero for a single GPU.
double allreduce_seconds(double bytes, const Instance& instance, const Gpu& gpu, int nodes,
                         const SyncCalibration& calibration);

// What a step of `compute_s` grows by.
double exposed_sync_seconds(double allreduce_s, double compute_s, double gpus,
                            const SyncCalibration& calibration);

} // namespace advisor
