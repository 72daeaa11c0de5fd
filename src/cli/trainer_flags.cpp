#include "trainer_flags.hpp"

#include "advisor/base/units.hpp"
#include "advisor/output/flags.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor::cli {
namespace {

TrainerOverrides overrides_in(const WorkloadFlags& flags) {
  TrainerOverrides overrides{.model = flags.model.model.has_value()};
  if (flags.epochs) {
    overrides.epochs = parse_amount(*flags.epochs, "--epochs");
  }
  Recipe recipe;
  for (const auto& [key, text] : flags.model.recipe) {
    if (text) {
      const RecipeField& field = recipe_field(key);
      field.set(recipe, *text, flag_of(key));
      overrides.recipe.emplace(key, field.get(recipe).value_or(""));
    }
  }
  return overrides;
}

template <class Value> void fill_flag(Text& flag, const std::optional<Value>& value) {
  if (!flag && value) {
    flag = fmt::format("{}", *value);
  }
}

} // namespace

TrainerFiles::TrainerFiles(WorkloadFlags typed) : flags_(std::move(typed)) {
  if (flags_.train_configs.empty()) {
    return;
  }
  const TrainerJob& job = job_.emplace(import_trainer_files(
      {flags_.train_configs.begin(), flags_.train_configs.end()}, overrides_in(flags_)));
  for (const auto& [key, value] : job.recipe) {
    // A file that splits nothing must not stand in the way of --allow parallelism.
    const bool is_unsplit = recipe_field(key).rules.most == max_degree && value == "1";
    if (!is_unsplit) {
      fill_flag(flags_.model.recipe[recipe_field(key).key], std::optional(value));
    }
  }
  fill_flag(flags_.model.model, job.model);
  fill_flag(flags_.model.input_size, job.sequence_length);
  fill_flag(flags_.epochs, job.epochs);
  fill_flag(flags_.keep_checkpoints, job.kept_checkpoints);
  const bool names_data = !flags_.data.empty() || flags_.dataset;
  if (!names_data) {
    flags_.data = data_files_of(job);
  }
  if (!flags_.data.empty() && !flags_.samples && !flags_.data_size) {
    rows_from_ = names_data ? RowsFrom::other_files : RowsFrom::own_files;
  }
}

void TrainerFiles::describe_in(std::optional<JobSource>& source) const {
  if (!job_) {
    return;
  }
  const TrainerJob alone = import_trainer_files(
      {flags_.train_configs.begin(), flags_.train_configs.end()}, {.model = true});
  JobSource& kept = source ? *source : source.emplace();
  kept.files = alone.files;
  kept.output = alone.output;
  const auto keep = [&](const std::string& key, const auto& value) {
    if (value) {
      kept.own[key] = fmt::format("{}", *value);
    }
  };
  for (const auto& [key, value] : alone.recipe) {
    kept.own[key] = value;
  }
  kept.paths = alone.paths;
  kept.own.insert(alone.to_start.begin(), alone.to_start.end());
  keep("epochs", alone.steps ? std::optional(0.0) : alone.epochs);
  keep("input_size", alone.sequence_length);
  keep("keep_checkpoints", std::optional(alone.kept_checkpoints.value_or(0)));
  if (const auto steps = job_->steps ? job_->steps : job_->steps_per_epoch) {
    keep("steps", steps);
    keep("step_samples", std::optional(job_->step_samples));
  }
}

Profile TrainerFiles::over(Profile saved) const {
  if (!job_) {
    return saved;
  }
  for (const auto& [key, value] :
       job_->recipe) { // it wins even where that is not passed on as a flag
    recipe_field(key).set(saved.recipe, value, key);
  }
  if (job_->recipe.contains("accumulation")) {
    saved.recipe.global_batch.reset();
    saved.stated.erase("global_batch");
  }
  if (job_->validations_per_epoch > 0) {
    saved.validation_samples.reset();
  }
  std::erase_if(saved.warnings, is_from_trainer_file);
  return saved;
}

void TrainerFiles::settle(const Profile& saved, const ProbeRequest& request,
                          Profile& profile) const {
  if (!job_) {
    const bool has_new_data = !flags_.data.empty() || flags_.dataset || flags_.samples;
    std::erase_if(profile.warnings, is_from_trainer_file);
    std::ranges::copy_if(
        saved.warnings, std::back_inserter(profile.warnings), [&](const Finding& finding) {
          return is_from_trainer_file(finding) && !(has_new_data && is_about_trainer_data(finding));
        });
    return;
  }
  const auto count_rows = [&](const std::vector<std::string>& files) {
    Profile part = profile;
    ProbeRequest counting = request;
    counting.data = files;
    counting.loader.reset();
    counting.train_command.reset();
    counting.gpu = false;
    counting.progress = ProbeRequest().progress;
    run_probes(counting, part);
    return part.dataset ? part.dataset->samples : 0;
  };
  settle_trainer_length(*job_, rows_from_, count_rows, profile);
}

} // namespace advisor::cli
