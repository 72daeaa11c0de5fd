#include "skypilot_machines.hpp"
#include "targets.hpp"
#include "yaml.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace {

constexpr std::size_t probed_candidates = 3;

Json probe_task(const Deployment& job, const Candidate& row, const std::string& type,
                std::size_t rank) {
  const std::string command = job.required(job.command(), "--command", "what trains the model");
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
