#include "disk.hpp"
#include "kubernetes_nodes.hpp"
#include "node_script.hpp"
#include "pod_room.hpp"
#include "stand_in.hpp"
#include "targets.hpp"
#include "yaml.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

struct Group {
  NodeRole role = NodeRole::trainer;
  std::string name;
  int count = 1;
  std::vector<std::string> types;
  PodRoom room;
  std::string command;
  std::vector<Place> claims; // each is mounted under its own name
  bool has_data = false;
  bool keeps_results = false;
};

std::string mount_of(const Place& claim) { return "/mnt/" + claim.top; }

// Kubernetes halves every $$ in a command.
std::string unexpanded(std::string command) {
  for (auto at = command.find("$$"); at != std::string::npos; at = command.find("$$", at + 4)) {
    command.insert(at, "$$");
  }
  return command;
}

Json variables(const Deployment& job, const Group& group) {
  const Candidate& row = job.row();
  Variables all = job.environment(group.role);
  if (row.nodes > 1) {
    all.emplace_back("MASTER_ADDR", fmt::format("{0}-0.{0}", job.name()));
  }
  if (row.helpers) {
    all.emplace_back("ADVISOR_HELPERS_HOST", job.name() + "-helpers");
  }
  // The image's own command has no shell of ours before it, so its torchrun is told here.
  const bool joins = row.nodes > 1 && group.role == NodeRole::trainer && group.command.empty();
  if (joins) {
    all.insert(all.end(), {{"PET_MASTER_ADDR", "$(MASTER_ADDR)"},
                           {"PET_MASTER_PORT", std::string(Rendezvous{}.port)},
                           {"PET_NNODES", std::to_string(row.nodes)},
                           {"PET_NPROC_PER_NODE", std::to_string(row.gpus_per_node)}});
  }
  std::vector<Json> entries;
  for (const auto& [name, value] : all) {
    entries.push_back(Json::object({{"name", name}, {"value", value}}));
  }
  const auto add_from = [&](const std::string& name, const char* kind, const Json& source) {
    entries.push_back(
        Json::object({{"name", name}, {"valueFrom", Json::object({{kind, source}})}}));
  };
  const auto field = [](const char* path) { return Json::object({{"fieldPath", path}}); };
  if (joins) {
    add_from("PET_NODE_RANK", "fieldRef",
             field("metadata.annotations['batch.kubernetes.io/job-completion-index']"));
  }
  if (group.keeps_results) {
    add_from("ADVISOR_RUN", "fieldRef",
             field("metadata.labels['batch.kubernetes.io/controller-uid']"));
  }
  for (const std::string& name : secrets_of(job)) {
    add_from(name, "secretKeyRef", Json::object({{"name", job.name()}, {"key", name}}));
  }
  return entries;
}

// Karpenter attaches EFA interfaces only for a pod that asks for them.
int efa_interfaces(const Deployment& job) {
  const Candidate& row = job.row();
  const Instance* listed =
      row.rdma && row.cloud == "aws" ? find_instance(job.cloud(), row.instance) : nullptr;
  return listed != nullptr ? listed->rdma_interfaces : 0;
}

Json container(const Deployment& job, const Group& group, const std::vector<Json>& mounts) {
  const ExportOptions& options = job.options();
  const std::string memory = fmt::format("{:.0f}Mi", group.room.memory_mib);
  const double disk_gib = group.role == NodeRole::trainer ? pod_disk_gib(job) : 0;
  const int efa = group.role == NodeRole::trainer ? efa_interfaces(job) : 0;
  // No CPU limit: it would throttle the loaders.
  const Json requests = Json::object(
      {{"cpu", fmt::format("{:.0f}m", group.room.millicpus)},
       {"memory", memory},
       {"ephemeral-storage", disk_gib > 0 ? Json(fmt::format("{:.0f}Gi", disk_gib)) : Json()}});
  const Json limits = Json::object(
      {{"memory", memory},
       {gpu_resource(job),
        group.role == NodeRole::trainer ? Json(std::to_string(job.row().gpus_per_node)) : Json()},
       {"vpc.amazonaws.com/efa", efa > 0 ? Json(std::to_string(efa)) : Json()}});
  return Json::object(
      {{"name", group.role == NodeRole::trainer ? "train" : "preprocess"},
       {"image",
        job.required(options.image, "--image", "the container image that trains the model")},
       {"command",
        group.command.empty() ? Json() : list_of({"/bin/sh", "-c", unexpanded(group.command)})},
       {"env", variables(job, group)},
       {"resources", Json::object({{"requests", requests}, {"limits", limits}})},
       {"volumeMounts", mounts}});
}

Json pod(const Deployment& job, const Group& group) {
  const Candidate& row = job.row();
  std::vector<Json> mounts;
  std::vector<Json> volumes;
  const auto mount = [&](const char* name, const char* path, bool in_memory, double size_gib) {
    mounts.push_back(Json::object({{"name", name}, {"mountPath", path}}));
    volumes.push_back(Json::object(
        {{"name", name},
         {"emptyDir",
          Json::object(
              {{"medium", in_memory ? Json("Memory") : Json()},
               {"sizeLimit", size_gib > 0 ? Json(fmt::format("{:.0f}Gi", size_gib)) : Json()}})}}));
  };
  mount("shm", "/dev/shm", true,
        group.role == NodeRole::trainer ? shared_memory_gib(row)
                                        : std::ceil(group.room.memory_mib / 1024 * 0.8));
  if (const double size_gib = staged_gib(job);
      (size_gib > 0 || group.has_data) && group.role == NodeRole::trainer) {
    const bool in_ram = stores_on(row, StorageKind::ram);
    mount("data", "/data", in_ram, in_ram ? std::ceil(1.05 * size_gib) : size_gib);
  }
  for (const Place& claim : group.claims) {
    const std::string name = fmt::format("claim-{}", volumes.size());
    mounts.push_back(Json::object({{"name", name}, {"mountPath", mount_of(claim)}}));
    volumes.push_back(Json::object(
        {{"name", name}, {"persistentVolumeClaim", Json::object({{"claimName", claim.top}})}}));
  }
  return Json::object(
      {{"metadata", Json::object({{"labels", Json::object({{job_label, job.name()}})},
                                  {"annotations",
                                   Json::object({{"karpenter.sh/do-not-disrupt", "true"},
                                                 {"cluster-autoscaler.kubernetes.io/safe-to-evict",
                                                  "false"}})}})},
       {"spec",
        Json::object({{"restartPolicy", "Never"},
                      {"subdomain", group.count > 1 || row.helpers ? Json(group.name) : Json()},
                      {"serviceAccountName", Json::text_or_null(job.options().service_account)}})
            .merge(placement_on(job, group.role, group.types))
            .set("containers", list_of({container(job, group, mounts)}))
            .set("volumes", volumes)}});
}

// Each retry is billed, so a job that fails by itself gets two. Kubernetes counts pods, though, and
// when one node is lost, the pods on all the others fail with it.
int retries_of(const Deployment& job, const Group& group) {
  constexpr double unlucky = 4; // times the expected number: machines may last a quarter as long
  const auto& spot = job.row().spot;
  const double losses = 1 + (spot ? std::ceil(unlucky * spot->interruptions) : 0);
  const int others = group.role == NodeRole::trainer ? group.count - 1 : 0;
  return static_cast<int>(std::min(2 * group.count + losses * others, 1e6));
}

void add_documents(const Deployment& job, const Group& group, std::vector<Json>& documents) {
  const bool addressed = group.count > 1 || job.row().helpers;
  const Json disrupted =
      list_of({Json::object({{"type", "DisruptionTarget"}, {"status", "True"}})});
  const Json metadata = Json::object({{"name", group.name}});
  documents.push_back(Json::object(
      {{"apiVersion", "batch/v1"},
       {"kind", "Job"},
       {"metadata", metadata},
       {"spec",
        Json::object(
            {{"completionMode", addressed ? Json("Indexed") : Json()},
             {"completions", group.count},
             {"parallelism", group.count},
             {"backoffLimit", retries_of(job, group)},
             {"podFailurePolicy",
              Json::object({{"rules", list_of({Json::object({{"action", "Ignore"},
                                                             {"onPodConditions", disrupted}})})}})},
             {"template", pod(job, group)}})}}));
  if (addressed) {
    documents.push_back(Json::object(
        {{"apiVersion", "v1"},
         {"kind", "Service"},
         {"metadata", metadata},
         {"spec", Json::object({{"clusterIP", "None"},
                                {"publishNotReadyAddresses", true},
                                {"selector", Json::object({{"batch.kubernetes.io/job-name",
                                                            group.name}})}})}}));
  }
}

void note_node_disk(Deployment& job) {
  const Candidate& row = job.row();
  if (pod_disk_gib(job) == 0) {
    return;
  }
  const std::string speed = buys_data_disk(row) && row.storage
                                ? fmt::format(" of {} at {} IOPS and {} MiB/s", row.storage->tier,
                                              format_number(row.storage->iops.value_or(0)),
                                              format_number(row.storage->mib_s.value_or(0)))
                                : "";
  const double root_gib = node_disk_gib(job);
  job.note(fmt::format(
      "a Job cannot choose its node's disk. Give the kubelet {}{}.",
      root_gib > 0
          ? fmt::format("{} GiB{}",
                        format_number(std::max(root_gib, planned_disk_gib(job, NodeRole::trainer))),
                        speed)
          : "the local NVMe disk",
      row.cloud == "aws" ? ", as `--to karpenter` and `--to eksctl` do" : ""));
}

// Empty if the plan's own has. On AWS it stays, since the nodes' exports name it too.
std::optional<Instance> with_room_for_the_pod(Deployment& job) {
  const Candidate& row = job.row();
  const auto has_room = [&](double vcpus, double ram_gib) {
    return pod_room(job, "", vcpus, ram_gib).memory_mib >= 1024 * pod_memory_gib(job);
  };
  const auto larger = row.cloud == "aws" || has_room(row.vcpus_per_node, row.ram_gib_per_node)
                          ? std::nullopt
                          : stand_in_for(job.cloud(), row, [&](const Instance& shape) {
                              return has_room(shape.vcpus, shape.ram_gib);
                            });
  if (!larger) {
    return std::nullopt;
  }
  job.add_cost(fmt::format("a pod on {} would be short of memory, so {} stands in",
                           row.machine_type, larger->shape.machine_type),
               larger->usd_h * row.nodes - row.usd_per_hour.value_or(0));
  return larger->shape;
}

// Without a command, the image's own runs.
void add_command(Deployment& job, Group& group) {
  const auto mounted = [&](const Place& place) {
    if (place.kind != Place::Kind::claim) {
      return place;
    }
    if (std::ranges::count(group.claims, place.top, &Place::top) == 0) {
      group.claims.push_back(place);
    }
    return folder_at(mount_of(place) + place.inside);
  };
  const ExportOptions& options = job.options();
  job.require(options.image, "--image", "the container image that trains the model");
  const NodeTerms terms{
      .rendezvous = {"$MASTER_ADDR", "${JOB_COMPLETION_INDEX:-0}"},
      .code = mounted(asked_place(job, options.code, "--code-from", code_wanted)),
      .data = mounted(data_place(job)),
      .data_folder = "/data",
      .keeping = {mounted(asked_place(job, options.results, "--results",
                                      "a bucket or a pvc:CLAIM for what the job writes, since a "
                                      "pod's files end with it; or none")),
                  R"("$ADVISOR_RUN")"}};
  group.has_data = terms.data.is_somewhere();
  group.keeps_results = terms.keeping.place.is_somewhere();
  if (terms.keeping.place.kind == Place::Kind::unstated) {
    job.note("where should the results go? A pod's files end with it. Give --results URL or "
             "--results pvc:CLAIM, unless the command keeps its results itself.");
  }
  const bool needs_command =
      group.has_data || group.keeps_results || terms.code.is_somewhere() || !options.setup.empty();
  if (job.command().empty() && !needs_command) {
    job.note_machines_only();
  } else {
    group.command = node_script(job, terms);
  }
  if (const std::vector<std::string> secrets = secrets_of(job); !secrets.empty()) {
    job.note(fmt::format("the pods read {} from the Secret {}. Create it first.",
                         join(secrets, " and "), job.name()));
  }
}

} // namespace

std::string kubernetes_job(Deployment& job) {
  const Candidate& row = job.row();
  note_node_labels(job);
  const auto larger = with_room_for_the_pod(job);
  const PodRoom room = larger
                           ? pod_room(job, larger->name, larger->vcpus, larger->ram_gib)
                           : pod_room(job, row.instance, row.vcpus_per_node, row.ram_gib_per_node);
  confine_to(job, room);
  std::vector<std::string> types = job.instance_types();
  if (larger) {
    std::erase(types, larger->machine_type);
    types.front() = larger->machine_type;
  }
  std::vector<std::string> too_small;
  for (const Candidate& other : job.plan().alternatives) { // the requests must fit a fallback too
    const PodRoom there =
        pod_room(job, other.instance, other.vcpus_per_node, other.ram_gib_per_node);
    const Instance* listed =
        efa_interfaces(job) > 0 ? find_instance(job.cloud(), other.instance) : nullptr;
    const bool fewer_links = listed != nullptr && listed->rdma_interfaces < efa_interfaces(job);
    if (other.machine_type != row.machine_type &&
        (fewer_links || there.millicpus < room.millicpus || there.memory_mib < room.memory_mib) &&
        std::erase(types, other.machine_type) > 0) {
      too_small.push_back(other.machine_type);
    }
  }
  if (!too_small.empty()) {
    job.note(fmt::format("the pod asks for a whole {}, so it cannot fall back to {}.",
                         types.front(), join(too_small, " or ")));
  }
  std::vector<Json> documents;
  Group trainers{NodeRole::trainer, job.name(), row.nodes, types, room};
  add_command(job, trainers);
  add_documents(job, trainers, documents);
  if (const auto& helpers = row.helpers) {
    add_documents(job,
                  {NodeRole::helper,
                   job.name() + "-helpers",
                   helpers->count,
                   {helpers->instance},
                   pod_room(job, helpers->instance, helpers->vcpus, helpers->ram_gib),
                   job.command()},
                  documents);
    job.note("your command runs in the helpers' Job too, with ADVISOR_ROLE=helper. Delete that Job "
             "when training ends.");
  }
  note_node_disk(job);
  job.note_rdma(efa_interfaces(job) > 0
                    ? "the pod asks for EFA, so the cluster needs its device plugin"
                    : "request your cluster's RDMA devices in the pod");
  return to_yaml(documents);
}

} // namespace advisor
