#pragma once

// How far apart two candidates really are.

#include "advisor/advice/plan.hpp"
#include "advisor/search/order.hpp"

namespace advisor {

// The same GPUs from the same seller, at much the same bill and pace: not worth a row of its own.
bool are_alike(const Setup& a, const Setup& b);

// `rows` starts with the recommendation.
std::optional<Tie> tie_among(const Job& job, const std::vector<Candidate>& rows,
                             Objective objective);

} // namespace advisor
