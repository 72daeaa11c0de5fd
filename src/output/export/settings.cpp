#include "settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

std::optional<double> own_number(const JobSource& source, std::string_view key) {
  const auto found = source.own.find(key);
  return found != source.own.end() ? decimal_number(found->second) : std::nullopt;
}

// As a share of the whole run, which is how transformers takes an interval below one.
std::optional<double> checkpoint_share(const Candidate& row) {
  const double hours = row.hours_by_phase.training;
  return row.spot && row.spot->checkpoint_every_hours < hours
             ? std::optional(std::max(row.spot->checkpoint_every_hours / hours, 1e-4))
             : std::nullopt;
}

// In a family of flags, the first that the script has counts.
constexpr auto usual_flags = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"batch_size",
     "perdevicebatchsize|batchsizepergpu|microbatchsize|trainbatchsize|batchsize|batch|bs"},
    {"accumulation", "gradientaccumulationsteps|gradientaccumulation|accumulationsteps|"
                     "gradaccumsteps|accumulategradbatches|accumsteps|gradaccum|accumulation|"
                     "accumulate|accumiter|accumfreq"},
    {"workers", "workers|numworkers|nworkers|loaderworkers|dataloadernumworkers"},
    {"epochs", "epochs|numepochs|maxepochs|nepochs|numtrainepochs"},
    {"steps", "maxsteps|maxtrainsteps|maxiters|numsteps|trainsteps|steps|iterations|iters"},
    {"warmup_steps", "warmupsteps|warmupiters"},
    {"devices", "devices|gpus|numgpus|trainerdevices"},
    {"nodes", "numnodes|nodes|trainernumnodes"},
    {"recompute=full", "gradientcheckpointing|activationcheckpointing|gradcheckpointing"},
    {"compile=true", "compile|torchcompile"},
    {"layout=nhwc", "channelslast"},
});

} // namespace

std::vector<JobSetting> settings_for(const Deployment& job) {
  const Candidate& row = job.row();
  const JobSource& source = job.source();
  TextsByKey changes = source.changes;
  for (const std::string& chosen : row.chosen) {
    changes[replaced(chosen.substr(0, chosen.find('=')), "-", "_")];
  }
  if (changes.contains("lora") && row.recipe.lora > 0) {
    changes["lora_targets"];
  }
  std::vector<JobSetting> settings;
  const auto add_count = [&](const char* key, double count, double usual) {
    const bool differs = own_number(source, key).value_or(usual) != count;
    settings.push_back({key, fmt::format("{:.0f}", count), differs});
  };
  add_count("batch_size", row.batch_per_gpu,
            changes.contains("batch_size") ? 0 : row.batch_per_gpu);
  add_count("accumulation", row.accumulation_steps, 1);
  if (const int workers = row.loader_workers / row.gpus_per_node; workers > 0) {
    settings.push_back({"workers", std::to_string(workers),
                        own_number(source, "workers").value_or(workers) != workers});
  }
  // The plan priced the job's samples, and a larger batch covers them in fewer steps.
  if (const auto steps = own_number(source, "steps")) {
    const double share =
        own_number(source, "step_samples").value_or(1) / std::max(global_batch_of(row), 1);
    add_count("steps", std::ceil(*steps * share - 1e-9), 0);
    if (const auto warmup = own_number(source, "warmup_steps"); warmup > 0 && share != 1) {
      add_count("warmup_steps", std::ceil(warmup.value_or(0) * share - 1e-9), 0);
    }
  }
  for (const auto& [key, count] :
       {std::pair{"devices", row.gpus_per_node}, std::pair{"nodes", row.nodes}}) {
    if (source.own.contains(key)) {
      add_count(key, count, 0);
    }
  }
  if (const auto share = checkpoint_share(row)) {
    settings.push_back({"checkpoint_share", fmt::format("{:.4f}", *share), false});
  }
  for (const char* covered : {"batch_size", "accumulation", "global_batch", "model"}) {
    changes.erase(covered);
  }
  // In the recipe's order, since offload adds to what sharding sets, and quantization to adapters.
  for (const RecipeField& field : recipe_fields()) {
    if (changes.erase(std::string(field.key)) > 0) {
      const bool is_moot = field.key == "sharding" && row.nodes * row.gpus_per_node == 1;
      settings.push_back({std::string(field.key), field.get(row.recipe).value_or(""), !is_moot});
    }
  }
  for (const auto& [key, value] : changes) {
    settings.push_back({key, value});
  }
  return settings;
}

std::optional<Entries> script_entries_for(const JobSource& source, const JobSetting& setting,
                                          const Candidate& row) {
  const auto* family = std::ranges::find_if(usual_flags, [&](const auto& each) {
    return each.first == setting.key || each.first == setting.key + "=" + setting.value;
  });
  for (const std::string& name : split(family != usual_flags.end() ? family->second : "", '|')) {
    const auto option = std::ranges::find_if(
        source.options, [&](const auto& each) { return fold(each.first) == name; });
    if (option == source.options.end()) {
      continue;
    }
    const std::string& flag = option->first;
    if (family->first != setting.key) {
      return Entries{{flag, ""}};
    }
    // A flag is taken to set what was seen only if it had that value, for one rank or for all.
    const auto had = decimal_number(option->second);
    const double own = own_number(source, setting.key).value_or(1);
    if (had == own) {
      return Entries{{flag, setting.value}};
    }
    if (const double ranks = own_number(source, "ranks").value_or(1);
        had == own * ranks && setting.key == "batch_size") {
      return Entries{{flag, std::to_string(row.batch_per_gpu * row.nodes * row.gpus_per_node)}};
    }
  }
  return std::nullopt;
}

} // namespace advisor
