#include "../text/buying_text.hpp"
#include "node_script.hpp"
#include "targets.hpp"

#include "advisor/base/shell_words.hpp"
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

// For a plan that was made for rented machines, and a cluster that has such nodes.
SlurmRequest request_like(Deployment& job) {
  constexpr double spare = 1.25; // Slurm kills a job that goes past its memory or its time
  const Candidate& row = job.row();
  job.note(fmt::format("the plan is for {} with {} x {}, and holds only on nodes like it. For your "
                       "own cluster's, make the plan with --slurm FILE.",
                       row.machine_type, row.gpus_per_node, row.gpu));
  SlurmRequest request{
      .nodes = row.nodes,
      .gres = fmt::format("gpu:{}", row.gpus_per_node),
      .tasks_per_node = row.gpus_per_node,
      .cpus_per_task = std::max(static_cast<int>(row.vcpus_per_node) / row.gpus_per_node, 1),
      .mem_gib = std::max(1, static_cast<int>(std::min(0.9 * row.ram_gib_per_node,
                                                       std::ceil(spare * row.host_memory_gib)))),
      .trials = row.trials};
  if (row.hours) {
    request.time_minutes = static_cast<int>(std::min(std::ceil(60 * spare * row.hours->high), 1e9));
  }
  return request;
}

std::string directives_of(const Deployment& job, SlurmRequest request) {
  // One task on each node starts a process for each GPU, with all of their CPUs.
  request.cpus_per_task =
      static_cast<int>(std::min(1.0 * request.cpus_per_task * request.tasks_per_node, 1e6));
  request.tasks_per_node = 1;
  std::string text = fmt::format("#SBATCH --job-name={}\n", job.name());
  for (const std::string& option : sbatch_options(request)) {
    if (option.find_first_of("\"'\\# \t") != std::string::npos || printable(option) != option ||
        option.find('\n') != std::string::npos) {
      throw InputError(fmt::format("'{}' cannot be a directive of sbatch. Check the name in it.",
                                   replaced(printable(option), "\n", " ")));
    }
    text += option == "--partition=" ? "" : "#SBATCH " + option + "\n";
  }
  return text;
}

} // namespace

std::string slurm_script(Deployment& job) {
  const Candidate& row = job.row();
  const ExportOptions& options = job.options();
  if (row.helpers) {
    job.refuse("its script starts no helpers. Make the plan without --allow remote");
  }
  const auto& cluster = job.plan().slurm;
  SlurmRequest request = cluster && cluster->request ? *cluster->request : request_like(job);
  if (!options.partition.empty() && !request.partition.empty() &&
      options.partition != request.partition) {
    job.note(fmt::format("the plan's figures are for the partition {}.", request.partition));
  }
  request.partition = options.partition.empty() ? request.partition : options.partition;
  const Place data = parse_place(options.data, "--data-from");
  const bool stages =
      data.kind == Place::Kind::bucket || (data.is_somewhere() && row.hours_by_phase.staging > 0);
  const NodeTerms terms{
      // Jobs may share a node, so each takes a port of its own.
      .rendezvous = {"$MASTER_ADDR", "$SLURM_NODEID", "$MASTER_PORT"},
      .first_lines = stages
                         ? "staged=$(mktemp -d -p \"${SLURM_TMPDIR:-${TMPDIR:-/tmp}}\") || exit\n"
                           "trap 'rm -rf \"$staged\"' EXIT\n"
                         : "",
      .data = data,
      .data_folder = stages ? R"("$staged")" : "",
      .runs_setup = false,
      .has_own_folder = false,
      .trial = request.trials > 1 ? "$ADVISOR_TRIAL" : ""};
  if (!options.results.empty() || !options.code.empty()) {
    job.note("a cluster's working folder is shared and stays, so --results and --code-from are not "
             "used.");
  }
  const std::string script = node_script(job, terms);
  std::string end = "END_OF_NODE";
  while (script.find(end) != std::string::npos) {
    end += '_';
  }
  job.note("submit it with `sbatch` from the folder with your code. The job takes that shell's "
           "environment; --setup CMD can load modules first.");
  return fmt::format(R"(#!/bin/bash
{directives}
{setup}{variables}export ADVISOR_TRIAL=${{SLURM_ARRAY_TASK_ID:-1}}
export MASTER_ADDR=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n1)
export MASTER_PORT=$((20000 + SLURM_JOB_ID % 10000))
export PET_MASTER_PORT=$MASTER_PORT

read -r -d '' on_each_node <<'{end}'
{script}
{end}
exec srun --kill-on-bad-exit=1 --export=ALL --cpus-per-task="$SLURM_CPUS_PER_TASK" bash -c "$on_each_node"
)",
                     fmt::arg("directives", directives_of(job, request)),
                     fmt::arg("setup", options.setup.empty()
                                           ? ""
                                           : fmt::format("{{\n{}\n}} || exit\n", options.setup)),
                     fmt::arg("variables", exporting(job.environment(NodeRole::trainer))),
                     fmt::arg("end", end), fmt::arg("script", script));
}

} // namespace advisor
