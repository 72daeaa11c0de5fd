#pragma once

// The winner's set-up, carried to other machines.

#include "advisor/advice/plan.hpp"
#include "advisor/search/machine.hpp"
#include "advisor/search/order.hpp"

namespace advisor {

// Those of `others` that meet the target with the winner's count, workers, volume and helpers, and
// so can stand in for it in one export.
std::vector<std::string> fallbacks_among(const Job& job, const Target& target,
                                         const Configuration& winner,
                                         const std::vector<Setup>& others);

// Empty where its machines have no spot price.
std::optional<Candidate> on_spot(const Job& job, const Filters& filters,
                                 const Configuration& winner);

std::vector<VcpuPoint> vcpu_curve(const Job& job, const Configuration& winner);

} // namespace advisor
