#include "disk.hpp"
#include "pod_room.hpp"
#include "targets.hpp"
#include "yaml.hpp"

#include <fmt/core.h>

namespace advisor {
namespace {

Json node_pool(Deployment& job, const std::string& name, const std::vector<std::string>& types,
               const Json& limits, const Json& taints) {
  std::vector<Json> requirements = {
      is_one_of("node.kubernetes.io/instance-type", types),
      is_one_of("karpenter.sh/capacity-type", {job.is_spot() ? "spot" : "on-demand"}),
      is_one_of("kubernetes.io/arch", {job.row().arm ? "arm64" : "amd64"})};
  if (const std::string zone = job.zone(); !zone.empty()) {
    requirements.push_back(is_one_of("topology.kubernetes.io/zone", {zone}));
  }
  const Json node = Json::object(
      {{"nodeClassRef",
        Json::object({{"group", "karpenter.k8s.aws"}, {"kind", "EC2NodeClass"}, {"name", name}})},
       {"expireAfter", "Never"}, // by default, expiry and consolidation can both end a run
       {"taints", taints},
       {"requirements", requirements}});
  return Json::object(
      {{"apiVersion", "karpenter.sh/v1"},
       {"kind", "NodePool"},
       {"metadata",
        Json::object({{"name", name}, {"annotations", object_of(batch_labels(job.row()))}})},
       {"spec", Json::object({{"template", Json::object({{"spec", node}})},
                              {"limits", limits},
                              {"disruption", Json::object({{"consolidationPolicy", "WhenEmpty"},
                                                           {"consolidateAfter", "5m"}})}})}});
}

Json node_class(Deployment& job, const std::string& name, NodeRole role) {
  const ExportOptions& options = job.options();
  const std::string cluster =
      job.required(options.cluster, "--cluster",
                   "the karpenter.sh/discovery tag of your subnets and security groups");
  const Json discovered =
      list_of({Json::object({{"tags", Json::object({{"karpenter.sh/discovery", cluster}})}})});
  const Disk disk =
      root_disk(job, role, ebs_choices(), role == NodeRole::trainer ? node_disk_gib(job) : 0);
  const Json ebs = Json::object({{"volumeSize", fmt::format("{}Gi", disk.size_gib)},
                                 {"volumeType", disk.label},
                                 {"iops", disk.iops},
                                 {"throughput", disk.mib_s},
                                 {"deleteOnTermination", true}});
  const bool on_nvme = role == NodeRole::trainer && uses_local_disk(job.row());
  return Json::object(
      {{"apiVersion", "karpenter.k8s.aws/v1"},
       {"kind", "EC2NodeClass"},
       {"metadata", Json::object({{"name", name}})},
       {"spec",
        Json::object({{"role", job.required(options.role, "--role", "the IAM role of your nodes")},
                      {"amiSelectorTerms", list_of({Json::object({{"alias", "al2023@latest"}})})},
                      {"subnetSelectorTerms", discovered},
                      {"securityGroupSelectorTerms", discovered},
                      {"instanceStorePolicy", on_nvme ? Json("RAID0") : Json()},
                      {"blockDeviceMappings",
                       list_of({Json::object({{"deviceName", "/dev/xvda"}, {"ebs", ebs}})})}})}});
}

} // namespace

std::string karpenter_pools(Deployment& job) {
  const Candidate& row = job.row();
  job.require(job.options().cluster + job.options().role, "--cluster and --role",
              "your cluster's name, and its nodes' IAM role");
  const std::string name = job.name();
  std::vector<Json> documents = {node_class(job, name, NodeRole::trainer)};
  if (const auto& helpers = row.helpers) {
    const Json limits =
        Json::object({{"cpu", fmt::format("{:.0f}", helpers->vcpus * helpers->count)}});
    documents.push_back(node_pool(job, name + "-helpers", {helpers->instance}, limits, {}));
    documents.push_back(node_class(job, name + "-helpers", NodeRole::helper));
  }
  const std::vector<std::string> types = job.instance_types();
  documents.insert(
      documents.begin(),
      node_pool(job, name, types,
                Json::object({{"nvidia.com/gpu", std::to_string(row.nodes * row.gpus_per_node)}}),
                list_of({Json::object({{"key", "nvidia.com/gpu"}, {"effect", "NoSchedule"}})})));
  job.note(fmt::format("a pool has no region, so your cluster must be in {}. It needs NVIDIA's "
                       "device plugin, and launches nothing until "
                       "a pod is pending: `--to kubernetes` writes the Job, with its workers and "
                       "shared memory. Pin the AMI's version for a long run.",
                       row.region));
  if (types.size() > 1) {
    job.note("Karpenter takes the type with the lowest hourly price that the pod allows, whatever "
             "their order. Each meets the target; the Job prefers the first.");
  }
  job.note_rdma("install the EFA device plugin, since the Job asks for EFA");
  job.note_shared_storage();
  return to_yaml(documents);
}

} // namespace advisor
