#include "disk.hpp"
#include "targets.hpp"
#include "yaml.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

struct NodeType {
  std::string type;
  double vcpus = 0;
  int gpus = 0;
  bool spot = false;
  std::optional<Disk> disk;
};

// Ray's own configuration boots its default image from a disk of this size.
constexpr double default_image_disk_gib = 256;

double added_image_gib(const Deployment& job) {
  return job.row().cloud == "aws" && !job.options().image.starts_with("ami-")
             ? default_image_disk_gib - job.calibration().assumptions.boot_disk_gib
             : 0;
}

Json aws_node(const Deployment& job, const NodeType& node) {
  const Disk disk = node.disk.value_or(Disk{});
  const Json ebs = Json::object({{"VolumeSize", disk.size_gib},
                                 {"VolumeType", disk.label},
                                 {"Iops", disk.iops},
                                 {"Throughput", disk.mib_s}});
  const std::string& image = job.options().image;
  return Json::object(
      {{"InstanceType", node.type},
       {"ImageId", image.starts_with("ami-") || job.row().arm ? Json(image) : Json()},
       {"InstanceMarketOptions", node.spot ? Json::object({{"MarketType", "spot"}}) : Json()},
       {"BlockDeviceMappings",
        list_of({Json::object({{"DeviceName", "/dev/sda1"}, {"Ebs", ebs}})})}});
}

Json gcp_node(Deployment& job, const NodeType& node) {
  const Candidate& row = job.row();
  const Disk disk = node.disk.value_or(Disk{});
  const Json boot = Json::object(
      {{"diskSizeGb", disk.size_gib},
       // Ray makes a URL of the machine's type and of the GPU's, but not of this.
       {"diskType", fmt::format("zones/{}/diskTypes/{}", job.zone_or_usual(), disk.label)},
       {"provisionedIops", disk.iops},
       {"provisionedThroughput", disk.mib_s},
       {"sourceImage", job.required(job.options().image, "--image",
                                    "on GCP, a disk image with NVIDIA's driver")}});
  const bool attached = node.gpus > 0 && row.machine_type != row.instance;
  const Json gpus =
      Json::object({{"acceleratorType", "nvidia-tesla-" + row.gpu.substr(0, row.gpu.find('-'))},
                    {"acceleratorCount", node.gpus}});
  return Json::object(
      {{"machineType", node.type},
       {"disks", list_of({Json::object({{"boot", true},
                                        {"autoDelete", true},
                                        {"type", "PERSISTENT"},
                                        {"initializeParams", boot}})})},
       {"guestAccelerators", attached ? list_of({gpus}) : Json()},
       {"scheduling",
        node.gpus > 0 || node.spot
            ? list_of({Json::object({{"onHostMaintenance", "TERMINATE"},
                                     {"provisioningModel", node.spot ? Json("SPOT") : Json()}})})
            : Json()}});
}

Json azure_node(const Deployment& job, const NodeType& node) {
  const std::string& image = job.options().image;
  return Json::object(
      {{"azure_arm_parameters",
        Json::object({{"vmSize", node.type},
                      {"imagePublisher", "microsoft-dsvm"},
                      {"imageOffer", "ubuntu-2204"},
                      {"imageSku", "2204-gen2"},
                      {"imageVersion", "latest"},
                      {"imageId", image.starts_with("/subscriptions/") ? Json(image) : Json()},
                      {"osDiskSize", node.disk ? Json(node.disk->size_gib) : Json()},
                      {"priority", node.spot ? Json("Spot") : Json()}})}});
}

Json node_type(Deployment& job, const NodeType& node, int workers) {
  const std::string& cloud = job.row().cloud;
  return Json::object(
      {{"min_workers", workers},
       {"max_workers", workers},
       {"resources", Json::object({{"CPU", std::floor(node.vcpus)},
                                   {"GPU", node.gpus > 0 ? Json(node.gpus) : Json()}})},
       {"node_config", cloud == "aws"   ? aws_node(job, node)
                       : cloud == "gcp" ? gcp_node(job, node)
                                        : azure_node(job, node)}});
}

std::optional<Disk> disk_for(Deployment& job, Role role) {
  const Candidate& row = job.row();
  if (row.cloud == "azure") {
    if (buys_data_disk(row)) {
      job.refuse("on Azure its only disk is a standard hard disk. Make the plan with --storage "
                 "ram,instance-nvme,blob-hot, or export it to terraform");
    }
    constexpr double image_disk_gib = 150; // that it has without being asked
    const double wanted_gib = planned_disk_gib(job, role);
    return wanted_gib > image_disk_gib ? std::optional(Disk{"", static_cast<int>(wanted_gib)})
                                       : std::nullopt;
  }
  const auto on_gcp =
      takes_only_hyperdisk(job, role)
          ? std::vector<DiskChoice>{{"hyperdisk-balanced", "hyperdisk-balanced"}}
          : std::vector<DiskChoice>{{"pd-balanced", "pd-balanced"}, {"pd-ssd", "pd-ssd"}};
  return root_disk(job, role, row.cloud == "aws" ? ebs_choices() : on_gcp,
                   planned_disk_gib(job, role) + added_image_gib(job));
}

// A cluster ends with its head, so on spot that is a small machine of its own, on demand.
NodeType small_head(Deployment& job) {
  const Candidate& row = job.row();
  constexpr double least_ram_gib = 8;
  const Instance* best = nullptr;
  double best_usd_h = unlimited;
  for (const Instance& instance : job.cloud().instances) {
    const Offer* offer = find_offer(instance, row.region);
    const double usd_h = offer != nullptr ? offer->on_demand_usd_h.value_or(unlimited) : unlimited;
    if (is_cpu_machine(instance) && instance.arm == row.arm && instance.ram_gib >= least_ram_gib &&
        takes_usual_boot_disk(job.cloud(), instance) && usd_h < best_usd_h) {
      best = &instance;
      best_usd_h = usd_h;
    }
  }
  if (best == nullptr) {
    job.refuse("its head must not be on spot, and the catalog has no CPU-only machine there. Make "
               "the plan on demand");
  }
  const double disk_gib = planned_disk_gib(job, Role::helper) + added_image_gib(job);
  const double disk_usd_month = usd_per_month(boot_volume(job.cloud(), disk_gib), row.region);
  job.add_cost(
      fmt::format("the head must not be on spot, so it is an extra {} on demand", best->name),
      best_usd_h + disk_usd_month / hours_per_month);
  const Disk disk{row.cloud == "aws" ? "gp3" : "pd-balanced", static_cast<int>(disk_gib)};
  return {best->name, 0, 0, false, row.cloud == "azure" ? std::nullopt : std::optional(disk)};
}

std::vector<std::string> preparing(const Deployment& job, Role role) {
  std::vector<std::string> commands;
  for (const auto& [key, value] : job.environment(role)) {
    commands.push_back(
        fmt::format("echo {} >> ~/.bashrc",
                    shell_quoted(fmt::format("export {}={}", key, shell_quoted(value)))));
  }
  if (const Candidate& row = job.row();
      role == Role::trainer && shared_memory_gib(row) > row.ram_gib_per_node / 2) {
    commands.push_back(
        fmt::format("sudo mount -o remount,size={:.0f}G /dev/shm", shared_memory_gib(row)));
  }
  return commands;
}

Json provider(Deployment& job) {
  const Candidate& row = job.row();
  Json json =
      Json::object({{"type", row.cloud},
                    {row.cloud == "azure" ? "location" : "region", row.region},
                    {"availability_zone",
                     Json::text_or_null(row.cloud == "gcp" ? job.zone_or_usual() : job.zone())},
                    {"cache_stopped_nodes", false}});
  if (row.cloud == "azure") {
    json.set("resource_group",
             job.required(job.options().cluster, "--cluster", "on Azure, the resource group"));
    job.note("on Azure, Ray boots from a standard hard disk, in place of the plan's SSD.");
  } else if (row.cloud == "gcp") {
    job.require(job.zone_or_usual(), "--zone", "the catalog knows none in that region");
    job.note("add provider.project_id.");
  } else if (row.arm) {
    job.require(job.options().image, "--image", "an arm64 AMI, since Ray's own images are for x86");
  } else if (!job.options().image.starts_with("ami-")) {
    job.note("without --image ami-..., Ray boots its own default image, whose driver may be too "
             "old. An image's root device must be /dev/sda1.");
  }
  return json;
}

} // namespace

std::string ray_cluster(Deployment& job) {
  const Candidate& row = job.row();
  if (row.cloud != "aws" && row.cloud != "gcp" && row.cloud != "azure") {
    throw InputError(fmt::format("Ray's launcher has no provider for {}. Make the plan with "
                                 "`advisor recommend --cloud aws,gcp,azure`.",
                                 row.cloud));
  }
  const NodeType gpu_node{row.machine_type, row.vcpus_per_node, row.gpus_per_node, job.is_spot(),
                          disk_for(job, Role::trainer)};
  int workers = row.nodes - (job.is_spot() ? 0 : 1);
  Json types =
      Json::object({{"head", node_type(job, job.is_spot() ? small_head(job) : gpu_node, 0)}});
  if (workers > 0) {
    types.set("trainer", node_type(job, gpu_node, workers));
  }
  if (const auto& helpers = row.helpers) {
    types.set("helper", node_type(job,
                                  {helpers->instance, helpers->vcpus, 0, job.is_spot(),
                                   disk_for(job, Role::helper)},
                                  helpers->count)
                            .set("initialization_commands", preparing(job, Role::helper)));
    workers += helpers->count;
  }
  const Json document =
      Json::object({{"cluster_name", job.name()},
                    {"max_workers", workers},
                    {"provider", provider(job)},
                    {"auth", Json::object({{"ssh_user", "ubuntu"}})},
                    {"head_node_type", "head"},
                    {"available_node_types", types},
                    {"initialization_commands", preparing(job, Role::trainer)},
                    // Its default installs a nightly wheel, for one CPU and one Python.
                    {"setup_commands", list_of({"which ray || pip install 'ray[default]'"})}});
  job.note_rdma("add its interfaces and a placement group to node_config");
  job.note_data(stores_on(row, StorageKind::ram) ? "a RAM disk"
                : buys_data_disk(row)            ? "the root disk"
                                                 : "the local NVMe disk");
  return to_yaml({document});
}

} // namespace advisor
