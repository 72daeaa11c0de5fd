#pragma once

#include "advisor/advice/plan.hpp"

namespace advisor {

// Searches again with each change to the job, and keeps those that pay. Without a winner, it keeps
// those that meet the target.
std::vector<Suggestion> suggest_changes(const Job& job, const SearchRequest& request,
                                        const std::optional<Candidate>& winner);

} // namespace advisor
