#include "advisor/base/files.hpp"
#include "advisor/output/json.hpp"
#include "advisor/output/terminal.hpp"
#include "console.hpp"
#include "search_flags.hpp"
#include "workload_flags.hpp"

namespace advisor::cli {
namespace {

struct Flags {
  WorkloadFlags workload;
  TargetFlags target;
  MachineFilterFlags machines;
  SearchFlags search;
  OutputFlags output;
};

Exit run(const Flags& flags) {
  const bool json = wants_json(flags.output);
  protect_profile(flags.workload.profile, flags.output);
  const Catalog catalog = load_catalog(data_directory() / "catalogs");
  const Calibration calibration = load_calibration(data_directory() / "profiles");
  const SearchRequest request = parse_request(flags.target, flags.machines, flags.search, catalog);
  const Job job =
      resolve_job(build_profile(flags.workload, catalog, ModelIs::required), catalog, calibration);
  const Plan plan = recommend(job, request);
  warn_of_price_age(plan.prices_as_of);
  print_result(flags.output.path, json ? to_json(plan).dump() : plan_text(plan));
  if (plan.infeasible && (json || flags.output.path)) {
    print_error("nothing meets the target: " + plan.infeasible->reason + ".");
  }
  return plan.recommendation ? Exit::done : Exit::unmet;
}

} // namespace

Command recommend_command() {
  const auto flags = std::make_shared<Flags>();
  return {"recommend",
          "The cheapest configuration that meets the target, and the runners-up",
          {"recommend --model resnet50 --dataset imagenet-1k --epochs 90 --deadline 48h",
           "recommend --model resnet18 --data photos/ --epochs 30 --budget 50 --cloud aws"},
          {describe(flags->workload), describe(flags->target), describe(flags->machines),
           describe(flags->search), describe(flags->output)},
          [flags] { return run(*flags); }};
}

} // namespace advisor::cli
