#include "kubernetes_nodes.hpp"

#include "yaml.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace {

constexpr const char* type_label = "node.kubernetes.io/instance-type";
constexpr const char* zone_label = "topology.kubernetes.io/zone";

// Each way of making nodes labels the market in its own way, and none labels it on every node.
std::vector<Json> market_terms(const Deployment& job) {
  const auto is_not = [](const char* key, const char* value) {
    return Json::object({{"key", key}, {"operator", "NotIn"}, {"values", list_of({value})}});
  };
  const std::string& cloud = job.row().cloud;
  if (cloud == "aws") {
    return {is_not("karpenter.sh/capacity-type", job.is_spot() ? "on-demand" : "spot"),
            is_not("eks.amazonaws.com/capacityType", job.is_spot() ? "ON_DEMAND" : "SPOT")};
  }
  if (cloud != "gcp" && cloud != "azure") {
    return {};
  }
  const char* key =
      cloud == "gcp" ? "cloud.google.com/gke-spot" : "kubernetes.azure.com/scalesetpriority";
  const char* spot = cloud == "gcp" ? "true" : "spot";
  return {job.is_spot() ? is_one_of(key, {spot}) : is_not(key, spot)};
}

// The first pod goes to any zone that has the machine, and the others follow it. A node without
// that label would match nothing, so this is only for regions that are known to have zones.
Json zone_affinity(const Deployment& job) {
  const Candidate& row = job.row();
  const Cloud* cloud = find_cloud(job.catalog(), row.cloud);
  const bool has_zones =
      row.cloud == "oci" || (cloud != nullptr && !usual_zone(*cloud, row.region, row.gpu).empty());
  if (!job.must_share_a_zone() || !has_zones) {
    return {};
  }
  const Json pods = Json::object({{"matchLabels", Json::object({{job_label, job.name()}})}});
  return Json::object(
      {{"requiredDuringSchedulingIgnoredDuringExecution",
        list_of({Json::object({{"labelSelector", pods}, {"topologyKey", zone_label}})})}});
}

Json affinity(const Deployment& job, const std::vector<std::string>& types) {
  std::vector<Json> terms = market_terms(job);
  terms.insert(terms.begin(), is_one_of(type_label, types));
  std::vector<Json> preferred;
  for (std::size_t i = 0; i + 1 < types.size() && i < 10; ++i) {
    preferred.push_back(Json::object(
        {{"weight", 100 - 10 * static_cast<int>(i)},
         {"preference",
          Json::object({{"matchExpressions", list_of({is_one_of(type_label, {types[i]})})}})}}));
  }
  const Json required =
      Json::object({{"nodeSelectorTerms", list_of({Json::object({{"matchExpressions", terms}})})}});
  return Json::object(
      {{"nodeAffinity", Json::object({{"requiredDuringSchedulingIgnoredDuringExecution", required},
                                      {"preferredDuringSchedulingIgnoredDuringExecution",
                                       preferred.empty() ? Json() : Json(preferred)}})},
       {"podAffinity", zone_affinity(job)}});
}

// AKS writes the region before the number of its zone.
std::string zone_as_labelled(const Deployment& job) {
  const std::string& zone = job.options().zone;
  return whole_number(zone) ? job.row().region + "-" + zone : zone;
}

// GKE leaves the series out of a custom N1 shape, and Nebius has a label of its own for the size.
std::vector<std::string> as_labelled(const Candidate& row, const std::vector<std::string>& types) {
  std::vector<std::string> labels;
  for (const std::string& type : types) {
    labels.push_back(row.cloud == "nebius" ? type.substr(0, type.find('_')) : type);
    if (row.cloud == "gcp" && type.starts_with("n1-custom-")) {
      labels.push_back(type.substr(3));
    }
  }
  labels.resize(row.cloud == "nebius" ? 1 : labels.size());
  return labels;
}

} // namespace

const char* gpu_resource(const Deployment& job) {
  return job.is_on_amd() ? "amd.com/gpu" : "nvidia.com/gpu";
}

Json placement_on(const Deployment& job, NodeRole role, const std::vector<std::string>& types) {
  const Candidate& row = job.row();
  const auto tolerate = [](const char* key) {
    return Json::object({{"key", key}, {"operator", "Exists"}, {"effect", "NoSchedule"}});
  };
  std::vector<Json> tolerations = {tolerate(gpu_resource(job))};
  if (row.cloud == "azure") { // as Microsoft's guide taints a pool of GPUs
    tolerations.push_back(tolerate("sku"));
  }
  if (row.cloud == "azure" && job.is_spot()) {
    tolerations.push_back(tolerate("kubernetes.azure.com/scalesetpriority"));
  }
  const std::vector<std::string> labels = as_labelled(row, types);
  const std::string& first = types.front();
  const bool is_attached =
      row.cloud == "gcp" && role == NodeRole::trainer && row.machine_type != row.instance;
  const Json selector = Json::object(
      {{type_label, labels.size() == 1 ? Json(labels.front()) : Json()},
       {"nebius.com/resource-preset",
        row.cloud == "nebius" ? Json(first.substr(first.find('_') + 1)) : Json()},
       {"cloud.google.com/gke-accelerator", is_attached ? Json(gcp_accelerator_of(row)) : Json()},
       {"topology.kubernetes.io/region", has_region(row) ? Json(row.region) : Json()},
       {zone_label, Json::text_or_null(zone_as_labelled(job))}});
  return Json::object({{"nodeSelector", selector},
                       {"affinity", affinity(job, labels)},
                       {"tolerations", tolerations}});
}

void note_node_labels(Deployment& job) {
  const Candidate& row = job.row();
  if (rents_containers(row)) {
    job.refuse(fmt::format("{} rents containers, which cannot be its nodes. Export to skypilot or "
                           "script, or make the plan with another --cloud",
                           row.cloud));
  }
  if (std::ranges::count(split("aws gcp azure oci crusoe nebius", ' '), row.cloud) == 0) {
    job.note(
        fmt::format("the Job runs only on nodes with the label {}={}. If yours lack it, add it "
                    "with `kubectl label node`.",
                    type_label, row.machine_type));
  }
}

} // namespace advisor
