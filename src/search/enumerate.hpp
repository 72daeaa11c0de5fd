#pragma once

#include "setups.hpp"

#include <vector>

namespace advisor {

// How far one instance type got.
struct Entrant {
  const Instance* instance = nullptr;
  Constraint stopped_by = Constraint::none;
  std::optional<Setup> best; // or its nearest miss; unset if a filter stopped it
  double lowest_usd_h = unlimited;
  std::int64_t configurations = 0;
  std::vector<Setup> frontier; // those that fit, and that no other beats on both bill and time
};

// Every instance type of the catalog, best first.
std::vector<Entrant> rank_instances(const Job& job, const SearchRequest& request);

// From the cheapest to the fastest, each clearly faster than the last.
std::vector<Setup> frontier_of(const std::vector<Entrant>& entrants);

// The user's limit, else their fixed global batch, else the model's own limit.
int max_global_batch(const Job& job, const Filters& filters);

} // namespace advisor
