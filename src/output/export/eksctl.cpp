#include "disk.hpp"
#include "pod_room.hpp"
#include "targets.hpp"
#include "yaml.hpp"

namespace advisor {
namespace {

Json node_group(Deployment& job, const std::string& name, const std::vector<std::string>& types,
                int count, const Disk& disk) {
  const std::string zone = job.zone();
  return Json::object({{"name", name},
                       {"availabilityZones", zone.empty() ? Json() : list_of({zone})},
                       {"tags", object_of(batch_labels(job.row()))},
                       {"amiFamily", "AmazonLinux2023"},
                       {"instanceTypes", types},
                       {"spot", job.is_spot()},
                       {"minSize", 0},
                       {"desiredCapacity", count},
                       {"maxSize", count},
                       {"volumeSize", disk.size_gib},
                       {"volumeType", disk.label},
                       {"volumeIOPS", disk.iops},
                       {"volumeThroughput", disk.mib_s}});
}

// Without it, the kubelet leaves local disks unused.
std::string joining_local_disks() {
  const Json instance = Json::object({{"localStorage", Json::object({{"strategy", "RAID0"}})}});
  return to_yaml({Json::object({{"apiVersion", "node.eks.aws/v1alpha1"},
                                {"kind", "NodeConfig"},
                                {"spec", Json::object({{"instance", instance}})}})});
}

} // namespace

std::string eksctl_groups(Deployment& job) {
  const Candidate& row = job.row();
  const std::string cluster =
      job.required(job.options().cluster, "--cluster", "the name of your EKS cluster");
  // Its own checks stop short of what EBS sells.
  const std::vector<DiskChoice> choices = {
      {.tier = "ebs-gp3", .label = "gp3", .max_iops = 16000, .max_mib_s = 1000},
      {.tier = "ebs-io2", .label = "io2"}};
  const Disk disk = root_disk(job, NodeRole::trainer, choices, node_disk_gib(job));
  std::vector<Json> groups = {node_group(job, job.name(), job.instance_types(), row.nodes, disk)};
  groups.front()
      .set("taints",
           list_of({Json::object(
               {{"key", "nvidia.com/gpu"}, {"value", "true"}, {"effect", "NoSchedule"}})}))
      .set("overrideBootstrapCommand", uses_local_disk(row) ? Json(joining_local_disks()) : Json())
      .set("efaEnabled", row.rdma ? Json(true) : Json());
  if (const auto& helpers = row.helpers) {
    groups.push_back(node_group(job, job.name() + "-helpers", {helpers->instance}, helpers->count,
                                root_disk(job, NodeRole::helper, choices)));
  }
  job.note("the nodes start at once, and are billed until you scale them to zero. `--to "
           "kubernetes` writes the Job, with its workers and shared memory.");
  job.note_shared_storage();
  return to_yaml(
      {Json::object({{"apiVersion", "eksctl.io/v1alpha5"},
                     {"kind", "ClusterConfig"},
                     {"metadata", Json::object({{"name", cluster}, {"region", row.region}})},
                     {"managedNodeGroups", groups}})});
}

} // namespace advisor
