#pragma once

// Which stage a run's rate is put down to.

#include "advisor/advice/calibrate.hpp"

namespace advisor {

struct Explanation {
  StageChange change;
  double surprise = 0; // the change, in distances to the end of the stage's range
};

struct SharedExplanation {
  std::vector<StageChange> changes; // of a partner, and then of the stage that was blamed
  double surprise = 0;
};

// nvidia-smi counts waiting for gradients as busy.
inline bool keeps_gpus_busy(Stage stage) { return stage == Stage::gpu || stage == Stage::sync; }

// Whether the run's GPUs were about as busy as they are when nothing holds them up.
bool were_gpus_busy(const Candidate& predicted, double gpu_utilization);

// False for a stage that what the user saw rules out.
bool could_limit(Stage stage, const Candidate& predicted, const ObservedRun& run);

// Of one or more that each give the observed rate. Where the evidence does not decide, throws an
// InputError that asks for the figure that would.
Explanation blame(std::vector<Explanation> found, const Candidate& predicted,
                  const ObservedRun& run, bool workers_known);

// The blamed stage's change alone, unless sharing it with another stage is clearly likelier. Throws
// as `blame` does where nothing shows how it is shared.
std::vector<StageChange> alone_or_shared(const Explanation& alone,
                                         const std::optional<SharedExplanation>& shared,
                                         const Candidate& predicted, const ObservedRun& run);

} // namespace advisor
