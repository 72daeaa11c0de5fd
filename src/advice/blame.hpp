#pragma once

// Which stage a run's rate is put down to.

#include "advisor/advice/calibrate.hpp"

namespace advisor {

struct Explanation {
  StageChange change;
  double surprise = 0; // the change, in distances to the end of the stage's range
};

// Whether the run's GPUs were about as busy as they are when nothing holds them up.
bool were_gpus_busy(const Candidate& predicted, double gpu_utilization);

// False for a stage that what the user saw rules out.
bool could_limit(Stage stage, const Candidate& predicted, const ObservedRun& run);

// Of one or more that each give the observed rate. Where the evidence does not decide, throws an
// InputError that asks for the figure that would.
StageChange blame(std::vector<Explanation> found, const Candidate& predicted,
                  const ObservedRun& run, bool workers_known);

} // namespace advisor
