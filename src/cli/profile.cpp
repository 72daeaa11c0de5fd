#include "advisor/output/terminal.hpp"
#include "console.hpp"
#include "workload_flags.hpp"

namespace advisor::cli {
namespace {

struct ProfileArgs {
  WorkloadFlags workload;
  bool no_gpu_probe = false;
  Texts catalogs;
  Text path;
};

Exit run_profile(const ProfileArgs& flags) {
  wants_json({.path = flags.path});
  Profile profile = build_profile(
      flags.workload, load_machines(flags.catalogs),
      flags.no_gpu_probe ? Purpose::saving : Purpose::saving_with_gpu_probe, flags.path);
  if (!profile.model && !profile.dataset && !profile.cpu_time && !profile.loader_probe &&
      profile.observations.empty()) {
    throw InputError("there is nothing to profile. Give --data PATH, --loader FILE.py:FUNC or "
                     "--trace FILE, and --model NAME if you know it.");
  }
  if (profile.model) {
    const int input_size = input_size_of(profile);
    profile.model = rescaled(std::move(*profile.model), input_size);
  }
  print_result(flags.path, to_json(profile).dump());
  print_status(profile_text(profile));
  return Exit::done;
}

} // namespace

Command profile_command() {
  const auto flags = std::make_shared<ProfileArgs>();
  return {
      "profile",
      "Run the probes and save a profile",
      {"profile --model resnet50 --data photos/ --epochs 90 -o job.json",
       "profile --loader train.py:make_loader --python .venv/bin/python -o job.json",
       "profile --model resnet50 --trace worker0.pt.trace.json.gz -o job.json"},
      describe(flags->workload,
               {{"GPU",
                 {{"--no-gpu-probe", "", "Leave this machine's GPU alone", &flags->no_gpu_probe},
                  {"--gpu", "ID", "The same as --trace-gpu", &flags->workload.evidence.trace_gpu,
                   false}}},
                {"Catalog", {catalog_flag(flags->catalogs)}},
                {"Output", {{"-o,--output", "FILE", "Default: standard output", &flags->path}}}}),
      [flags] { return run_profile(*flags); },
      {"train-cmd", "train-config", "model", "data", "samples", "epochs", "loader", "python",
       "trace", "output"}};
}

} // namespace advisor::cli
