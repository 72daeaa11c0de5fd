#include "disk.hpp"
#include "launcher.hpp"
#include "results.hpp"
#include "slow_network.hpp"
#include "stand_in.hpp"
#include "targets.hpp"
#include "yaml.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace advisor {
namespace {

constexpr std::size_t probed_candidates = 3;

// What SkyPilot 0.14 makes of each disk_tier.
std::vector<DiskChoice> disk_tiers(const Deployment& job, Role role) {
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

// It takes no zone on Azure, which charges nothing between them.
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

// CLOUD/TYPE, where SkyPilot reaches it through a reseller; empty where it cannot.
std::optional<std::string> resold_as(const Deployment& job, const std::string& type) {
  const Instance* listed = find_instance(job.catalog(), type);
  return listed != nullptr ? listed->in_skypilot_as : std::nullopt;
}

Json machine(const Deployment& job, const Candidate& row, const std::string& zone,
             const std::string& type, const std::string& gpu) {
  if (const auto resold = resold_as(job, type)) {
    const auto slash = resold->find('/');
    if (slash == std::string::npos) {
      job.refuse(fmt::format("it does not sell {} of {}. Export to env or terraform, or make the "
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

// SkyPilot's catalog has no custom shapes.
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

bool has_machine_image(const Deployment& job) {
  return job.options().image.starts_with(job.row().cloud == "aws" ? "ami-" : "projects/");
}

// Stopping keeps the disk, and the results on it. SkyPilot can stop only on-demand machines, and
// not those of every small seller, so the others are deleted after a longer wait.
bool can_stop(const Deployment& job) {
  return job.row().market == Market::on_demand && !job.row().helpers &&
         job.row().boot_disk_gib > 0 && !job.cloud().object_store.empty();
}

// Without a command the user works on them by hand, and nothing would copy that work off.
bool deletes_machines(const Deployment& job) {
  return !can_stop(job) && !job.options().command.empty();
}

Json autostop(const Deployment& job) {
  if (!can_stop(job) && !deletes_machines(job)) {
    return {};
  }
  return Json::object({{"idle_minutes", can_stop(job) ? 10 : 30}, {"down", !can_stop(job)}});
}

// It has RDMA only on AWS: on GCP that tier raises an error on every type that has any.
Json network_tier(Deployment& job) {
  const Candidate& row = job.row();
  const Instance* listed = row.rdma ? find_instance(job.cloud(), row.instance) : nullptr;
  if (listed == nullptr) {
    return {};
  }
  if (row.cloud == "gcp") {
    slow_network(job, *listed, std::nullopt,
                 "SkyPilot joins these machines by TCP and not by RDMA");
    return {};
  }
  if (row.cloud != "aws" || has_machine_image(job)) { // it refuses the tier with a machine image
    job.note_rdma("check that your image uses it");
    return {};
  }
  if (listed->rdma_interfaces > 1 && !job.options().internal_ips) {
    job.note(fmt::format("SkyPilot attaches all {} EFA interfaces only if your config sets "
                         "aws.use_internal_ips: true. This export counts on one; if you have set "
                         "that, give --internal-ips.",
                         listed->rdma_interfaces));
    slow_network(job, *listed, listed->rdma_gbps.value_or(0) / listed->rdma_interfaces,
                 "without internal IPs, each machine has one EFA interface");
  }
  return "best";
}

Json resources(Deployment& job, Role role) {
  Json json = Json::object({{"use_spot", job.is_spot()}, {"autostop", autostop(job)}});
  if (job.row().boot_disk_gib > 0) {
    const Disk disk = root_disk(job, role, disk_tiers(job, role));
    json.set("disk_size", disk.size_gib).set("disk_tier", Json::text_or_null(disk.label));
  }
  if (has_machine_image(job) || job.options().image.starts_with("docker:")) {
    json.set("image_id", job.options().image);
  }
  return json;
}

std::string setup_script(const Candidate& row) {
  if (row.cloud == "runpod") { // a pod is a container, which may mount nothing
    return stores_on(row, StorageKind::ram)
               ? "mkdir -p /dev/shm/data\nln -sfn /dev/shm/data /data\n"
               : "";
  }
  std::string script =
      fmt::format("sudo mount -o remount,size={:.0f}G /dev/shm\n",
                  std::max(shared_memory_gib(row), std::floor(row.ram_gib_per_node / 2)));
  if (row.storage && row.storage->kind == StorageKind::ram) {
    script += fmt::format("sudo mkdir -p /data\nmountpoint -q /data || sudo mount -t tmpfs -o "
                          "size={:.0f}G tmpfs /data\n",
                          std::ceil(1.1 * row.storage->size_gib));
  }
  return script;
}

// It asks for the longest run, since only the time that is used is billed.
Json flex_start(const Candidate& row) {
  if (row.market != Market::flex || !row.terms) {
    return {};
  }
  const auto seconds = [](double hours) { return static_cast<int>(hours * seconds_per_hour); };
  const Json group = Json::object({{"run_duration", seconds(row.terms->longest_hours.value_or(0))},
                                   {"provision_timeout", seconds(row.terms->most_wait_hours)}});
  return Json::object({{row.cloud, Json::object({{"managed_instance_group", group}})}});
}

Json trainers(Deployment& job) {
  const Candidate& row = job.row();
  Json wanted = resources(job, Role::trainer);
  const std::string first = fixed_type(job);
  std::vector<Json> ordered = {machine(job, row, zone_of(job), first, row.gpu)};
  const std::vector<std::string> types = job.instance_types();
  for (const Candidate& other : job.plan().alternatives) {
    if (other.machine_type != first && std::ranges::count(types, other.machine_type) > 0 &&
        std::ranges::count(job.plan().fallbacks, other.instance) > 0 &&
        resold_as(job, other.machine_type) != "") {
      ordered.push_back(machine(job, row, zone_of(job), other.machine_type, other.gpu));
    }
  }
  if (const auto resold = resold_as(job, first)) {
    job.note(fmt::format("SkyPilot reaches {} only through a reseller, {}. You need an account "
                         "there, and its price may not be the plan's.",
                         row.cloud, resold->substr(0, resold->find('/'))));
  }
  if (row.market == Market::flex) {
    job.note("flex-start machines are deleted when their run_duration is over.");
  }
  const Rendezvous rendezvous{R"($(echo "$SKYPILOT_NODE_IPS" | head -n1))", "$SKYPILOT_NODE_RANK"};
  const KeptResults kept = keeping_results(job, launching(job, rendezvous), deletes_machines(job));
  return Json::object(
      {{"name", job.name()},
       {"workdir", "."},
       {"num_nodes", row.nodes},
       {"resources", wanted.set("network_tier", network_tier(job)).set("ordered", ordered)},
       {"config", flex_start(row)},
       {"envs", object_of(job.environment(Role::trainer))},
       {"file_mounts", kept.file_mounts},
       {"setup", Json::text_or_null(setup_script(row))},
       {"run", Json::text_or_null(kept.script)}});
}

Json probe_task(const Deployment& job, const Candidate& row, const std::string& type,
                std::size_t rank) {
  const std::string command =
      job.required(job.options().command, "--command", "what trains the model");
  const std::string storage = row.storage ? " --storage " + shell_quoted(row.storage->tier) : "";
  const std::string calibrate = fmt::format(
      "advisor calibrate --profile PROFILE --instance {} --workers {}{} --placement {} --observed",
      shell_quoted(row.instance), row.loader_workers, storage, name_of(row.placement));
  const std::string script = fmt::format(
      "set -e\n\"$ADVISOR\" profile --train-cmd \"$TRAIN\" --batch-size {} --time-limit 5m -o "
      "probe.json\ncat probe.json\n"
      "seen=$(python3 -c \"import json; t = json.load(open('probe.json'))['trace']; "
      "print(round({}e3 / t['step_ms'], 1), '--gpu-util', "
      "'%.0f%%' % min(100, 100 * t['kernel_ms'] / t['step_ms']))\")\n"
      "echo {} \"$seen\" -o PROFILE\n",
      row.batch_per_gpu, row.global_batch.value_or(0) / row.nodes, shell_quoted(calibrate));
  const Variables variables = {
      {"ADVISOR", "advisor"},
      {"TRAIN", command},
      {"NUM_WORKERS", std::to_string(row.loader_workers / row.gpus_per_node)},
      {"ADVISOR_BATCH_PER_GPU", std::to_string(row.batch_per_gpu)}};
  return Json::object({{"name", fmt::format("{}-probe-{}", job.name(), rank)},
                       {"workdir", "."},
                       {"num_nodes", 1},
                       {"resources", machine(job, row, "", type, row.gpu).set("use_spot", false)},
                       {"envs", object_of(variables)},
                       {"run", script}});
}

} // namespace

std::string skypilot_task(Deployment& job) {
  const Candidate& row = job.row();
  std::vector<Json> documents = {trainers(job)};
  if (const auto& helpers = row.helpers) {
    documents.insert(documents.begin(), Json::object({{"name", job.name() + "-group"},
                                                      {"execution", "parallel"},
                                                      {"primary_tasks", list_of({job.name()})},
                                                      {"inter_connection", false}}));
    documents.push_back(Json::object(
        {{"name", job.name() + "-helpers"},
         {"workdir", "."},
         {"num_nodes", helpers->count},
         {"resources", resources(job, Role::helper)
                           .merge(machine(job, row, zone_of(job), helpers->instance, ""))},
         {"envs", object_of(job.environment(Role::helper))},
         {"run", Json::text_or_null(job.options().command)}}));
    job.note("this is a job group: start it with `sky jobs launch`. Your command runs on the "
             "helpers too, with ADVISOR_ROLE=helper. "
             "Outside Kubernetes, SkyPilot does not tell them the nodes' addresses.");
  } else if (job.is_spot()) {
    job.note("start it with `sky jobs launch`, or nothing restarts it after an interruption.");
  }
  job.note(fmt::format(
      "launch it from the folder with your code. {}",
      can_stop(job) ? "The machines stop soon after the command ends, and their disks are billed "
                      "until `sky down`."
      : deletes_machines(job)
          ? "The machines and their disks are deleted soon after the command ends."
          : "The machines are billed until `sky down`, which deletes their disks."));
  if (job.options().command.empty()) {
    job.note("without --command, the task rents the machines and runs nothing.");
  }
  job.note_data(stores_on(row, StorageKind::ram)                             ? "/data, a RAM disk,"
                : stores_on(row, StorageKind::local) && !buys_data_disk(row) ? "the local NVMe disk"
                                                                             : "the root disk");
  return to_yaml(documents);
}

std::string skypilot_probes(Deployment& job) {
  std::vector<Candidate> rows = job.plan().alternatives;
  rows.insert(rows.begin(), job.row());
  std::vector<Json> documents = {Json::object({{"name", job.name() + "-probes"}})};
  double usd_h = 0;
  for (Candidate& row : rows) {
    const auto fixed =
        is_custom(row) && row.cloud == job.row().cloud ? fixed_shape(job, row) : std::nullopt;
    if (documents.size() <= probed_candidates && (!is_custom(row) || fixed) &&
        (documents.size() == 1 || resold_as(job, row.machine_type) != "")) {
      row.instance = fixed ? fixed->shape.name : row.instance;
      if (row.helpers) { // the probe has neither them nor their shared storage
        row.placement = Placement::cpu;
        row.storage.reset();
        row.loader_workers =
            std::max(row.gpus_per_node, static_cast<int>(row.vcpus_per_node) - row.gpus_per_node);
      }
      documents.push_back(probe_task(job, row, fixed ? fixed->shape.machine_type : row.machine_type,
                                     documents.size()));
      usd_h += row.usd_per_hour.value_or(0) / row.nodes;
    }
  }
  job.note(fmt::format("start it with `sky jobs launch`. It rents one machine at a time, on "
                       "demand; ten minutes of each is about {}{}.",
                       format_usd(usd_h / 6), job.is_spot() ? " at their spot prices" : ""));
  job.note("each needs advisor, built with CUDA: on its path, or in this folder and named by --env "
           "ADVISOR=PATH. Each log ends with the "
           "`advisor calibrate` command for its rate; correct its --storage to where your command "
           "read the data.");
  return to_yaml(documents);
}

} // namespace advisor
