#include "node_script.hpp"
#include "pod_room.hpp"
#include "targets.hpp"
#include "yaml.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

namespace advisor {
namespace {

constexpr std::size_t longest_argument = 256;
constexpr std::size_t most_arguments = 100;
constexpr double longest_run_hours = 28 * 24;

constexpr std::string_view reading_hosts =
    R"x(eval "$(python3 -c 'import json
given = json.load(open("/opt/ml/input/config/resourceconfig.json"))
hosts, link = sorted(given["hosts"]), given["network_interface_name"]
print("first=%s rank=%d" % (hosts[0], hosts.index(given["current_host"])))
print("export NCCL_SOCKET_IFNAME=%s GLOO_SOCKET_IFNAME=%s" % (link, link))' || echo exit 1)"
)x";

// An argument is one short line, so the script is escaped for printf's %b and cut into pieces.
std::vector<std::string> as_arguments(const std::string& script) {
  std::vector<std::string> pieces(1);
  for (const char c : script) {
    const auto byte = static_cast<unsigned char>(c);
    std::string& last = pieces.back();
    // No piece begins or ends with a space, which could be trimmed.
    const bool at_edge = c == ' ' && (last.empty() || last.size() + 6 >= longest_argument);
    last += c == '\\'                             ? "\\\\"
            : c == '\n'                           ? "\\n"
            : at_edge || byte < ' ' || byte > '~' ? fmt::format("\\0{:03o}", byte)
                                                  : std::string(1, c);
    if (last.size() + 5 >= longest_argument) {
      pieces.emplace_back();
    }
  }
  std::erase(pieces, "");
  if (pieces.size() > most_arguments) {
    throw InputError("the command is too long for a SageMaker request. Put it in a script of your "
                     "--code-from, and give a --command that runs that.",
                     "command");
  }
  return pieces;
}

std::string in_s3(const Place& place, std::string_view flag) {
  if (!place.top.starts_with("s3://")) {
    throw InputError(
        fmt::format("{}: SageMaker needs a place in S3. Give s3://BUCKET/FOLDER.", flag),
        std::string(flag.substr(2)));
  }
  return place.top + place.inside;
}

// S3 matches a prefix, so without its slash a folder would bring those that begin like it.
Json channel(const char* name, const std::string& url, bool is_file, bool is_streamed) {
  const Json source = Json::object({{"S3DataType", "S3Prefix"},
                                    {"S3Uri", is_file ? url : url + "/"},
                                    {"S3DataDistributionType", "FullyReplicated"}});
  return Json::object({{"ChannelName", name},
                       {"DataSource", Json::object({{"S3DataSource", source}})},
                       {"InputMode", is_streamed ? "FastFile" : "File"}});
}

void add_surcharge(Deployment& job) {
  const Candidate& row = job.row();
  const auto& shares = job.cloud().sagemaker_surcharge_share;
  const auto found = shares.find(row.machine_type);
  if (found == shares.end()) {
    job.refuse(fmt::format("it does not train on {}. Make the plan with an --instance that it has, "
                           "such as 'g5.*', 'g6.*', 'g6e.*' or 'p*'",
                           row.machine_type));
  }
  const double usd_h = found->second * row.usd_per_hour.value_or(0);
  job.add_cost(
      fmt::format("SageMaker charges about {:.0f}% more than EC2 for ml.{}, by second-hand "
                  "prices of five types{}",
                  100 * found->second, row.machine_type,
                  job.is_spot() ? ", and the same is assumed of spot" : ""),
      usd_h * row.trials);
  if (row.cost_usd && row.hours) {
    const auto with = [&](double Range::* end) {
      return format_usd((*row.cost_usd).*end + usd_h * row.trials * (*row.hours).*end);
    };
    job.note(fmt::format("on SageMaker the bill is about {} ({} to {}).", with(&Range::mid),
                         with(&Range::low), with(&Range::high)));
  }
}

// A machine with a local disk gets that and nothing else. Results are copied once more on it, and
// on spot twice.
int volume_gib(Deployment& job) {
  constexpr double spare_gib = 30;
  const Candidate& row = job.row();
  const auto& dataset = job.plan().workload.dataset;
  const double kept_gib =
      row.checkpoints ? row.checkpoints->kept * row.checkpoint_gib.value_or(0) : 0;
  const double needed_gib =
      (row.checkpoints ? row.checkpoints->room_gib : 0) + (job.is_spot() ? 2 : 1) * kept_gib +
      (dataset && !stores_on(row, StorageKind::object) ? dataset->bytes / gib : 0);
  const Instance* listed = find_instance(job.cloud(), row.instance);
  const double local_gib = listed != nullptr ? listed->local_nvme_gib : 0;
  if (local_gib > 0 && needed_gib > local_gib) {
    job.refuse(
        fmt::format("the job needs {} GiB, and ml.{} has only its local disk of {}. Make the "
                    "plan with --storage instance-nvme or s3-standard",
                    format_number(needed_gib), row.machine_type, format_number(local_gib)));
  }
  if (stores_on(row, StorageKind::block) || stores_on(row, StorageKind::ram)) {
    job.note(fmt::format("SageMaker puts the data on {}, in place of the plan's {}.",
                         local_gib > 0 ? "the machine's local disk" : "a gp2 volume",
                         row.storage.value_or(StorageReport{}).tier));
  }
  const double wanted_gib = std::ceil(1.1 * needed_gib + spare_gib);
  return static_cast<int>(local_gib > 0 ? std::min(wanted_gib, local_gib)
                                        : std::min(wanted_gib, 1e6));
}

// Its default is a day. The limit is only there to end a job that hangs.
Json stopping_condition(const Deployment& job) {
  const double slow_hours = job.row().hours ? job.row().hours->high : longest_run_hours;
  if (slow_hours > longest_run_hours) {
    job.refuse("it ends a job after 28 days. Make the plan with a shorter --deadline");
  }
  const double hours = std::min(2 * slow_hours + 1, longest_run_hours);
  const auto seconds = [](double span) { return static_cast<int>(span * seconds_per_hour); };
  Json json = Json::object({{"MaxRuntimeInSeconds", seconds(hours)}});
  return job.is_spot()
             ? json.set("MaxWaitTimeInSeconds", seconds(std::min(2 * hours, longest_run_hours)))
             : json;
}

void refuse_what_it_cannot_run(const Deployment& job) {
  const ExportOptions& options = job.options();
  if (job.row().helpers || stores_on(job.row(), StorageKind::file) ||
      (stores_on(job.row(), StorageKind::object) && job.row().hours_by_phase.staging > 0)) {
    job.refuse("its request has no helpers and no shared storage. Make the plan with --storage "
               "instance-nvme,s3-standard and without --allow remote");
  }
  job.require(options.image, "--image", "the container image that trains the model, in ECR");
  job.require(options.role, "--role", "the ARN of the role that SageMaker runs the job as");
  job.require(options.results, "--results", "the s3://BUCKET/FOLDER for what the job writes");
  if (!matches_pattern("arn:aws*:iam::[0-9]*:role/?*", options.role)) {
    throw InputError(
        "--role: SageMaker needs the role's ARN, as in arn:aws:iam::ACCOUNT:role/NAME.", "role");
  }
  if (const std::vector<std::string> secrets = secrets_of(job); !secrets.empty()) {
    throw InputError(
        fmt::format("the job needs {}, and anyone who can describe a SageMaker job reads "
                    "its request. Give a --command that fetches it, as from Secrets "
                    "Manager.",
                    join(secrets, " and ")),
        "command");
  }
}

} // namespace

std::string sagemaker_request(Deployment& job) {
  const Candidate& row = job.row();
  const ExportOptions& options = job.options();
  refuse_what_it_cannot_run(job);
  add_surcharge(job);
  const std::string results = in_s3(parse_place(options.results, "--results"), "--results");
  std::vector<Json> channels;
  const auto mounted = [&](const Place& place, const char* name, const char* flag,
                           bool is_streamed) {
    if (!place.is_somewhere()) {
      return place;
    }
    const std::string file = std::filesystem::path(place.inside).filename().string();
    const bool is_file = place.names_a_file();
    channels.push_back(channel(name, in_s3(place, flag), is_file, is_streamed));
    return folder_at(fmt::format("/opt/ml/input/data/{}{}", name, is_file ? "/" + file : ""));
  };
  // SageMaker keeps the first folder in step with S3, and uploads the second when the job ends.
  const NodeTerms terms{
      .rendezvous = {"$first", "$rank"},
      .first_lines = std::string(reading_hosts),
      .code = mounted(asked_place(job, options.code, "--code-from", code_wanted), "code",
                      "--code-from", false),
      .data = mounted(data_place(job), "data", "--data-from", stores_on(row, StorageKind::object)),
      .work_disk = "/tmp", // the image's own folders are not on the large disk
      .keeping = {folder_at(job.is_spot() ? "/opt/ml/checkpoints" : "/opt/ml/model"), "",
                  job.is_spot() ? "still_there | copy . /opt/ml/model/$node || status=1\n" : ""}};
  const Json algorithm =
      Json::object({{"TrainingImage", options.image},
                    {"TrainingInputMode", "File"},
                    {"ContainerEntrypoint",
                     list_of({"/bin/sh", "-c", R"x(eval "$(printf %b "$@")")x", "advisor"})},
                    {"ContainerArguments", as_arguments(node_script(job, terms))}});
  Variables variables = job.environment(NodeRole::trainer);
  std::erase_if(variables, [](const auto& variable) { return variable.second.empty(); });
  Json request = Json::object(
      {{"TrainingJobName", job.name()},
       {"RoleArn", options.role},
       {"AlgorithmSpecification", algorithm},
       {"ResourceConfig", Json::object({{"InstanceType", "ml." + row.machine_type},
                                        {"InstanceCount", row.nodes},
                                        {"VolumeSizeInGB", volume_gib(job)}})},
       {"OutputDataConfig", Json::object({{"S3OutputPath", results}, {"CompressionType", "NONE"}})},
       {"StoppingCondition", stopping_condition(job)},
       {"EnableManagedSpotTraining", job.is_spot()},
       {"Environment", object_of(variables)}});
  if (!channels.empty()) {
    request.set("InputDataConfig", channels);
  }
  if (job.is_spot()) {
    request.set("CheckpointConfig",
                Json::object({{"S3Uri", fmt::format("{}/{}/checkpoints", results, job.name())}}));
  }
  job.note_rdma("the image needs EFA's libraries, as AWS's own training images have");
  job.note(fmt::format("start it with `aws sagemaker create-training-job --region {} "
                       "--cli-input-json file://FILE`. A job's --name can be used only once.",
                       row.region));
  return request.dump();
}

} // namespace advisor
