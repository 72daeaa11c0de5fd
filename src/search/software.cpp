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
  if (const Gpu* gpu = find_gpu(catalog, instance.gpu);
      gpu != nullptr && !runs_stock_pytorch(*gpu)) {
    changes.push_back(Change::old_gpus);
  }
  return changes;
}

bool names_other_builds(const Catalog& catalog, const Filters& filters, const Cloud& cloud) {
  return !filters.clouds.empty() &&
         std::ranges::none_of(cloud.instances, [&](const Instance& instance) {
           return !instance.gpu.empty() && builds_needed(catalog, instance).empty();
         });
}

std::vector<Change> builds_refused(const Catalog& catalog, const Filters& filters,
                                   const Instance& instance) {
  std::vector<Change> changes = builds_needed(catalog, instance);
  const bool gpu_named = !filters.gpus.empty();
  std::erase_if(changes, [&](Change change) {
    // A host type such as n1-standard-8 names its CPU, and none of the GPUs that it can take.
    const bool named = change == Change::arm
                           ? !filters.instances.empty() ||
                                 (gpu_named && comes_only_with_arm(catalog, instance.gpu))
                           : gpu_named || std::ranges::count(filters.instances, instance.name) > 0;
    return named || allows(filters, change);
  });
  return changes;
}

} // namespace advisor
