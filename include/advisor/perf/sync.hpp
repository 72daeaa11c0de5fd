#pragma once

#include "advisor/catalog/hardware.hpp"
#include "advisor/perf/calibration.hpp"

namespace advisor {

// One ring all-reduce over every GPU of `nodes` such machines. Zero for a single GPU.
double allreduce_seconds(double bytes, const Instance& instance, const Gpu& gpu, int nodes,
                         const SyncCalibration& calibration);

// What a step of `compute_s` grows by.
double exposed_sync_seconds(double allreduce_s, double compute_s, double gpus,
                            const SyncCalibration& calibration);

} // namespace advisor
