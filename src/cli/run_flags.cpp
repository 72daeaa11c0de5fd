#include "run_flags.hpp"

#include "advisor/base/names.hpp"
#include "advisor/workload/unit.hpp"

#include <fmt/core.h>

namespace advisor::cli {
namespace {

// As nvidia-smi prints it, with or without its sign, or as a share.
double parse_utilization(const std::string& typed) {
  const std::string_view text = trim(typed);
  const bool has_sign = text.ends_with('%');
  const auto number = decimal_number(trim(text.substr(0, text.size() - (has_sign ? 1 : 0))));
  if (!number || *number < 0 || *number > 100 || (*number == 1 && !has_sign)) {
    throw InputError(
        fmt::format("--gpu-util: '{}' is not a share from 0% to 100%. Write it like 40%.", typed),
        "gpu-util");
  }
  constexpr double least_shown = 0.005; // it is printed in whole percents
  return std::max(*number / (has_sign || *number > 1 ? 100 : 1), least_shown);
}

} // namespace

std::vector<Flag> describe(RunFlags& flags) {
  return {
      {"--observed", "RATE", "Its steady rate over all nodes, such as 230 or 3.6it/s",
       &flags.observed},
      {"--gpu-util", "SHARE", "How busy nvidia-smi showed its GPUs, such as 40%", &flags.gpu_util},
      {"--stage", "NAME", "What limited it, if you know: fetch, cpu, gpu or sync", &flags.stage}};
}

StatedRun parse_run(const RunFlags& flags) {
  StatedRun run;
  if (flags.observed) {
    run.rate = parse_rate(*flags.observed, "--observed");
  }
  if (flags.gpu_util) {
    run.gpu_utilization = parse_utilization(*flags.gpu_util);
  }
  if (flags.stage) {
    run.limit = parse_name<Stage>(*flags.stage, "--stage");
  }
  return run;
}

double observed_per_s(const TypedRate& rate, const Profile& profile, std::optional<double> gpus) {
  const Recipe& recipe = profile.recipe;
  // The customary batch would be a guess, and the rate in steps is wrong by as much as it is.
  std::optional<double> step = recipe.global_batch;
  if (!step && recipe.batch_size && gpus) {
    step = *gpus / replica_gpus(recipe) * *recipe.batch_size * recipe.accumulation;
  }
  if (canonical_unit(rate.unit) == "steps" && !step) {
    throw InputError("--observed counts steps, so give the run's --batch-size or --global-batch.",
                     "observed");
  }
  return in_job_units(rate, profile, "--observed", step);
}

} // namespace advisor::cli
