#include "advisor/output/terminal.hpp"
#include "console.hpp"
#include "machine_flags.hpp"
#include "workload_flags.hpp"

namespace advisor::cli {
namespace {

struct CalibrateArgs {
  WorkloadFlags workload;
  MachineFlags machine;
  Text observed;
  Text stage;
  Texts catalogs;
  Text path;
};

Exit run_calibrate(const CalibrateArgs& flags) {
  if (!flags.observed) {
    throw InputError("give --observed RATE: the run's steady samples/s, over all of its nodes.");
  }
  if (flags.machine.local) {
    throw InputError("calibrate takes --instance or --gpu. For this machine, `advisor profile` "
                     "measures each stage.");
  }
  const double observed = parse_rate(*flags.observed, "--observed");
  const auto stage =
      flags.stage ? std::optional(parse_name<Stage>(*flags.stage, "--stage")) : std::nullopt;
  auto [json, catalog, calibration] =
      Basics({}, {flags.catalogs}, {.path = flags.path}); // it may replace its profile
  const ChosenMachine machine = choose_machine(flags.machine, catalog);
  const Profile profile = build_profile(flags.workload, catalog, Purpose::gpu_prediction);
  const Calibrated result =
      calibrate(profile, catalog, calibration, machine.request, observed, stage);
  print_result(flags.path, to_json(without_assumed_input(result.profile)).dump());
  print_status(calibration_text(result));
  return Exit::done;
}

} // namespace

Command calibrate_command() {
  const auto flags = std::make_shared<CalibrateArgs>();
  return {
      "calibrate",
      "Fold a real run's rate into a profile",
      {"calibrate --profile job.json --instance g5.xlarge --workers 3 --storage efs-standard "
       "--observed 210 -o job.json"},
      describe(flags->workload,
               {describe(flags->machine),
                {"The run",
                 {{"--observed", "RATE", "Its steady samples/s, over all nodes", &flags->observed},
                  {"--stage", "NAME", "What limited it, if you know: fetch, cpu, gpu or sync",
                   &flags->stage},
                  catalog_flag(flags->catalogs),
                  {"-o,--output", "FILE", "The corrected profile; default: standard output",
                   &flags->path}}}}),
      [flags] { return run_calibrate(*flags); }};
}

} // namespace advisor::cli
