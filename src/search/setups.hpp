#pragma once

#include "advisor/search/branch.hpp"
#include "advisor/search/order.hpp"

#include <functional>

namespace advisor {

struct Visitor {
  // Whether anything as good as this bound could matter. Without it, nothing is pruned.
  std::function<bool(const Standing& bound)> could_use;
  std::function<void(const Setup&)> visit;
};

// Visits every choice of helpers, workers, tier, volume and sale. Returns how many were
// priced or bounded.
std::int64_t for_each_setup(const Job& job, const Branch& branch, const Target& target,
                            const Visitor& visitor);

// Empty if none of its sales can be priced.
std::optional<Standing> bound_of(const Job& job, const Branch& branch, const Target& target);

} // namespace advisor
