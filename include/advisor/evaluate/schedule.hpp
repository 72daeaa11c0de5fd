#pragma once

#include "advisor/base/range.hpp"

#include <cstdint>
#include <optional>

namespace advisor {

// How long the job runs, and how it is saved and restarted.
struct Schedule {
  std::optional<std::int64_t> samples; // of an epoch
  double epochs = 1;
  double validation_samples = 0;            // in each of them
  int trials = 1;                           // side by side, each on machines of its own
  std::optional<double> checkpoint_every_s; // these three as the user gave them
  std::optional<double> checkpoint_mib_s;
  std::optional<double> spot_life_s;
  double startup_hours = 0; // and these as they are assumed
  double usual_spot_life_hours = 0;
  Spread spot_life_spread;
};

} // namespace advisor
