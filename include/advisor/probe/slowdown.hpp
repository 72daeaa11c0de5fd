#pragma once

// Tells a passing slowdown of the machine, which a probe leaves out, from a lasting one, which
// widens its range.

#include "advisor/workload/measurements.hpp"

#include <span>
#include <vector>

namespace advisor {

struct ReferenceRun {
  double at_s = 0; // on the wall clock
  StageTimes ms;
};

// A slow spell weighs on this as it does on work that was timed in between, but a single run that
// was held up does not. `runs` must not be empty.
StageTimes mean_without_spikes(std::span<const ReferenceRun> runs);

struct UsualTimes {
  StageTimes ms;
  double disturbance = 0; // how much faster the machine was seen to be able to run
  bool settled = true;    // one speed prevails, and none is clearly faster
};

// The median spell's speed, so a slowdown is lasting if it takes up over half of the time.
UsualTimes usual_times(std::span<const ReferenceRun> runs);

// The disturbance from other programs that kept this many CPUs busy. They slow even CPU time,
// through shared cores, caches and clocks, and a steady load does not show in the timings.
double disturbance_by_others(double other_cpus, double vcpus);

// A stretch of a loader's run, with two witnesses of the machine that the loader does not move.
struct LoaderInterval {
  double seconds = 0;
  double samples = 0;
  double runnable_s = 0; // that its threads ran, or queued for a CPU
  double other_cpus = 0;
  double reference_ms = 0;
};

struct Slowdown {
  std::vector<bool> passing; // for each interval, whether to leave it out
  double disturbance = 0;
};

// A loader's own stalls and bursts are part of its rate, so only the witnesses pick the intervals.
// A slowdown is passing if it leaves a third of the time calm.
Slowdown find_slowdown(const std::vector<LoaderInterval>& intervals, double vcpus);

} // namespace advisor
