#pragma once

#include "advisor/catalog/quota.hpp"
#include "evidence.hpp"

namespace advisor {

// Where the candidate is rented, its bill and its terms. Its hours must be known by then.
void add_prices(Candidate& candidate, const Schedule& schedule, const Assumptions& assumptions,
                const Configuration& config, const Scenarios& scenarios,
                const Prediction& uninterrupted);

// Leaves out those that every account has, unless `limits` lists them.
std::vector<QuotaNeed> quota_needs(const Configuration& config, double boot_gib, int trials,
                                   std::span<const QuotaLimit> limits);

} // namespace advisor
