#pragma once

// What interruptions add to a job. Machines are lost at random, and losing any one stops them all.

#include "advisor/perf/prediction.hpp"

namespace advisor {

struct SpotLife {
  double hours = 0; // of one machine, on average
  Spread spread;
  std::string_view source;
};

// The user's figure, else the upper edge of the cloud's published band, else an assumption.
SpotLife spot_life(const Job& job, const Offer& offer);

struct Interrupted {
  Prediction prediction;
  double interruptions = 0; // expected
  double checkpoint_every_hours = 0;
};
Interrupted interrupted(const Job& job, const Configuration& config, Prediction prediction,
                        double life_hours);

// In the configuration's own market, and the scenario `z` of `predict`.
Prediction in_market(const Job& job, const Configuration& config, const Prediction& prediction,
                     double z);

} // namespace advisor
