#include "script_flags.hpp"

#include "advisor/base/locations.hpp"
#include "advisor/output/terminal.hpp"
#include "advisor/probe/gpu_probe.hpp"
#include "advisor/probe/rehearse.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor::cli {
namespace {

constexpr double share_beside_a_trace = 0.5;

bool names_own_input(const WorkloadFlags& flags) {
  return flags.loader.loader || flags.loader.command || flags.loader.unit || flags.cpu_ms;
}

bool names_own_data(const WorkloadFlags& flags) { return !flags.data.empty() || flags.dataset; }

// A flag also undoes the settings that hold only under the script's value of it.
bool is_overruled(const ModelFlags& flags, std::string_view key, const Recipe& stated) {
  const bool of_adapters = key == "lora_targets" || key == "train_embeddings" ||
                           key == "quantize" || key == "fp32_frozen";
  return states(flags, key) || (of_adapters && states(flags, "lora") && stated.lora == 0) ||
         (key == "half_weights" && states(flags, "precision")) ||
         (key == "global_batch" && states(flags, "accumulation"));
}

void use_rehearsed_model(const WorkloadFlags& flags, const RehearsedJob& job, Profile& profile) {
  if (!flags.model.model) {
    profile.model = job.model;
  }
  if (!flags.model.input_size && profile.model && profile.model->input == job.model.input) {
    profile.input_size = job.input_size;
  }
  const Recipe stated = profile.recipe;
  for (const auto& [key, value] : job.recipe) {
    if (!is_overruled(flags.model, key, stated)) {
      recipe_field(key).set(profile.recipe, value, key);
      profile.stated.insert(key);
    }
  }
}

std::vector<Finding> gaps_in(const WorkloadFlags& flags, const RehearsedJob& job,
                             const Profile& profile) {
  std::vector<Finding> gaps;
  const auto add_if = [&](bool is_unknown, Finding gap) {
    if (is_unknown) {
      gaps.push_back(std::move(gap));
    }
  };
  add_if(!flags.epochs && !job.length.epochs && !job.length.in_all, Finding{"unlearnt-epochs"});
  add_if(!samples_of(profile), Finding{"unlearnt-samples"});
  add_if(!profile.validation_samples, Finding{"unlearnt-validation"});
  add_if(!profile.stated.contains("accumulation") && !profile.recipe.global_batch,
         Finding{"unlearnt-accumulation"});
  add_if(!profile.recipe.optimizer, Finding{"unlearnt-optimizer"});
  add_if(profile.loader == synthetic_loader && !names_own_input(flags), Finding{"unlearnt-loader"});
  add_if(job.model.input == InputKind::text && !job.has_lengths && !names_own_data(flags),
         Finding{"unlearnt-lengths"});
  return gaps;
}

} // namespace

RehearsedScript::RehearsedScript(WorkloadFlags& flags) {
  Text& command = flags.evidence.train_command;
  if (!command) {
    if (flags.evidence.rehearse || flags.evidence.unprotected || !flags.evidence.hosts.empty()) {
      throw InputError(
          "--rehearse, --reach and --unprotected are for a training command. Put one after --.",
          "rehearse");
    }
    return;
  }
  if (trim(*command).empty()) {
    throw InputError("the training command is empty. Give the one that you train with, after -- or "
                     "in --train-cmd.",
                     "train-cmd");
  }
  if (flags.evidence.rehearse || !may_have_gpu()) {
    command_ = std::exchange(command, std::nullopt);
  } else if (!flags.model.model && !flags.profile) { // a trace shows neither model nor data
    command_ = command;
    is_traced_too_ = true;
  }
}

void RehearsedScript::rehearse(const WorkloadFlags& flags, std::optional<std::int64_t> samples,
                               double time_limit_s, Profile& profile) {
  if (!command_) {
    return;
  }
  std::optional<RehearsalOutcome> outcome;
  try {
    ProgressLine line;
    outcome = advisor::rehearse(
        {.command = *command_,
         .hosts =
             flags.evidence.hosts.empty() ? Texts() : items_of(flags.evidence.hosts, "--reach"),
         .time_limit_s = time_limit_s * (is_traced_too_ ? share_beside_a_trace : 1),
         .times_loader = !names_own_input(flags),
         .may_be_other = is_traced_too_,
         .progress = line.callback()});
  } catch (const Failure& failure) {
    if (!is_traced_too_) {
      throw;
    }
    findings_.push_back({"rehearsal-skipped", {{"cause", failure.finding()}}, "train-cmd"});
  }
  if (!outcome) {
    return;
  }
  const RehearsedJob& job =
      job_.emplace(import_rehearsal(outcome->report, {data_directory() / "profiles"}));
  print_status(rehearsal_text(job, outcome->loader));
  findings_ = job.findings;
  findings_.insert(findings_.end(), outcome->findings.begin(), outcome->findings.end());
  std::erase_if(findings_, [&](const Finding& finding) {
    return finding.code == "rehearsal-optimizer" && states(flags.model, "optimizer");
  });

  profile.rehearsal = job.seen;
  use_rehearsed_model(flags, job, profile);
  if (!names_own_data(flags)) {
    use_rehearsed_data(job, job.samples ? job.samples : samples, profile);
    profile.warnings.clear();
  }
  if (!names_own_input(flags)) {
    profile.loader_probe = outcome->loader;
    profile.loader = outcome->loader         ? "script"
                     : names_own_data(flags) ? profile.loader
                                             : std::string(synthetic_loader);
    profile.unit.clear();
    profile.cpu_time.reset();
    forget_cpu_runs(profile.corrections);
  }
  profile.epochs = flags.epochs ? profile.epochs : job.length.epochs.value_or(1);
  if (!flags.validation_samples && job.validation_samples) {
    profile.validation_samples = job.validation_samples;
  }
  if (!flags.keep_checkpoints && job.kept_checkpoints) {
    profile.kept_checkpoints = job.kept_checkpoints;
  }
}

void RehearsedScript::describe_in(std::optional<JobSource>& source) const {
  if (!job_) {
    return;
  }
  JobSource& kept = source ? *source : source.emplace();
  kept.options = job_->options;
  kept.is_one_process = job_->is_one_process;
  Recipe recipe;
  for (const auto& [key, value] : job_->recipe) {
    recipe_field(key).set(recipe, value, key);
  }
  for (const RecipeField& field : recipe_fields()) {
    if (const auto value = field.get(recipe)) {
      kept.own.emplace(field.key, *value);
    }
  }
  if (!job_->recipe.contains("accumulation")) {
    kept.own.erase("accumulation");
  }
  kept.own["input_size"] = std::to_string(job_->input_size);
  kept.own.insert(job_->machines.begin(), job_->machines.end());
  for (const auto& [flag, value] : job_->options) {
    if (fold(flag) == "warmupsteps" || fold(flag) == "warmupiters") {
      kept.own["warmup_steps"] = value;
    }
  }
  kept.own["ranks"] = std::to_string(job_->seen.ranks);
  if (job_->seen.workers) {
    kept.own["workers"] = std::to_string(*job_->seen.workers);
  }
  if (job_->length.epochs) {
    kept.own["epochs"] = fmt::format("{}", *job_->length.epochs);
  }
  if (const auto samples = job_->length.in_all) {
    const double step =
        1.0 * job_->seen.ranks * recipe.batch_size.value_or(1) * recipe.accumulation;
    kept.own["steps"] = fmt::format("{:.0f}", *samples / step);
    kept.own["step_samples"] = fmt::format("{:.0f}", step);
  }
}

void RehearsedScript::settle(const WorkloadFlags& flags, Profile& profile) const {
  profile.warnings.insert(profile.warnings.end(), findings_.begin(), findings_.end());
  if (!job_) {
    return;
  }
  // Other epochs leave each one as long as it was.
  settle_rehearsed_length(
      flags.epochs ? RehearsedLength{.most_in_epoch = job_->length.most_in_epoch} : job_->length,
      profile);
  if (const std::vector<Finding> gaps = gaps_in(flags, *job_, profile); !gaps.empty()) {
    profile.warnings.push_back({"rehearsal-not-learnt", {{"gaps", gaps}}, "train-cmd"});
  }
}

} // namespace advisor::cli
