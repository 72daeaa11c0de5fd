#pragma once

// How the samples of one update are divided over the GPUs, and over their passes.

#include "advisor/perf/step/work.hpp"

namespace advisor {

struct Batching {
  int micro = 0;        // samples, or packed rows, in one pass of one replica
  int accumulation = 1; // passes to one update
  int replicas = 1;
  bool batch_divides = true; // a stated global batch, over the replicas
  bool gpus_divide = true;   // into replicas, and those into groups of experts
};

inline double global_batch_of(const Batching& batching) {
  return 1.0 * batching.micro * batching.accumulation * batching.replicas;
}

Ranks ranks_of(const Recipe& recipe, const Batching& batching, int gpus_per_node);

// With this micro-batch. Where something does not divide, the rest is as if it did.
Batching batching_at(const GpuWork& work, const Recipe& recipe, int micro, int gpus);

// With the recipe's micro-batch, or else the customary one, or one near it that keeps a stated
// global batch and fits.
Batching batching_for(const GpuWork& work, const Recipe& recipe, const Gpu& gpu, Ranks gpus,
                      const MemoryCalibration& calibration);

// What one GPU must have room for, with this micro-batch.
double most_needed_gib(const GpuWork& work, Recipe recipe, int micro, Ranks gpus,
                       const MemoryCalibration& calibration);

} // namespace advisor
