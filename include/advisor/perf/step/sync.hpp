#pragma once

// Collectives, each timed on the links that its ranks cross.

#include "advisor/catalog/hardware.hpp"
#include "advisor/perf/step/time.hpp"

#include <compare>

namespace advisor {

// Those of some equal machines.
struct Links {
  int gpus_per_node = 1;
  int nodes = 1;
  int domain = 1;          // GPUs that reach one another at the next rate
  double inside_gb_s = 0;  // that a collective gets, in each GPU
  double between_gb_s = 0; // and in each node
  bool rdma = false;
  double host_gb_s = 0; // of each GPU

  auto operator<=>(const Links&) const = default;
};
Links links_of(const Instance& instance, const Gpu& gpu, int nodes,
               const SyncCalibration& calibration);

// Of all of its calls.
double collective_seconds(const Collective& collective, const Links& links,
                          const SyncCalibration& calibration);

// One ring all-reduce over every GPU of `nodes` such machines. Zero for a single GPU.
double allreduce_seconds(double bytes, const Instance& instance, const Gpu& gpu, int nodes,
                         const SyncCalibration& calibration);

// What a step of `compute_s` grows by, under data parallelism.
double exposed_sync_seconds(double allreduce_s, double compute_s, double gpus,
                            const SyncCalibration& calibration);

// Over one update of the optimizer.
struct Waits {
  double busy_s = 0;    // of the links, whether or not anything waits for them
  double exposed_s = 0; // that is added to the passes: for links, the slowest rank and the pipeline
};

// `pass_s` is one micro-batch's. The links between nodes are `speedup` times as fast as estimated.
Waits waits_of(const Step& step, double pass_s, const Links& links,
               const SyncCalibration& calibration, double speedup = 1);

} // namespace advisor
