#include "advisor/base/files.hpp"
#include "advisor/output/terminal.hpp"
#include "console.hpp"
#include "workload_flags.hpp"

namespace advisor::cli {
namespace {

struct Flags {
  WorkloadFlags workload;
  Text path;
};

Exit run(const Flags& flags) {
  wants_json({.path = flags.path});
  const Profile profile =
      build_profile(flags.workload, load_catalog(data_directory() / "catalogs"), ModelIs::optional);
  if (!profile.model && !profile.dataset && !profile.cpu_time && !profile.loader_probe) {
    throw InputError("there is nothing to profile. Give --data PATH or --loader FILE.py:FUNC, and "
                     "--model NAME if you know it.");
  }
  print_result(flags.path, to_json(profile).dump());
  print_status(profile_text(profile));
  return Exit::done;
}

} // namespace

Command profile_command() {
  const auto flags = std::make_shared<Flags>();
  return {"profile",
          "Run the probes and save a profile",
          {"profile --model resnet50 --data photos/ --epochs 90 -o job.json",
           "profile --loader train.py:make_loader --python .venv/bin/python -o job.json"},
          {describe(flags->workload),
           {"Output", {{"-o,--output", "FILE", "Default: standard output", &flags->path}}}},
          [flags] { return run(*flags); }};
}

} // namespace advisor::cli
