#pragma once

// Machines that the stock x86 PyTorch does not run on are searched only where they are asked for.

#include "advisor/search/request.hpp"

namespace advisor {

// Of `arm` and `old_gpus`, those that it takes.
std::vector<Change> builds_needed(const Catalog& catalog, const Instance& instance);

// Whether --cloud names one that has no other kind of machine.
bool names_other_builds(const Catalog& catalog, const Filters& filters, const Cloud& cloud);

// Those of them that are neither allowed nor named by --gpu or --instance. The machine must have
// passed those two filters.
std::vector<Change> builds_refused(const Catalog& catalog, const Filters& filters,
                                   const Instance& instance);

} // namespace advisor
