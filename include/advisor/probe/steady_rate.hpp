#pragma once

#include <optional>
#include <vector>

namespace advisor {

struct BatchArrival {
  double seconds = 0;
  double samples = 0;
  bool after_restart = false; // the first of a new pass over the data
  bool slowed = false;        // made during a passing slowdown of the machine
};

struct SteadyRate {
  double samples_per_s = 0;
  double relative_error = 0; // one standard error
  int cycles = 0;
  double seconds = 0;
  bool includes_restarts = false; // passes were too short to time without them
};

// Leaves out start-up and the prefetch burst. Workers deliver in bunches, so only whole cycles of
// one batch a worker are timed, and none with a slowed batch. Empty until there is one such cycle.
std::optional<SteadyRate> steady_rate(const std::vector<BatchArrival>& arrivals, int workers);

} // namespace advisor
