#pragma once

#include "advisor/evaluate/candidate.hpp"
#include "advisor/search/space.hpp"

namespace advisor {

// Why the filters left nothing. `entrant` is the instance type that got furthest.
std::string explain_filter(const Job& job, const Filters& filters, const Entrant& entrant);

// What a setup breaks, as a clause about it: "takes up to 61 h, past the deadline of 48 h".
std::string explain_violation(const Job& job, const SearchRequest& request, const Setup& setup,
                              const Candidate& candidate);

// For one that meets the target and lost all the same.
std::string explain_loss(const Candidate& loser, const Candidate& winner, Objective objective);

} // namespace advisor
