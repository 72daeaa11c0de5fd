#include "advisor/search/software.hpp"

#include <algorithm>

namespace advisor {
namespace {

bool comes_only_with_arm(const Catalog& catalog, const std::string& gpu) {
  return std::ranges::all_of(catalog.clouds, [&](const Cloud& cloud) {
    return std::ranges::all_of(cloud.instances,
                               [&](const Instance& host) { return host.arm || host.gpu != gpu; });
  });
}

} // namespace

std::vector<Change> builds_needed(const Catalog& catalog, const Instance& instance) {
  std::vector<Change> changes;
  if (instance.arm) {
    changes.push_back(Change::arm);
  }
  const Gpu* gpu = find_gpu(catalog, instance.gpu);
  if (gpu != nullptr && !runs_stock_pytorch(*gpu)) {
    changes.push_back(Change::old_gpus);
  }
  if (gpu != nullptr && is_amd(*gpu)) {
    changes.push_back(Change::amd);
  }
  if (instance.is_marketplace) {
    changes.push_back(Change::marketplace);
  }
  return changes;
}

std::vector<Change> builds_named(const Catalog& catalog, const Filters& filters,
                                 const Cloud& cloud) {
  const auto is_plain = [&](const Instance& instance) {
    return !instance.gpu.empty() && builds_needed(catalog, instance).empty();
  };
  if (filters.clouds.empty() || std::ranges::any_of(cloud.instances, is_plain)) {
    return {};
  }
  const bool only_needs_trust = std::ranges::any_of(cloud.instances, [&](const Instance& instance) {
    return builds_needed(catalog, instance) == std::vector{Change::marketplace};
  });
  return only_needs_trust
             ? std::vector{Change::marketplace}
             : std::vector{Change::arm, Change::old_gpus, Change::amd, Change::marketplace};
}

std::vector<Change> builds_refused(const Catalog& catalog, const Filters& filters,
                                   const Instance& instance) {
  std::vector<Change> changes = builds_needed(catalog, instance);
  const bool gpu_named = !filters.gpus.empty();
  const auto is_named = [&](const std::string& name) { // a pattern names no machine
    return std::ranges::count(filters.instances, name) > 0;
  };
  std::erase_if(changes, [&](Change change) {
    // A host type such as n1-standard-8 names its CPU, and none of the GPUs that it can take.
    const bool implied = change == Change::arm
                             ? is_named(instance.machine_type) ||
                                   (gpu_named && comes_only_with_arm(catalog, instance.gpu))
                             : gpu_named && change != Change::marketplace;
    return implied || is_named(instance.name) || allows(filters, change);
  });
  return changes;
}

} // namespace advisor
