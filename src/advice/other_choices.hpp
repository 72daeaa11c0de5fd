#pragma once

#include "advisor/advice/plan.hpp"
#include "advisor/search/cache.hpp"
#include "advisor/search/order.hpp"

namespace advisor {

// Up to three that are really different from the winner, and fewer than the request's `top`. After
// them, more of the winner's own GPUs, if those are much faster for about the same bill.
std::vector<OtherChoice> other_choices(const Job& job, SearchCache& cache,
                                       const SearchRequest& request, const Setup& winner);

} // namespace advisor
