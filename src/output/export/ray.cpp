#include "disk.hpp"
#include "machine_setup.hpp"
#include "node_script.hpp"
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

// Its default installs a nightly wheel, for one CPU and one Python.
constexpr const char* installing_ray = "which ray || pip install 'ray[default]'";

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
      Json::object({{"acceleratorType", gcp_accelerator_of(row)}, {"acceleratorCount", node.gpus}});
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

std::optional<Disk> disk_for(Deployment& job, NodeRole role) {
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
  const double disk_gib = planned_disk_gib(job, NodeRole::helper) + added_image_gib(job);
  const double disk_usd_month = usd_per_month(boot_volume(job.cloud(), disk_gib), row.region);
  job.add_cost(
      fmt::format("the head must not be on spot, so it is an extra {} on demand", best->name),
      best_usd_h + disk_usd_month / hours_per_month);
  const Disk disk{row.cloud == "aws" ? "gp3" : "pd-balanced", static_cast<int>(disk_gib)};
  return {best->name, 0, 0, false, row.cloud == "azure" ? std::nullopt : std::optional(disk)};
}

std::vector<std::string> preparing(const Deployment& job, NodeRole role) {
  std::vector<std::string> commands;
  for (const auto& [key, value] : job.environment(role)) {
    commands.push_back(
        fmt::format("echo {} >> ~/.bashrc",
                    shell_quoted(fmt::format("export {}={}", key, shell_quoted(value)))));
  }
  return commands;
}

// Each actor takes all of a node's GPUs, so no two share one.
constexpr std::string_view ray_driver = R"(import os, subprocess, sys, uuid
import ray

@ray.remote(num_gpus={gpus}, num_cpus=0)
class Node:
    def address(self):
        return ray.util.get_node_ip_address()

    def train(self, given):
        folder = os.path.expanduser("~/work")
        return subprocess.call(["bash", "-c", SCRIPT], cwd=folder, env=os.environ | given)

SCRIPT = {script}
ray.init(address="auto")
nodes = [Node.remote() for _ in range({nodes})]
first = ray.get([node.address.remote() for node in nodes])[0]
shared = {{"MASTER_ADDR": first, "ADVISOR_RUN": os.environ.get("ADVISOR_RUN", uuid.uuid4().hex)}}
runs = [node.train.remote(shared | {{"NODE_RANK": str(i)}}) for i, node in enumerate(nodes)]
sys.exit(max(map(abs, ray.get(runs))))
)";

// Shell commands. Without a job to run there is no driver.
struct RayWork {
  std::string readying_a_node;
  std::string writing_the_driver;
};

RayWork ray_work(Deployment& job) {
  const std::string mounting = "set -e\n" + mounting_disks(job, false);
  if (job.command().empty()) {
    job.note_machines_only();
    return {"bash -c " + shell_quoted(mounting), ""};
  }
  const NodeTerms terms{
      .rendezvous = {"$MASTER_ADDR", "$NODE_RANK"},
      .first_lines = exporting(job.environment(NodeRole::trainer)) + finding_software(job),
      .code = parse_place(job.options().code, "--code-from"),
      .data = data_place(job),
      .data_folder = staged_data_folder,
      .work_disk = work_disk_of(job, false),
      .runs_setup = false,
      .keeping = {asked_place(job, job.options().results, "--results",
                              "a bucket for what the job writes, since `ray down` deletes the "
                              "machines' disks; or none"),
                  R"("$ADVISOR_RUN")"}};
  const std::string software = installing_software(job);
  const std::string setup = mounting + (software.empty() ? "" : "cd ~/work\n" + software);
  job.note_helpers();
  // JSON's strings are Python's too.
  const std::string driver = fmt::format(
      ray_driver, fmt::arg("gpus", job.row().gpus_per_node), fmt::arg("nodes", job.row().nodes),
      fmt::arg("script", trim(Json(node_script(job, terms)).dump())));
  job.note(
      fmt::format("after `ray up FILE` from the folder with your code, `ray exec FILE 'python "
                  "~/advisor-train.py'{}",
                  terms.keeping.place.is_somewhere()
                      ? " --tmux --stop` trains, and then deletes the machines."
                      : "` trains. The machines are billed until `ray down`, which deletes what "
                        "the job wrote."));
  return {"bash -c " + shell_quoted(setup),
          fmt::format("printf %s {} >~/advisor-train.py", shell_quoted(driver))};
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
                          disk_for(job, NodeRole::trainer)};
  int workers = row.nodes - (job.is_spot() ? 0 : 1);
  Json types =
      Json::object({{"head", node_type(job, job.is_spot() ? small_head(job) : gpu_node, 0)}});
  const RayWork work = ray_work(job);
  std::vector<std::string> on_head;
  if (!job.is_spot()) {
    on_head.push_back(work.readying_a_node);
  }
  if (!work.writing_the_driver.empty()) {
    on_head.push_back(work.writing_the_driver);
  }
  if (workers > 0) {
    // A type's own commands take the place of those that all share.
    types.set("trainer",
              node_type(job, gpu_node, workers)
                  .set("worker_setup_commands", list_of({installing_ray, work.readying_a_node})));
  }
  if (const auto& helpers = row.helpers) {
    types.set("helper", node_type(job,
                                  {helpers->instance, helpers->vcpus, 0, job.is_spot(),
                                   disk_for(job, NodeRole::helper)},
                                  helpers->count)
                            .set("initialization_commands", preparing(job, NodeRole::helper)));
    workers += helpers->count;
  }
  const Json document = Json::object(
      {{"cluster_name", job.name()},
       {"max_workers", workers},
       {"provider", provider(job)},
       {"auth", Json::object({{"ssh_user", "ubuntu"}})},
       {"head_node_type", "head"},
       {"available_node_types", types},
       {"initialization_commands", preparing(job, NodeRole::trainer)},
       {"file_mounts", work.writing_the_driver.empty() ? Json() : Json::object({{"~/work", "."}})},
       {"setup_commands", list_of({installing_ray})},
       {"head_setup_commands", on_head}});
  job.note_rdma("add its interfaces and a placement group to node_config");
  return to_yaml({document});
}

} // namespace advisor
