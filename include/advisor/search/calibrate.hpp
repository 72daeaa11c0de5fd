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
  std::optional<Stage> rival;       // one that would explain the run nearly as well
};

// Makes the profile predict `observed_per_s` on that machine, by correcting the stage that needs
// the least change for its own uncertainty, or the one that is named. Throws an InputError if none
// can.
Calibrated calibrate(const Profile& profile, const Catalog& catalog, const Calibration& calibration,
                     MachineRequest machine, double observed_per_s, std::optional<Stage> named);

} // namespace advisor
