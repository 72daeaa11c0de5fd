#pragma once

// What a saving takes: its one-off cost, and the settings that repeat it.

#include "advisor/advice/plan.hpp"

namespace advisor {

struct Changes {
  std::vector<Change> allowed;
  std::vector<Setting> settings; // of the recipe
  bool rewrites_data = false;
  std::optional<Market> market; // in place of those that were asked for
  bool raises_quota = false;
};
std::size_t count_of(const Changes& changes);

struct RewrittenJob {
  Job job;
  double core_hours = 0; // of the reference CPU, to shrink them
};
// Empty where the probe did not measure that.
std::optional<RewrittenJob> with_rewritten_data(const Job& job);

// Of work on a converter that reads and rewrites every sample.
double one_off_usd(const Input& input, const Schedule& schedule, const Rental& rental,
                   double core_hours);

// `best` is the answer with the changes made, and `winner` the one without.
Suggestion suggestion_of(const Job& job, const SearchRequest& request, const Changes& changes,
                         const Candidate& best, double unbilled_usd,
                         const std::optional<Candidate>& winner);

} // namespace advisor
