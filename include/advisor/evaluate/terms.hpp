#pragma once

// What a market's terms do to a job: the wait before it starts, and the longest that it may run.

#include "advisor/evaluate/prediction.hpp"

namespace advisor {

// Whether the bill or the fit depends on how long the job could take.
bool needs_slow_end(const Configuration& config);

// Unlimited where nothing ends the machines.
double longest_run_hours(const Configuration& config);

// In the configuration's own market, and the scenario `z` of `predict`. `slow_hours` are those for
// which the machines are rented in the slow scenario.
Prediction in_market(const Schedule& schedule, const Configuration& config, Prediction prediction,
                     double z, double slow_hours);

} // namespace advisor
