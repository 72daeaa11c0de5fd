#pragma once

// Machines that take more than the stock x86 PyTorch, or more trust.

#include "advisor/search/request.hpp"

namespace advisor {

// Any of `arm`, `old_gpus`, `amd` and `marketplace`.
std::vector<Change> builds_needed(const Catalog& catalog, const Instance& instance);

// What naming this cloud allows: all that it needs where none of its GPU machines does without,
// and otherwise nothing.
std::vector<Change> builds_named(const Catalog& catalog, const Filters& filters,
                                 const Cloud& cloud);

// Those that the user has neither allowed, nor implied by naming the machine or its GPU.
std::vector<Change> builds_refused(const Catalog& catalog, const Filters& filters,
                                   const Instance& instance);

} // namespace advisor
