#include "disk.hpp"
#include "machine_setup.hpp"
#include "node_script.hpp"
#include "skypilot_machines.hpp"
#include "slow_network.hpp"
#include "targets.hpp"
#include "yaml.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace {

// Stopping keeps the disk, and the results on it. SkyPilot can stop only on-demand machines, and
// not those of every small seller, so the others are deleted after a longer wait.
bool can_stop(const Deployment& job) {
  return job.row().market == Market::on_demand && !job.row().helpers &&
         job.row().boot_disk_gib > 0 && !job.cloud().object_store.empty();
}

// Without a command the user works on them by hand, and nothing would copy that work off.
bool deletes_machines(const Deployment& job) {
  return !can_stop(job) && !job.command().empty() && provider_of(job).deletes_when_idle;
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
  if (row.cloud != "aws" ||
      job.options().image.starts_with("ami-")) { // it refuses the tier with one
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

Json resources(Deployment& job, NodeRole role) {
  Json json = Json::object({{"use_spot", job.is_spot()}, {"autostop", autostop(job)}});
  if (job.row().boot_disk_gib > 0) {
    const Disk disk = root_disk(job, role, disk_tiers(job, role));
    json.set("disk_size", disk.size_gib).set("disk_tier", Json::text_or_null(disk.label));
  }
  if (job.has_machine_image()) {
    json.set("image_id", job.options().image);
  }
  return json;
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

// SkyPilot kills the other nodes' scripts as soon as one fails, and they may still be copying.
constexpr std::string_view waiting_for_the_others =
    R"(for try in $(seq 900); do [ $status != 0 ] && show status | grep -qx running && sleep 2 || break; done
)";

// Where the node's script copies to. A bucket that SkyPilot can mount is added to `mounts`.
Place results_place(Deployment& job, Json& mounts) {
  const Candidate& row = job.row();
  const SkyProvider provider = provider_of(job);
  Place place = parse_place(job.options().results, "--results");
  const bool is_unstated = place.kind == Place::Kind::unstated;
  const bool loses_disk = !can_stop(job) || !work_disk_of(job, provider.is_container).empty();
  if (place.kind == Place::Kind::none || (is_unstated && (!loses_disk || job.command().empty()))) {
    return {Place::Kind::none};
  }
  job.require(job.command(), "--command", "what makes the results that --results keeps");
  if (!is_unstated && place.kind != Place::Kind::bucket) {
    throw InputError(
        "--results: a SkyPilot task's folders go with its machines. Give a bucket, such "
        "as s3://BUCKET, or none.",
        "results");
  }
  const std::string made = own_bucket_name(row);
  job.note(fmt::format(
      "what the command writes in its working folder is copied to {}. The plan's bill leaves that "
      "storage out.{}",
      !is_unstated ? place.top + place.inside
      : provider.mounts_buckets
          ? fmt::format("the bucket {}, which SkyPilot makes", made)
          : fmt::format("s3://{}, which is made with the AWS credentials that "
                        "SkyPilot gives the machine",
                        made),
      is_unstated
          ? " Give --results to name a bucket of your own, or --results none if the command "
            "keeps its results itself."
          : ""));
  if (!provider.mounts_buckets) {
    return is_unstated ? Place{Place::Kind::bucket, "s3://" + made, "", true} : place;
  }
  // It mounts only the top of a bucket.
  Json storage = is_unstated ? Json::object({{"name", made}, {"persistent", true}})
                             : Json::object({{"source", place.top}});
  mounts.set("/results", storage.set("mode", "MOUNT"));
  return folder_at("/results" + place.inside);
}

// The task's setup, run and what they need.
Json work_of(Deployment& job) {
  const SkyProvider provider = provider_of(job);
  Json mounts = Json::object();
  for (const SourceFile& file : job.source().files) {
    if (file.path.starts_with('/')) { // the others are in the working folder
      mounts.set(file.path, file.path);
    }
  }
  const NodeTerms terms{
      .rendezvous = {R"($(echo "$SKYPILOT_NODE_IPS" | head -n1))", "$SKYPILOT_NODE_RANK"},
      .first_lines = finding_software(job),
      .code = parse_place(job.options().code, "--code-from"),
      .data = data_place(job),
      .data_folder = staged_data_folder,
      .work_disk = work_disk_of(job, provider.is_container),
      .runs_setup = false,
      .keeping = {results_place(job, mounts), R"("$SKYPILOT_TASK_ID")",
                  job.row().nodes > 1 ? waiting_for_the_others : ""}};
  Json secrets = Json::object();
  for (const std::string& name : secrets_of(job)) {
    secrets.set(name, {});
  }
  const auto unless_empty = [](const Json& json) { return json.dump() == "{}\n" ? Json() : json; };
  const std::string setup = mounting_disks(job, provider.is_container) + installing_software(job);
  const bool is_idle = job.command().empty() && !terms.data.is_somewhere();
  if (is_idle) {
    job.note("without --command, the task rents the machines and runs nothing.");
    job.note_machines_only();
  }
  return Json::object({{"secrets", unless_empty(secrets)},
                       {"file_mounts", unless_empty(mounts)},
                       {"setup", setup.empty() ? Json() : Json("set -e\n" + setup)},
                       {"run", is_idle ? Json() : Json(node_script(job, terms))}});
}

void refuse_what_it_lacks(const Deployment& job) {
  const SkyProvider provider = provider_of(job);
  if (job.row().nodes > 1 && !provider.has_clusters) {
    job.refuse(fmt::format("on {} it starts only one node. Export to script, or make the plan with "
                           "--max-nodes 1",
                           provider.name));
  }
  if (job.is_spot() && !provider.has_spot) {
    job.refuse(fmt::format("on {} it has no spot machines. Export to script, or make the plan with "
                           "--market on-demand",
                           provider.name));
  }
}

std::string ending_words(const Deployment& job) {
  if (can_stop(job)) {
    return "The machines stop soon after the command ends, and their disks are billed until `sky "
           "down`.";
  }
  if (deletes_machines(job)) {
    return "The machines and their disks are deleted soon after the command ends.";
  }
  return job.command().empty()
             ? "The machines are billed until `sky down`, which deletes their disks."
             : "Only `sky jobs launch` deletes this seller's machines when the command ends. After "
               "`sky launch` they are billed until `sky down`.";
}

Json trainers(Deployment& job) {
  refuse_what_it_lacks(job);
  const Candidate& row = job.row();
  Json wanted = resources(job, NodeRole::trainer);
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
  return Json::object(
             {{"name", job.name()},
              {"workdir", "."},
              {"num_nodes", row.nodes},
              {"resources", wanted.set("network_tier", network_tier(job)).set("ordered", ordered)},
              {"config", flex_start(row)},
              {"envs", object_of(job.environment(NodeRole::trainer))}})
      .merge(work_of(job));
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
         {"resources", resources(job, NodeRole::helper)
                           .merge(machine(job, row, zone_of(job), helpers->instance, ""))},
         {"envs", object_of(job.environment(NodeRole::helper))},
         {"run", Json::text_or_null(job.command())}}));
    job.note("this is a job group: start it with `sky jobs launch`. Your command runs on the "
             "helpers too, with ADVISOR_ROLE=helper. "
             "Outside Kubernetes, SkyPilot does not tell them the nodes' addresses.");
  } else if (job.is_spot()) {
    job.note("start it with `sky jobs launch`, or nothing restarts it after an interruption.");
  }
  job.note(fmt::format("run `sky {}launch FILE` in the folder with your code. ",
                       row.helpers || job.is_spot() ? "jobs " : "") +
           ending_words(job));
  if (const std::vector<std::string> secrets = secrets_of(job); !secrets.empty()) {
    job.note(fmt::format("launch it with --secret {}.", join(secrets, " --secret ")));
  }
  return to_yaml(documents);
}

} // namespace advisor
