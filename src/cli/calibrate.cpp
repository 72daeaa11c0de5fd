#include "advisor/output/terminal.hpp"
#include "console.hpp"
#include "machine_flags.hpp"
#include "run_flags.hpp"
#include "workload_flags.hpp"

namespace advisor::cli {
namespace {

struct CalibrateArgs {
  WorkloadFlags workload;
  MachineFlags machine;
  RunFlags run;
  Texts catalogs;
  Text path;
};

Exit run_calibrate(const CalibrateArgs& flags) {
  if (!flags.run.observed) {
    throw InputError("give --observed RATE: the run's steady samples/s, over all of its nodes.");
  }
  if (flags.machine.local) {
    throw InputError("calibrate takes --instance or --gpu. For this machine, `advisor profile` "
                     "measures each stage.");
  }
  const StatedRun stated = parse_run(flags.run);
  auto [json, catalog, calibration] = Basics({flags.catalogs}, {.path = flags.path});
  const ChosenMachine machine = choose_machine(flags.machine, catalog);
  const Profile profile =
      build_profile(flags.workload, catalog, Purpose::gpu_prediction, flags.path);
  const double gpus = machine.request.nodes * machine.request.instance->gpus;
  const ObservedRun run{observed_per_s(stated.rate.value_or(TypedRate{}), profile, gpus),
                        stated.gpu_utilization, stated.limit};
  const Calibrated result = calibrate(profile, catalog, calibration, machine.request, run);
  print_result(flags.path, to_json(without_assumed_input(result.profile)).dump());
  print_status(calibration_text(result));
  return Exit::done;
}

} // namespace

Command calibrate_command() {
  const auto flags = std::make_shared<CalibrateArgs>();
  FlagGroup run{"The run", describe(flags->run)};
  run.flags.push_back(catalog_flag(flags->catalogs));
  run.flags.push_back(
      {"-o,--output", "FILE", "The corrected profile; default: standard output", &flags->path});
  return {"calibrate",
          "Fold a real run's rate into a profile",
          {"calibrate --profile job.json --instance g5.xlarge --workers 3 --storage efs-standard "
           "--observed 210 -o job.json"},
          describe(flags->workload, {describe(flags->machine), run}),
          [flags] { return run_calibrate(*flags); },
          {"profile", "observed", "gpu-util", "instance", "nodes", "workers", "storage", "output"}};
}

} // namespace advisor::cli
