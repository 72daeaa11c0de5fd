#include "../text/phrases.hpp"
#include "targets.hpp"

#include "advisor/output/wording.hpp"
#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace {

struct ExportTarget {
  std::string_view name;
  std::string (*write)(Deployment&);
  bool aws_only = false;
};

constexpr std::array targets = {
#define ADVISOR_TARGET(name, write, aws_only) ExportTarget{name, write, aws_only},
#include "targets.inc"
#undef ADVISOR_TARGET
};

} // namespace

std::vector<std::string> export_targets() {
  std::vector<std::string> names;
  names.reserve(targets.size());
  for (const ExportTarget& target : targets) {
    names.emplace_back(target.name);
  }
  return names;
}

Exported export_plan(const SavedPlan& saved, std::string_view target, const ExportOptions& options,
                     const Catalog& catalog, const Calibration& calibration) {
  const auto* const found = std::ranges::find(targets, lower(trim(target)), &ExportTarget::name);
  if (found == targets.end()) {
    throw_unknown("--to", target, export_targets());
  }
  if (options.probe && found->name != "skypilot") {
    throw InputError("--probe writes a SkyPilot task. Give --to skypilot, or leave it out.",
                     "probe");
  }
  const std::optional<SlurmAnswer>& cluster = saved.plan.slurm;
  const bool has_cluster = cluster && cluster->request && cluster->candidate;
  const bool is_for_cluster = cluster && found->name == "slurm";
  if (is_for_cluster && !has_cluster) {
    throw Unmet(fmt::format("your cluster cannot meet this plan's target: {}.",
                            sentence_of(cluster->why_not.value_or(as_worded("")))));
  }
  const std::optional<Candidate>& row =
      is_for_cluster ? cluster->candidate : saved.plan.recommendation;
  if (!row && has_cluster) {
    throw Unmet("only your own cluster meets this plan's target, so there is nothing to rent. "
                "Export it --to slurm.");
  }
  if (!row) {
    throw Unmet(fmt::format(
        "the plan has no recommendation to export: {}. Loosen its target, and make it again.",
        sentence_of(saved.plan.infeasible.value_or(Infeasible{}).reason)));
  }
  if (found->aws_only && row->cloud != "aws") {
    throw InputError(fmt::format("{} is for AWS only, and this plan is for {}. Make an AWS one "
                                 "with `advisor recommend --cloud aws`.",
                                 found->name, row->cloud));
  }
  // A tool that does not know the market would rent on demand, at up to twice the plan's price.
  const bool buys = found->name != "env" && found->name != "script" && found->name != "slurm";
  if (row->market > Market::spot && buys && !options.probe &&
      (found->name != "skypilot" || row->market == Market::block)) {
    throw InputError(
        fmt::format("--to {} cannot buy in the {} market. Export to env or script{}, or make the "
                    "plan with --market on-demand,spot.",
                    found->name, name_of(row->market.value_or(Market{})),
                    row->market == Market::flex ? " or skypilot" : ""));
  }
  const bool numbered = options.zone.find_first_not_of("0123456789") == std::string::npos;
  if (!numbered && has_region(*row) && !options.zone.starts_with(row->region)) {
    throw InputError(fmt::format("--zone: '{}' is not in {}, where the plan was priced. Name one "
                                 "of that region's zones.",
                                 options.zone, row->region),
                     "zone");
  }
  Deployment deployment(found->name, saved, *row, options, catalog, calibration);
  if (options.probe) {
    const std::string text = skypilot_probes(deployment);
    return {text, deployment.finish()};
  }
  if (has_cluster && !is_for_cluster) {
    deployment.note("this rents machines, though your own cluster meets the plan's target too. "
                    "`--to slurm` is for that.");
  }
  if (deployment.is_on_amd()) {
    deployment.note("these GPUs are AMD's. The image needs ROCm's driver and a ROCm build of "
                    "PyTorch, which the usual GPU images lack.");
  }
  if (row->trials > 1 && found->name != "slurm") {
    deployment.note(
        fmt::format("this is one of the plan's {} trials. Launch it once for each.", row->trials));
  }
  const std::string raised = raised_batch_sentence(*row);
  if (!raised.empty()) {
    deployment.note("t" + raised.substr(1));
  }
  std::string text = found->write(deployment);
  if (!raised.empty() && !text.starts_with('{')) { // JSON has no comments, and says it in its keys
    text.insert(text.starts_with("#!") ? text.find('\n') + 1 : 0, "# " + raised + "\n");
  }
  return {text, deployment.finish()};
}

std::string usual_export_target(const Plan& plan, const Catalog& catalog,
                                const Calibration& calibration) {
  SavedPlan machines{.plan = plan};
  machines.plan.workload.source.reset(); // what the job lacks would be asked for by any target
  try {
    export_plan(machines, "skypilot", {}, catalog, calibration);
    return "skypilot";
  } catch (const Error&) {
    return "script";
  }
}

} // namespace advisor
