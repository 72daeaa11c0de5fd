
#include "advisor/output/json.hpp"
#include "advisor/output/terminal.hpp"
#include "console.hpp"
#include "machine_flags.hpp"
#include "workload_flags.hpp"

namespace advisor::cli {
namespace {

struct PredictArgs {
  WorkloadFlags workload;
  MachineFlags machine;
  Text sweep;
  PriceFlags prices;
  OutputFlags output;
  bool details = false;
};

Exit run_predict(const PredictArgs& flags) {
  auto [json, catalog, calibration] = Basics(flags.prices, flags.output);
  ChosenMachine machine = choose_machine(flags.machine, catalog);
  const auto swept =
      flags.sweep ? std::optional(parse_name<Swept>(*flags.sweep, "--sweep")) : std::nullopt;
  const Purpose purpose =
      machine.request.instance->gpu.empty() ? Purpose::cpu_prediction : Purpose::gpu_prediction;
  Job job = resolve_job(build_profile(flags.workload, catalog, purpose), catalog, calibration);
  if (flags.machine.local) {
    measure_local(flags.machine, machine, job);
  }
  if (swept) {
    const Sweep sweep = sweep_machine(job, machine.request, *swept);
    check_price_age(flags.prices, sweep.rows.front().price_as_of);
    print_result(flags.output.path,
                 json ? sweep_json(sweep, job.profile).dump() : sweep_text(sweep, job.profile));
    return sweep.best ? Exit::done : Exit::unmet;
  }
  const Candidate candidate = predict_machine(job, machine.request);
  check_price_age(flags.prices, candidate.price_as_of);
  print_result(flags.output.path, json ? prediction_json(candidate, job.profile).dump()
                                       : prediction_text(candidate, job.profile) +
                                             (flags.details ? prediction_details(candidate) : ""));
  if (candidate.misfit && (json || flags.output.path)) {
    print_error("the job does not fit: " + misfit_phrase(candidate) + ".");
  }
  return !candidate.misfit ? Exit::done : Exit::unmet;
}

} // namespace

Command predict_command() {
  const auto flags = std::make_shared<PredictArgs>();
  return {"predict",
          "One configuration, stage by stage",
          {"predict --model resnet18 --dataset imagenet-1k --epochs 90 --instance g5.xlarge",
           "predict --model resnet50 --loader synthetic --gpu a100-sxm4-80gb --gpus 8",
           "predict --data photos/ --local"},
          describe(flags->workload,
                   {describe(flags->machine),
                    {"Sweep",
                     {{"--sweep", "WHAT", "Vary vcpus, workers, nodes, storage or placement",
                       &flags->sweep}}},
                    describe(flags->prices),
                    describe(flags->output, flags->details,
                             "Also print the recipe, and GPU memory by kind")}),
          [flags] { return run_predict(*flags); },
          {"model", "data", "dataset", "profile", "samples", "epochs", "batch-size", "instance",
           "gpu", "gpus", "nodes", "sweep", "output"}};
}

} // namespace advisor::cli
