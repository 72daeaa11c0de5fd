#pragma once

// Everything that the filters allow, by instance type.

#include "advisor/search/branch.hpp"
#include "advisor/search/cache.hpp"
#include "advisor/search/order.hpp"

#include <list>
#include <vector>

namespace advisor {

// One instance type, or the custom shapes with one choice of GPUs. Its branches point into it.
struct MachineType {
  const Instance* instance = nullptr; // or the first of its shapes
  Constraint stopped_by = Constraint::none;
  double lowest_usd_h = unlimited; // of a fixed shape
  std::vector<Branch> branches;
  std::optional<Setup> best; // or its nearest miss; unset if a filter stopped it

  std::list<std::vector<Instance>> shapes;
  std::list<std::vector<Sale>> sales;
};

struct Space {

  std::vector<MachineType> types;
};

Space space_of(const Job& job, SearchCache& cache, const SearchRequest& request);

// The user's limit, else their fixed global batch, else the model's own limit.
int max_global_batch(const Job& job, const Filters& filters);

} // namespace advisor
