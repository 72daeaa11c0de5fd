#pragma once

#include "advisor/advice/plan.hpp"
#include "advisor/advice/sweep.hpp"
#include "advisor/base/json.hpp"

namespace advisor {

// As it stands inside a plan.
Json to_json(const Candidate& candidate);

// What `predict --format json` prints: the candidate, with `schema_version` beside its keys.
Json prediction_json(const Candidate& candidate, const Profile& workload);

Json to_json(const Plan& plan);

Json sweep_json(const Sweep& sweep, const Profile& workload);

} // namespace advisor
