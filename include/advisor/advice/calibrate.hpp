#pragma once

#include "advisor/search/machine.hpp"

namespace advisor {

struct StageChange {
  Stage stage = Stage::gpu;
  double factor = 1;
};

struct Calibrated {
  Profile profile;
  Candidate before;
  Candidate after;
  std::vector<StageChange> changes; // several, where the run beat several predicted limits
  bool is_shared = false;           // the run shows only what the last two changes do together
};

struct ObservedRun {
  double samples_per_s = 0;
  std::optional<double> gpu_utilization; // as nvidia-smi shows it
  std::optional<Stage> limit;            // where the user knows it
  bool limit_was_seen = false; // in the running job, so the other stages are known to be faster
};

// Makes the profile predict the run's rate on that machine, by correcting the stage that explains
// it. Throws an InputError if none can, or if the figures do not tell two of them apart.
Calibrated calibrate(const Profile& profile, const Catalog& catalog, const Calibration& calibration,
                     MachineRequest machine, const ObservedRun& run);

} // namespace advisor
