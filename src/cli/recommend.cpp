
#include "advisor/output/json.hpp"
#include "advisor/output/terminal.hpp"
#include "console.hpp"
#include "machine_flags.hpp"
#include "search_flags.hpp"
#include "workload_flags.hpp"

namespace advisor::cli {
namespace {

struct RecommendArgs {
  WorkloadFlags workload;
  TargetFlags target;
  MachineFilterFlags machines;
  SearchFlags search;
  MachineFlags current;
  PriceFlags prices;
  OutputFlags output;
};

// Today's machine is taken to be beside the data, or else in a region that was asked for.
MachineRequest at_home(MachineRequest machine, const Filters& filters, const Profile& profile) {
  std::vector<std::string> regions = filters.regions;
  regions.insert(regions.begin(), profile.data_location.region);
  for (const std::string& region : regions) {
    if (const Offer* offer = find_offer(*machine.instance, region);
        offer != nullptr && offer->on_demand_usd_h) {
      machine.offer = offer;
      break;
    }
  }
  return machine;
}

// What the flags leave open is as it was in the calibrated run, if that was on this machine.
MachineRequest as_last_run(MachineRequest machine, const MachineFlags& flags, const Job& job) {
  const auto& last = job.profile.corrections.last_run;
  if (!last || last->instance != machine.instance->name) {
    return machine;
  }
  machine.nodes = flags.nodes ? machine.nodes : last->nodes;
  machine.workers = machine.workers.value_or(last->workers);
  if (machine.storage == nullptr && data_read_by(job) != nullptr) {
    machine.storage = find_tier(*machine.cloud, last->storage);
  }
  return machine;
}

Exit run_recommend(const RecommendArgs& flags) {
  auto [json, catalog, calibration] = Basics(flags.prices, flags.output);
  const SearchRequest request = parse_request(flags.target, flags.machines, flags.search, catalog);
  if ((flags.current.nodes || flags.current.storage || flags.current.workers) &&
      !flags.current.instance) {
    throw InputError("--current-nodes, --current-storage and --current-workers describe --current "
                     "INSTANCE. Give that too.");
  }
  const auto current =
      flags.current.instance ? std::optional(choose_machine(flags.current, catalog)) : std::nullopt;
  const Job job = resolve_job(build_profile(flags.workload, catalog, Purpose::gpu_prediction),
                              catalog, calibration);
  Plan plan = recommend(job, with_unit_of(job.profile, flags.target, request));
  if (current) {
    const MachineRequest today = as_last_run(current->request, flags.current, job);
    plan.current =
        priced_if_it_fits(predict_machine(job, at_home(today, request.filters, job.profile)));
  }
  check_price_age(flags.prices, plan.prices_as_of);
  print_result(flags.output.path, json ? to_json(plan).dump() : plan_text(plan));
  if (plan.infeasible && (json || flags.output.path)) {
    print_error("nothing meets the target: " + plan.infeasible->reason + ".");
  }
  return plan.recommendation ? Exit::done : Exit::unmet;
}

} // namespace

Command recommend_command() {
  const auto flags = std::make_shared<RecommendArgs>();
  return {"recommend",
          "The cheapest configuration that meets the target, and the runners-up",
          {"recommend --model resnet50 --dataset imagenet-1k --epochs 90 --deadline 48h",
           "recommend --model resnet18 --data photos/ --epochs 30 --budget 50 --cloud aws"},
          describe(flags->workload,
                   {describe(flags->target),
                    describe(flags->machines),
                    describe(flags->search),
                    {"Today",
                     {{"--current", "INSTANCE", "What you run now, to show the saving",
                       &flags->current.instance},
                      {"--current-nodes", "N", "How many of it; default: as calibrated, or 1",
                       &flags->current.nodes},
                      {"--current-storage", "TIER",
                       "What it reads from; default: as calibrated, or the cheapest",
                       &flags->current.storage},
                      {"--current-workers", "N",
                       "Its loader workers; default: as calibrated, or the best count",
                       &flags->current.workers}}},
                    describe(flags->prices),
                    describe(flags->output)}),
          [flags] { return run_recommend(*flags); }};
}

} // namespace advisor::cli
