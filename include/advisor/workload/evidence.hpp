#pragma once

// Keeps a profile's observations true to what they were made with, as the job changes.

#include "advisor/workload/profile.hpp"

namespace advisor {

// Those of a measurement that is made now. Throws an InputError if the model cannot take the job's
// input size.
Circumstances circumstances_of(const Profile& profile);

// Gives the job's own to each observation that has none, but for these differences.
void settle_circumstances(Profile& profile, const std::vector<Setting>& differences = {});

// Of a rate or a trace that came beside the job, and not in its profile.
std::optional<Recipe> recipe_given_with(const Observations& observations);

// Such a measurement is taken to be of whatever job it comes with. So advice to change the job
// must add this setting, if there is one. `changed` has its batch size.
std::vector<std::string> measured_with(const std::optional<Recipe>& given_with,
                                       const Recipe& changed);

// Forgets what was measured of another model or input size, and returns what to say of that. Throws
// an InputError instead if the measurements `must_stay`, or if the job has no other model.
std::vector<Finding> forget_other_models(Profile& profile, bool must_stay);

// Which of the settings that a trace shows the user has given.
struct StatedSettings {
  bool batch_size = false;
  bool precision = false;
  bool layout = false;
  bool input_size = false;
};

// The job takes the others from the trace.
void adopt_settings(const TraceSummary& trace, StatedSettings stated, Profile& profile);

} // namespace advisor
