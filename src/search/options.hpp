#pragma once

// The values that are tried for workers, volumes and helpers. None depends on a price or on the
// target, so a lower price or a looser target can only help.

#include "advisor/search/branch.hpp"

#include <array>
#include <vector>

namespace advisor {

// One tier.
struct StorageOption {
  std::vector<Volume> volumes; // never empty
  std::vector<int> workers;    // per node, sorted
};
std::vector<StorageOption> storage_options(const Job& job, const Branch& branch);

// Per node: enough to fill the vCPUs that the training processes leave.
int filling_workers(const Instance& instance);

// No storage option has fewer, or more.
int fewest_workers(const Job& job, const Branch& branch);
int most_workers(const Job& job, const Branch& branch);

// The rates that helpers would have to offer a node, from the most that it could use to half of
// what it lacks.
using HelperNeeds = std::array<double, 4>;
HelperNeeds helper_needs(const Job& job, const Branch& branch);

// Of one type, the most first. None for a type that the nodes cannot use.
std::vector<int> helper_counts(const Job& job, const Branch& branch, const HelperNeeds& needs,
                               const Instance& helper);

// What the branch fixes, and nothing else.
Configuration config_of(const Branch& branch);

} // namespace advisor
