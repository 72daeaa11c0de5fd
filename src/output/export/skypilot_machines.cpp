#include "skypilot_machines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace advisor {
namespace {

// Where its name for a GPU is not the first word of ours in capitals.
std::string accelerators(const std::string& gpu, const std::string& type, int count) {
  static const std::map<std::string, std::string> names = {{"t4g", "T4g"},
                                                           {"v100-sxm2-32gb", "V100-32GB"},
                                                           {"a100-pcie-80gb", "A100-80GB"},
                                                           {"a100-sxm4-80gb", "A100-80GB"},
                                                           {"rtx-pro-6000", "RTXPRO6000"},
                                                           {"rtx-a6000", "A6000"},
                                                           {"quadro-rtx6000", "RTX6000"}};
  std::string name = gpu.substr(0, gpu.find('-'));
  std::ranges::transform(name, name.begin(),
                         [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
  name = names.contains(gpu) ? names.at(gpu) : type.starts_with("a3-megagpu") ? "H100-MEGA" : name;
  return name == "RTX" ? ""
                       : fmt::format("{}:{}", name, count); // unnamed, it follows from the type
}

} // namespace

SkyProvider provider_of(const Deployment& job) {
  const std::string resold = resold_as(job, job.row().machine_type).value_or("");
  const std::string name = resold.empty() ? job.row().cloud : resold.substr(0, resold.find('/'));
  const bool is_container = rents_containers(job.row());
  const bool is_plain = is_container || name == "shadeform" || name == "verda";
  return {.name = name,
          .has_clusters = !is_plain,
          .has_spot = name != "shadeform" && name != "lambda",
          .mounts_buckets = !is_plain,
          .deletes_when_idle = name != "verda",
          .is_container = is_container};
}

std::vector<DiskChoice> disk_tiers(const Deployment& job, NodeRole role) {
  const Candidate& row = job.row();
  if (row.cloud == "aws") {
    return {{"ebs-gp3", "medium", 3500, 218},
            {"ebs-gp3", "high", 7000, 437},
            {"ebs-io2", "ultra", 20000, 0}};
  }
  if (row.cloud == "azure") {
    std::vector<DiskChoice> sizes;
    for (const int size : {10, 15, 20, 30, 40, 50}) {
      sizes.push_back({fmt::format("premium-ssd-p{}", size), "medium"});
    }
    return sizes;
  }
  if (row.cloud != "gcp") { // its tiers are not known, so only the size is asked for
    return {{job.cloud().boot_disk, "", 0, 0}};
  }
  if (takes_only_hyperdisk(job, role)) {
    return {{"hyperdisk-balanced", "medium", 0, 0}};
  }
  if (row.storage && row.storage->tier == "pd-standard") {
    return {{"pd-standard", "low"}};
  }
  return {{"pd-balanced", "medium"}, {"pd-ssd", "high"}};
}

std::string zone_of(Deployment& job) {
  if (job.row().cloud != "azure") {
    return job.zone();
  }
  if (!job.options().zone.empty()) {
    throw InputError(
        "--zone: SkyPilot takes no zone on Azure. Leave it out, or export to another tool.",
        "zone");
  }
  return "";
}

std::optional<std::string> resold_as(const Deployment& job, const std::string& type) {
  const Instance* listed = find_instance(job.catalog(), type);
  return listed != nullptr ? listed->in_skypilot_as : std::nullopt;
}

Json machine(const Deployment& job, const Candidate& row, const std::string& zone,
             const std::string& type, const std::string& gpu) {
  if (const auto resold = resold_as(job, type)) {
    const auto slash = resold->find('/');
    if (slash == std::string::npos) {
      job.refuse(
          fmt::format("it does not sell {} of {}. Export to script or terraform, or make the "
                      "plan with another --cloud",
                      type, row.cloud));
    }
    return Json::object(
        {{"infra", resold->substr(0, slash)}, {"instance_type", resold->substr(slash + 1)}});
  }
  // Its names for the smaller sellers' GPUs are their own, and follow from the type.
  const Cloud* cloud = find_cloud(job.catalog(), row.cloud);
  const bool names_gpu = !gpu.empty() && (cloud == nullptr || !cloud->gives_way);
  const std::string place = has_region(row) ? row.cloud + "/" + row.region : row.cloud;
  return Json::object(
      {{"infra", zone.empty() || !has_region(row) ? place : place + "/" + zone},
       {"instance_type", type},
       {"accelerators",
        Json::text_or_null(names_gpu ? accelerators(gpu, type, row.gpus_per_node) : "")}});
}

std::optional<StandIn> fixed_shape(const Deployment& job, const Candidate& row) {
  return stand_in_for(job.cloud(), row, [](const Instance& shape) { return shape.series.empty(); });
}

// A smaller shape that meets the target can cost less than one that is as large.
std::string fixed_type(Deployment& job) {
  const Candidate& row = job.row();
  if (!is_custom(row)) {
    return row.machine_type;
  }
  const auto larger = fixed_shape(job, row);
  std::string type = larger ? larger->shape.machine_type : "";
  double added_usd_h =
      larger ? larger->usd_h * row.nodes - row.usd_per_hour.value_or(0) : unlimited;
  for (const Candidate& other : job.plan().alternatives) {
    if (other.gpu == row.gpu && std::ranges::count(job.plan().fallbacks, other.instance) > 0 &&
        other.cost_usd && row.cost_usd && row.hours) {
      const double usd_h = (other.cost_usd->mid - row.cost_usd->mid) / row.hours->mid;
      type = usd_h < added_usd_h ? other.machine_type : type;
      added_usd_h = std::min(added_usd_h, usd_h);
    }
  }
  if (type.empty()) {
    job.refuse("it has no custom shapes, and no fixed one is as large. Export to ray or terraform, "
               "or make the plan with an --instance");
  }
  job.add_cost(
      fmt::format("SkyPilot has no custom shapes, so {} stands in for {}", type, row.machine_type),
      added_usd_h);
  return type;
}

} // namespace advisor
