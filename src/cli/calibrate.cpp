#include "advisor/output/terminal.hpp"
#include "console.hpp"
#include "machine_flags.hpp"
#include "workload_flags.hpp"

#include "advisor/workload/unit.hpp"
#include <fmt/core.h>

namespace advisor::cli {
namespace {

struct CalibrateArgs {
  WorkloadFlags workload;
  MachineFlags machine;
  Text observed;
  Text gpu_util;
  Text stage;
  Texts catalogs;
  Text path;
};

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

Exit run_calibrate(const CalibrateArgs& flags) {
  if (!flags.observed) {
    throw InputError("give --observed RATE: the run's steady samples/s, over all of its nodes.");
  }
  if (flags.machine.local) {
    throw InputError("calibrate takes --instance or --gpu. For this machine, `advisor profile` "
                     "measures each stage.");
  }
  const TypedRate rate = parse_rate(*flags.observed, "--observed");
  ObservedRun run;
  if (flags.gpu_util) {
    run.gpu_utilization = parse_utilization(*flags.gpu_util);
  }
  if (flags.stage) {
    run.limit = parse_name<Stage>(*flags.stage, "--stage");
  }
  auto [json, catalog, calibration] = Basics({flags.catalogs}, {.path = flags.path});
  const ChosenMachine machine = choose_machine(flags.machine, catalog);
  const Profile profile =
      build_profile(flags.workload, catalog, Purpose::gpu_prediction, flags.path);
  const double gpus = machine.request.nodes * machine.request.instance->gpus;
  // The customary batch would be a guess, and the rate in steps is wrong by as much as it is.
  const auto step = profile.recipe.global_batch
                        ? std::optional<double>(*profile.recipe.global_batch)
                    : profile.recipe.batch_size
                        ? std::optional(gpus / replica_gpus(profile.recipe) *
                                        *profile.recipe.batch_size * profile.recipe.accumulation)
                        : std::nullopt;
  if (canonical_unit(rate.unit) == "steps" && !step) {
    throw InputError("--observed counts steps, so give the run's --batch-size or --global-batch.",
                     "observed");
  }
  run.samples_per_s = in_job_units(rate, profile, "--observed", step);
  const Calibrated result = calibrate(profile, catalog, calibration, machine.request, run);
  print_result(flags.path, to_json(without_assumed_input(result.profile)).dump());
  print_status(calibration_text(result));
  return Exit::done;
}

} // namespace

Command calibrate_command() {
  const auto flags = std::make_shared<CalibrateArgs>();
  return {"calibrate",
          "Fold a real run's rate into a profile",
          {"calibrate --profile job.json --instance g5.xlarge --workers 3 --storage efs-standard "
           "--observed 210 -o job.json"},
          describe(flags->workload,
                   {describe(flags->machine),
                    {"The run",
                     {{"--observed", "RATE",
                       "Its steady rate over all nodes, such as 230 or 3.6it/s", &flags->observed},
                      {"--gpu-util", "SHARE", "How busy nvidia-smi showed its GPUs, such as 40%",
                       &flags->gpu_util},
                      {"--stage", "NAME", "What limited it, if you know: fetch, cpu, gpu or sync",
                       &flags->stage},
                      catalog_flag(flags->catalogs),
                      {"-o,--output", "FILE", "The corrected profile; default: standard output",
                       &flags->path}}}}),
          [flags] { return run_calibrate(*flags); }};
}

} // namespace advisor::cli
