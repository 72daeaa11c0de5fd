#include "targets.hpp"

#include <fmt/core.h>

#include <cmath>

namespace advisor {

std::string shell_variables(Deployment& job) {
  const Candidate& row = job.row();
  const std::vector<std::string> types = job.instance_types();
  const StorageReport storage = row.storage.value_or(StorageReport{});
  const HelperReport helpers = row.helpers.value_or(HelperReport{});
  const auto whole = [](std::optional<double> value) {
    return value > 0 ? fmt::format("{:.0f}", std::ceil(value.value_or(0))) : "";
  };
  const auto middle = [](const std::optional<Range>& range) {
    return range ? fmt::format("{:.2f}", range->mid) : "";
  };
  // Every name is always set, so that no value is left over from an earlier plan.
  Variables variables = {{"ADVISOR_CLOUD", row.cloud},
                         {"ADVISOR_REGION", row.region},
                         {"ADVISOR_ZONE", job.zone()},
                         {"ADVISOR_INSTANCE", row.machine_type},
                         {"ADVISOR_FALLBACKS", join({types.begin() + 1, types.end()}, ",")},
                         {"ADVISOR_MARKET", std::string(name_of(row.market.value_or(Market{})))},
                         {"ADVISOR_GPU", row.gpu},
                         {"ADVISOR_BOOT_DISK_GIB", whole(row.boot_disk_gib)},

                         {"ADVISOR_STORAGE_GIB", whole(storage.size_gib)},
                         {"ADVISOR_STORAGE_IOPS", whole(storage.iops)},
                         {"ADVISOR_STORAGE_MIB_S", whole(storage.mib_s)},
                         {"ADVISOR_SHARED_MEMORY_GIB", whole(shared_memory_gib(row))},
                         {"ADVISOR_REMOTE_INSTANCE", helpers.instance},
                         {"ADVISOR_REMOTE_NODES", std::to_string(helpers.count)},
                         {"ADVISOR_REMOTE_WORKERS", std::to_string(helpers.workers)},
                         {"ADVISOR_SAMPLES_PER_S", middle(row.samples_per_s)},
                         {"ADVISOR_HOURS", middle(row.hours)},
                         {"ADVISOR_COST_USD", middle(row.cost_usd)}};
  for (const auto& entry : job.environment(NodeRole::trainer)) {
    if (entry.first != "ADVISOR_ROLE") {
      variables.push_back(entry);
    }
  }
  job.note_machines_only();
  return exporting(variables);
}

} // namespace advisor
