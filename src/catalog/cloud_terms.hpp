#pragma once

#include "advisor/base/json.hpp"
#include "advisor/catalog/catalog.hpp"

namespace advisor {

// How a cloud's file says that it sells: its markets' terms, discounts, quotas and feeds. The
// cloud must have its machines.
void read_terms(const JsonView& json, Cloud& cloud);

} // namespace advisor
