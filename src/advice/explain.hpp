#pragma once

#include "advisor/advice/plan.hpp"
#include "advisor/search/space.hpp"

namespace advisor {

// Why the filters left nothing. `type` is the instance type that got furthest.
Finding explain_filter(const Job& job, const Filters& filters, const MachineType& type);

// What a setup breaks, as a clause about it: "takes up to 61 h, past the deadline of 48 h".
Finding explain_violation(const Target& target, int max_global_batch, const Setup& setup,
                          const Candidate& candidate);

// For one that meets the target and lost all the same.
Finding explain_loss(const Candidate& loser, const Candidate& winner, Objective objective);

} // namespace advisor
