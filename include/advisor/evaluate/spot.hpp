#pragma once

// What interruptions add to a job. Machines are lost at random, and losing any one stops them all.

#include "advisor/evaluate/prediction.hpp"

namespace advisor {

struct SpotLife {
  double hours = 0; // of one machine, on average
  Spread spread;
  enum class From : std::uint8_t { user, cloud, assumption } from = From::assumption;
};

// The user's figure, else the upper edge of the cloud's published band, else an assumption.
SpotLife spot_life(const Schedule& schedule, const Offer& offer);

struct Interrupted {
  Prediction prediction;
  double interruptions = 0; // expected
  double checkpoint_every_hours = 0;
};
Interrupted interrupted(const Schedule& schedule, const Configuration& config,
                        Prediction prediction, double life_hours);

// Whether its spot machines so seldom last from a restart to the next checkpoint that the job would
// never end. `prediction` is without interruptions.
bool never_ends(const Schedule& schedule, const Configuration& config,
                const Prediction& prediction);

// For the search's bounds. Of all jobs on these spot machines that are no faster than `bound` in
// any phase, in the scenario `z`: the least that interruptions add.
struct LeastInterrupted {
  double hours = 0;
  bool never_ends = false;
};
LeastInterrupted least_interrupted(const Schedule& schedule, const Configuration& config,
                                   const Prediction& bound, double z);

} // namespace advisor
