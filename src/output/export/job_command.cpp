#include "job_command.hpp"

#include "advisor/output/flags.hpp"
#include "command_line.hpp"
#include "file_copies.hpp"
#include "job_paths.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

namespace advisor {
namespace {

constexpr const char* usual_output = "output";

std::string usual_command(const Plan& plan, const JobSource& source, const SourceFile& file) {
  const Recipe& recipe = plan.workload.recipe;
  const std::string path = shell_word(file.path);
  const bool is_dpo = recipe.objective == TrainingGoal::dpo;
  const SourceFile* launcher = file_in(source, Dialect::accelerate);
  const auto started = [&](const std::string& program, const std::string& module,
                           const std::string& arguments) {
    return launcher != nullptr ? fmt::format("accelerate launch --config_file {} -m {} {}",
                                             shell_word(launcher->path), module, arguments)
                               : program + " " + arguments;
  };
  const bool is_clear = !source.own.contains("method");
  const std::string method = is_dpo ? "dpo" : "sft";
  switch (file.dialect) {
  case Dialect::axolotl:
    return started("axolotl train", "axolotl.cli.train", path);
  case Dialect::llamafactory:
    return started("llamafactory-cli train", "llamafactory.launcher", path);
  case Dialect::llamafactory_v1:
    return "USE_V1=1 llamafactory-cli train " + path;
  case Dialect::trl:
    return is_clear ? started("trl " + method, "trl.scripts." + method, "--config " + path) : "";
  case Dialect::torchtune:
    return is_clear
               ? fmt::format("tune run {}_{}_{} --config {}", recipe.lora > 0 ? "lora" : "full",
                             is_dpo ? "dpo" : "finetune",
                             is_dpo && recipe.lora == 0 ? "distributed" : "single_device", path)
               : "";
  default:
    return "";
  }
}

// Axolotl's command line cannot unset a key, and Accelerate's cannot overrule all of its file. So
// their files are copied even if the plan did not read them.
JobSource with_files_of(const std::string& command, JobSource source) {
  for (const Start& start : trainers_in(command)) {
    const auto path = start.arguments.empty() ? std::nullopt : literal_of(start.arguments.front());
    if (start.starter == Starter::axolotl && trainer_file_in(source) == nullptr && path &&
        matches_pattern("[!-]*.y*ml", *path) && path->find("://") == std::string::npos) {
      source.files.push_back({*path, Dialect::axolotl});
    }
    for (const Argument& argument : arguments_of(start)) {
      const bool is_first = file_in(source, Dialect::accelerate) == nullptr;
      if (start.starter == Starter::accelerate && argument.key == "--config_file" &&
          argument.value && is_first && argument.is_launchers) {
        source.files.push_back({*argument.value, Dialect::accelerate});
      }
    }
  }
  return source;
}

std::string as_flags(const std::vector<JobSetting>& settings) {
  std::vector<std::string> words;
  for (const JobSetting& setting : settings) {
    static const std::map<std::string, std::string> counted = {{"workers", "loader workers a GPU"},
                                                               {"steps", "steps"},
                                                               {"warmup_steps", "steps of warm-up"},
                                                               {"devices", "devices a node"},
                                                               {"nodes", "nodes"}};
    words.push_back(counted.contains(setting.key)
                        ? setting.value + " " + counted.at(setting.key)
                        : join(flags_for({setting.key + "=" + setting.value}), " "));
  }
  return join(words, ", ");
}

// A known trainer has been given all that it can be, but a script of the user's may read the
// variables.
void ask_for(Deployment& job, Dialect dialect, const std::vector<JobSetting>& left) {
  if (left.empty()) {
    return;
  }
  if (job.runs_own_command() || dialect != Dialect::script) {
    const bool may_go_on = !job.runs_own_command() && job.row().chosen.empty();
    const std::string text = fmt::format(
        "the plan rests on {}, and advisor knows no way to set that in {}. {}", as_flags(left),
        dialect == Dialect::script ? "your command" : name_of(dialect),
        dialect == Dialect::script
            ? "Give the script a flag for it, such as --workers or --batch-size, and make the plan "
              "again. Or set it in the script, and repeat your command as --command."
            : "State another value for it and make the plan again, or give a --command of your own "
              "script that sets it.");
    if (!may_go_on) {
      throw InputError(text, "command");
    }
    job.note(text);
    return;
  }
  job.note(fmt::format("your command must apply {}. It can read the plan's settings from variables "
                       "such as $ADVISOR_BATCH_PER_GPU and $NUM_WORKERS.",
                       as_flags(left)));
}

// The folder that a known trainer writes to, if it must be moved or named.
std::optional<std::string> output_folder(const std::string& own, const CommandNeeds& needs) {
  const bool is_lost = own.empty() || own.starts_with('$') || is_outside(own);
  if (!needs.trial.empty()) {
    return fmt::format("{}/trial-{}", own.empty() ? usual_output : own, needs.trial);
  }
  return needs.keeps_folder && is_lost ? std::optional(usual_output) : std::nullopt;
}

// Sharding and offload belong to whichever file brings DeepSpeed or FSDP.
std::optional<Dialect> owner_of(const JobSetting& setting, const JobSource& source,
                                Dialect trainer) {
  const bool is_of_engine =
      setting.key == "sharding" || (setting.key == "offload" && setting.value != "activations");
  const auto type = source.own.find("distributed_type");
  if (is_of_engine && file_in(source, Dialect::deepspeed) != nullptr) {
    return Dialect::deepspeed;
  }
  const bool is_launchers =
      type != source.own.end() && (type->second == "fsdp" || type->second == "deepspeed");
  return is_of_engine && is_launchers ? std::nullopt : std::optional(trainer);
}

EntriesByFile entries_by_file(Deployment& job, const JobSource& source, Dialect dialect,
                              const std::vector<JobSetting>& settings) {
  EntriesByFile entries;
  std::vector<JobSetting> left;
  for (const JobSetting& setting : settings) {
    const auto add = [&](Dialect owner) {
      const auto found = owner == Dialect::script ? script_entries_for(source, setting, job.row())
                                                  : entries_for(owner, setting, job.row());
      std::ranges::copy(found.value_or(Entries{}), std::back_inserter(entries[owner]));
      return found.has_value();
    };
    const auto owner = owner_of(setting, source, dialect);
    // A script runs as it was rehearsed, but for what differs.
    bool is_set = owner && (setting.is_needed || dialect != Dialect::script) && add(*owner);
    if (owner != Dialect::deepspeed && file_in(source, Dialect::deepspeed) != nullptr) {
      is_set = add(Dialect::deepspeed) || is_set;
    }
    const auto own = source.own.find(setting.key);
    const bool has_more = setting.key == "workers" && own != source.own.end() &&
                          whole_number(own->second) > whole_number(setting.value);
    if (!is_set && has_more) { // which costs some memory, and no time
      job.note(fmt::format("the script has {} loader workers a GPU, and the plan needs only {}.",
                           own->second, setting.value));
    } else if (!is_set && setting.is_needed) {
      left.push_back(setting);
    }
  }
  ask_for(job, dialect, left);
  add_launcher_entries(source, job.row(), entries);
  return entries;
}

std::string with_copies(Deployment& job, const JobSource& source) {
  std::string result = job.command();
  for (const SourceFile& file : source.files) {
    const std::string name = std::filesystem::path(file.path).filename().string();
    const std::string before = result;
    result = with_path_replaced(
        before, copy_of(file), [&](const auto& /*key*/, const std::string& path) {
          return path == name || path.ends_with("/" + name) ? std::optional<std::string>("")
                                                            : std::nullopt;
        });
    const bool is_named_by_a_file = file.dialect == Dialect::deepspeed && source.files.size() > 1;
    if (result == before && !is_named_by_a_file) {
      const std::string text = fmt::format(
          "the plan's settings go into a copy of {}, and the command does not name that file",
          file.path);
      if (job.runs_own_command()) {
        throw InputError(text + ". Give a --command that does.", "command");
      }
      job.note(fmt::format("{}. It must read {}.", text, copy_of(file)));
    }
  }
  return result;
}

} // namespace

std::string command_of(const Plan& plan, const ExportOptions& options) {
  const JobSource source = plan.workload.source.value_or(JobSource{});
  const SourceFile* file = trainer_file_in(source);
  return !options.command.empty()                     ? options.command
         : !source.command.empty() || file == nullptr ? source.command
                                                      : usual_command(plan, source, *file);
}

JobCommand with_settings(Deployment& job, const CommandNeeds& needs) {
  const JobSource source = with_files_of(job.command(), job.source());
  const SourceFile* file = trainer_file_in(source);
  const Dialect dialect = file != nullptr ? file->dialect : dialect_of(job.command(), source);
  const std::string own_output = value_in(job.command(), "output_dir").value_or(source.output);
  const auto moved =
      dialect < Dialect::ultralytics ? output_folder(own_output, needs) : std::nullopt;
  std::vector<JobSetting> settings = settings_for(job);
  if (moved) {
    settings.push_back({"output", json_text(*moved), false});
    job.note(fmt::format("the trainer writes to {}.", *moved));
  }
  if (needs.resumes) {
    settings.push_back({"resume", "true", false});
  }
  EntriesByFile entries = entries_by_file(job, source, dialect, settings);
  EntriesByFile with_paths = entries;
  std::ranges::move(path_entries(source, needs.has_data), std::back_inserter(with_paths[dialect]));
  JobCommand result{copying_files(source, with_paths), with_copies(job, source)};
  if (needs.is_elsewhere) {
    ask_for_outside_paths(job);
  }
  if (needs.is_elsewhere && job.runs_own_command()) {
    result.command = with_programs_by_name(result.command);
  }
  if (needs.keeps_folder && job.runs_own_command() && dialect >= Dialect::ultralytics) {
    result.command = with_outputs_inside(job, result.command, result.preparing);
  }
  // On the command line a key would win over the copy's.
  result.command = with_entries(result.command, dialect, entries[dialect], file == nullptr);
  const bool takes_flags =
      dialect == Dialect::trl || (dialect == Dialect::transformers && file == nullptr);
  if (needs.resumes && takes_flags) {
    result.preparing += fmt::format("last=$(ls -dv {}/checkpoint-* 2>/dev/null | tail -n1)\n",
                                    shell_word(moved.value_or(own_output)));
    result.command = with_arguments(result.command, R"(${last:+--resume_from_checkpoint "$last"})");
  } else if (needs.resumes && !entries_for(dialect, settings.back(), job.row())) {
    job.note("after an interruption the working folder's files come back, and the command starts "
             "again. It must resume from its last checkpoint by itself.");
  }
  if (const auto model = source.changes.find("model"); model != source.changes.end()) {
    job.note(fmt::format("the plan is for {}, and the trainer's file must name that model too.",
                         model->second));
  }
  if (!needs.trial.empty() && !moved) {
    job.note(
        "the trials share a folder, so the command must keep its files apart by $ADVISOR_TRIAL.");
  }
  if (needs.has_data) {
    result.command = with_staged_data(job, result.command);
  }
  return result;
}

std::vector<std::string> packages_for(const Deployment& job) {
  const JobSource source = with_files_of(job.command(), job.source());
  const SourceFile* file = trainer_file_in(source);
  const Recipe& recipe = job.row().recipe;
  const Dialect dialect = file != nullptr ? file->dialect : dialect_of(job.command(), source);
  static const std::map<Dialect, std::string> by_dialect = {
      {Dialect::axolotl, "axolotl==0.19.*"},
      {Dialect::llamafactory, "llamafactory==0.9.5"},
      {Dialect::llamafactory_v1, "llamafactory==0.9.5"},
      {Dialect::trl, "trl==1.21.* peft"},
      {Dialect::torchtune, "torch torchvision torchao==0.15.* torchtune==0.6.*"},
      {Dialect::ultralytics, "ultralytics"}};
  if (!by_dialect.contains(dialect)) {
    return {};
  }
  std::vector<std::string> packages = split(by_dialect.at(dialect), ' ');
  const auto type = source.own.find("distributed_type");
  for (const auto& [is_needed, name] : std::to_array<std::pair<bool, const char*>>(
           {{recipe.quantize != Quantization::none || recipe.optimizer == Optimizer::adam8bit,
             "bitsandbytes"},
            {recipe.sharding == Sharding::zero1 || file_in(source, Dialect::deepspeed) != nullptr ||
                 (type != source.own.end() && type->second == "deepspeed"),
             "deepspeed"},
            {recipe.software == Software::liger ||
                 (recipe.fused_loss && dialect == Dialect::llamafactory),
             "liger-kernel"}})) {
    if (is_needed) {
      packages.emplace_back(name);
    }
  }
  return packages;
}

} // namespace advisor
