#pragma once

#include "advisor/search/plan.hpp"

namespace advisor {

// Searches the winner's region again for each change to the job, and keeps those that pay.
std::vector<Suggestion> suggest_changes(const Job& job, SearchRequest request,
                                        const Candidate& winner);

} // namespace advisor
