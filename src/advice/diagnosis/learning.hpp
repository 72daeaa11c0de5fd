#pragma once

// Folds a diagnosed run into the job's profile.

#include "verdict.hpp"

namespace advisor {

struct Learnt {
  std::optional<Profile> profile; // unset where the run measured nothing that a profile holds
  std::optional<Candidate> today; // set where that profile can price other machines
  std::optional<Stage> stage;     // that the rate was put down to
  bool rate_is_estimated = false; // so only ratios on the same GPU hold, and nothing may be saved
  std::vector<Finding> evidence;
  std::vector<Finding> findings;
};

Learnt learn_from(const RunFacts& run, const Verdict& verdict, const Profile& given,
                  const Catalog& catalog, const Calibration& calibration);

} // namespace advisor
