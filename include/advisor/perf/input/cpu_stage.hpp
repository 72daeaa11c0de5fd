#pragma once

#include "advisor/catalog/hardware.hpp"
#include "advisor/perf/input/pipeline_cost.hpp"

namespace advisor {

// The work that this many busy threads get done, in cores.
double core_equivalents(double threads, double vcpus, const HostCpu& cpu);

struct WorkerRate {
  double samples_per_s = 0; // of one node
  double without_waiting_per_s = 0;
  bool mostly_waiting = false; // for storage, with CPU to spare
};

// `wait_s` is how long a worker blocks on storage for each sample. Each training process keeps
// one vCPU to itself. This is the rate without crowding, so more workers never lower it.
WorkerRate worker_rate(const PipelineCost& cost, const Instance& instance, int workers,
                       double wait_s, double speed_factor);

// The share of that rate which is left where more workers want to run than there are vCPUs, `z`
// standard deviations from the middle. Workers that wait do not count.
double crowding_factor(const PipelineCost& cost, const Instance& instance, int workers,
                       double wait_s, double z);

struct Evidence {
  Basis basis = Basis::estimated;
  Spread spread;
};

// The pipeline's own evidence, weakened by scaling it to this host and to more workers than were
// timed.
Evidence cpu_evidence(const PipelineCost& cost, const Instance& instance, int workers);

} // namespace advisor
