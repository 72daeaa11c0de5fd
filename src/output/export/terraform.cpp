#include "targets.hpp"

#include <cmath>

namespace advisor {
namespace {

// In its provider's own spelling.
Json disk_of(const StorageReport& storage) {
  const std::string type = storage.tier.starts_with("ebs-") ? storage.tier.substr(4) : storage.tier;
  const auto whole = [](std::optional<double> rate) {
    return rate ? Json(std::ceil(*rate)) : Json();
  };
  return Json::object({{"type", type},
                       {"kind", storage.kind},
                       {"size_gib", std::ceil(storage.size_gib)},
                       {"iops", whole(storage.iops)},
                       {"throughput_mibps", whole(storage.mib_s)}});
}

} // namespace

// One object, since Terraform ignores a misspelt variable but not a missing attribute.
std::string terraform_variables(Deployment& job) {
  const Candidate& row = job.row();
  const std::vector<std::string> types = job.instance_types();
  const auto& helpers = row.helpers;
  job.note_machines_only();
  return Json::object(
             {{"advisor",
               Json::object(
                   {{"cloud", row.cloud},
                    {"region", row.region},
                    {"zone", Json::text_or_null(job.zone())},
                    {"instance_type", row.machine_type},
                    {"fallback_instance_types", std::vector(types.begin() + 1, types.end())},
                    {"node_count", row.nodes},
                    {"spot", job.is_spot()},
                    {"gpu", row.gpu},
                    {"gpus_per_node", row.gpus_per_node},
                    {"rdma", row.rdma},
                    {"global_batch", global_batch_of(row)},
                    {"global_batch_raised_from", row.global_batch_raised_from},
                    {"loader_workers", row.loader_workers},
                    {"shared_memory_gib", shared_memory_gib(row)},
                    {"boot_disk_gib", row.boot_disk_gib},
                    {"disk", row.storage ? disk_of(*row.storage) : Json()},
                    {"remote", helpers ? Json::object({{"instance_type", helpers->instance},
                                                       {"node_count", helpers->count},
                                                       {"loader_workers", helpers->workers}})
                                       : Json()}})}})
      .dump();
}

} // namespace advisor
