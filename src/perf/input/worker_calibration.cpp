#include "advisor/perf/input/worker_calibration.hpp"

#include "advisor/workload/loader.hpp"

namespace advisor {

WorkerCalibration read_worker_calibration(const JsonView& json) {
  const auto workers = json.find("workers");
  if (!workers) {
    return {};
  }
  const JsonView& at = *workers;
  // From a power of one on, another core would add nothing.
  return {.core_exponent = at["core_exponent"].number(0, 0.5),
          .spread_per_doubling = read_spread(at["spread_per_doubling"]),
          .crowding_exponent = at["crowding_exponent"].number(0, 1),
          .crowding_spread = read_spread(at["crowding_spread"]),
          .worker_start_s = at["worker_start_s"].number(0, 10),
          .pin_ms_per_mib = at["pin_ms_per_mib"].number(0, 10),
          .untimed_spread = json.optional("untimed_spread", read_spread).value_or(Spread{})};
}

} // namespace advisor
