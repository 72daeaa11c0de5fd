#include "advisor/base/files.hpp"
#include "advisor/output/json.hpp"
#include "advisor/output/terminal.hpp"
#include "console.hpp"
#include "machine_flags.hpp"
#include "workload_flags.hpp"

namespace advisor::cli {
namespace {

struct Flags {
  WorkloadFlags workload;
  MachineFlags machine;
  OutputFlags output;
};

Exit run(const Flags& flags) {
  const bool json = wants_json(flags.output);
  protect_profile(flags.workload.profile, flags.output);
  const Catalog catalog = load_catalog(data_directory() / "catalogs");
  const Calibration calibration = load_calibration(data_directory() / "profiles");
  ChosenMachine machine = choose_machine(flags.machine, catalog);
  const ModelIs need =
      machine.request.instance->gpu.empty() ? ModelIs::optional : ModelIs::required;
  Job job = resolve_job(build_profile(flags.workload, catalog, need), catalog, calibration);
  if (flags.machine.local) {
    measure_local(flags.machine, machine, job);
  }
  const Candidate candidate = predict_machine(job, machine.request);
  warn_of_price_age(candidate.price_origin.as_of);
  print_result(flags.output.path, json ? prediction_json(candidate, job.profile).dump()
                                       : prediction_text(candidate, job.profile));
  if (!candidate.misfit.empty() && (json || flags.output.path)) {
    print_error("the job does not fit: " + candidate.misfit + ".");
  }
  return candidate.misfit.empty() ? Exit::done : Exit::unmet;
}

} // namespace

Command predict_command() {
  const auto flags = std::make_shared<Flags>();
  return {"predict",
          "One configuration, stage by stage",
          {"predict --model resnet18 --dataset imagenet-1k --epochs 90 --instance g5.xlarge",
           "predict --model resnet50 --loader synthetic --gpu a100-sxm4-80gb --gpus 8",
           "predict --data photos/ --local"},
          {describe(flags->workload), describe(flags->machine), describe(flags->output)},
          [flags] { return run(*flags); }};
}

} // namespace advisor::cli
