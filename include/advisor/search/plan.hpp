#pragma once

#include "advisor/search/candidate.hpp"
#include "advisor/search/request.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace advisor {

struct Infeasible {
  Constraint constraint = Constraint::none; // that removed the last candidate
  std::string reason;
  std::optional<Candidate> nearest;
};

// The machine that a price list would have picked.
struct LowestHourly {
  Candidate candidate;
  std::string why_it_lost;
};

// A change to the user's code that the search may not make itself.
struct Suggestion {
  std::string change;
  std::string summary;
  double saving_usd = 0;
};

struct Plan {
  Profile workload;
  SearchRequest request;
  std::optional<Candidate> recommendation;
  std::optional<Infeasible> infeasible; // set exactly when there is no recommendation
  std::vector<Candidate> alternatives; // the best of each other instance type that meets the target
  std::optional<LowestHourly> lowest_hourly; // unset where it is the recommendation
  std::vector<Suggestion> suggestions;
  std::int64_t configurations = 0;
  std::string prices_as_of; // the oldest price among the rows
  std::vector<std::string> warnings;
  std::vector<std::string> not_modelled;
};

// Tries every configuration that the filters allow. The result does not depend on the number of
// threads or on the catalog's order.
Plan recommend(const Job& job, const SearchRequest& asked);

} // namespace advisor
