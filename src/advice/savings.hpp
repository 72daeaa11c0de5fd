#pragma once

#include "advisor/advice/plan.hpp"
#include "advisor/search/cache.hpp"

namespace advisor {

// The changes to the job that pay, each alone and then together. Without a winner, those that meet
// the target.
std::vector<Suggestion> find_savings(const Job& job, SearchCache& cache,
                                     const SearchRequest& request,
                                     const std::optional<Candidate>& winner);

} // namespace advisor
