#include "account_flags.hpp"
#include "advisor/advice/cluster.hpp"
#include "advisor/advice/current.hpp"
#include "advisor/output/export.hpp"
#include "advisor/output/json.hpp"
#include "advisor/output/terminal.hpp"
#include "advisor/output/wording.hpp"
#include "console.hpp"
#include "machine_flags.hpp"
#include "search_flags.hpp"
#include "workload_flags.hpp"

#include <algorithm>

namespace advisor::cli {
namespace {

struct RecommendArgs {
  WorkloadFlags workload;
  TargetFlags target;
  MachineFilterFlags machines;
  SearchFlags search;
  AccountFlags account;
  MachineFlags current;
  PriceFlags prices;
  OutputFlags output;
  bool details = false;
};

std::vector<FlagGroup> groups_of(RecommendArgs& flags) {
  return describe(
      flags.workload,
      {describe(flags.target),
       describe(flags.machines),
       describe(flags.search),
       describe(flags.account),
       {"Today",
        {{"--current", "INSTANCE", "What you run now, to show the saving", &flags.current.instance},
         {"--current-nodes", "N", "How many of it; default: as calibrated, or 1",
          &flags.current.nodes},
         {"--current-storage", "TIER",
          "What it reads from; default: as calibrated, or the cheapest", &flags.current.storage},
         {"--current-workers", "N", "Its loader workers; default: as calibrated, or the best count",
          &flags.current.workers}}},
       describe(flags.prices),
       describe(flags.output, flags.details, "Print all that the short answer leaves out")});
}

// All that the answer depends on, whether it was typed or came from a config file.
Texts question_of(RecommendArgs flags) {
  flags.output = {};
  flags.details = false;
  flags.search.exhaustive = false;
  return settings_of(groups_of(flags));
}

ShortAnswer answer_to(const RecommendArgs& flags, const Plan& plan, const Job& job, bool is_saved) {
  if (flags.details) {
    return {plan_text(plan, question_of(flags))};
  }
  return short_answer(plan, {question_of(flags), is_saved ? flags.output.path.value_or("") : "",
                             usual_export_target(plan, *job.catalog, *job.calibration)});
}

Exit run_recommend(const RecommendArgs& flags) {
  auto [json, catalog, calibration] = Basics(flags.prices, flags.output);
  SearchRequest request = parse_request(flags.target, flags.machines, flags.search, catalog);
  if ((flags.current.nodes || flags.current.storage || flags.current.workers) &&
      !flags.current.instance) {
    throw InputError("--current-nodes, --current-storage and --current-workers describe --current "
                     "INSTANCE. Give that too.");
  }
  const auto current =
      flags.current.instance ? std::optional(choose_machine(flags.current, catalog)) : std::nullopt;
  request.filters.quotas = load_quotas(flags.account, catalog, request.filters.regions);
  const std::optional<Cluster> cluster = load_cluster(flags.account, catalog);
  std::optional<HeldWarnings> held(std::in_place);
  const Profile profile = build_profile(flags.workload, catalog, Purpose::gpu_prediction);
  const Job job = resolve_job(profile, catalog, calibration);
  request = with_unit_of(job.profile, flags.target, request);
  Plan plan = recommend(job, request);
  if (cluster) {
    plan.slurm = ask_cluster(profile, catalog, calibration, *cluster, request);
    plan.warnings.insert(plan.warnings.begin(), cluster->warnings.begin(), cluster->warnings.end());
  }
  const bool is_met = plan.recommendation || (plan.slurm && plan.slurm->request);
  if (current) {
    plan.current =
        predict_current(job, current->request, flags.current.nodes.has_value(), request.filters);
  }
  if (!is_met && plan.infeasible) {
    plan.remedies = find_remedies(job, request, *plan.infeasible);
  }
  const bool to_file = flags.output.path && flags.output.path != "-";
  const bool on_terminal = has_terminal_beside(flags.output.path);
  const bool is_read = on_terminal || (!json && !to_file); // and so shows the warnings itself
  if (is_read) {
    held->forget(sentences_of(plan.warnings));
  }
  held.reset();
  check_price_age(flags.prices, plan.prices_as_of);
  const ShortAnswer answer =
      json && !on_terminal ? ShortAnswer{} : answer_to(flags, plan, job, json);
  if (is_read) {
    std::ranges::for_each(answer.grave_left_out, print_warning);
  }
  print_result(flags.output.path, json ? to_json(plan).dump() : answer.text);
  if (on_terminal) {
    print_on_terminal(answer.text);
  } else if (!is_met && plan.infeasible && !is_read) {
    print_error("nothing meets the target: " + sentence_of(plan.infeasible->reason) + ".");
  }
  return is_met ? Exit::done : Exit::unmet;
}

} // namespace

Command recommend_command() {
  const auto flags = std::make_shared<RecommendArgs>();
  return {"recommend",
          "The cheapest configuration that meets the target, and the runners-up",
          {"recommend --deadline 24h -- python train.py --data photos/ --batch-size 128",
           "recommend --train-config qlora.yml --budget 50",
           "recommend --model Qwen/Qwen3-8B --data chats.jsonl --lora 16 --quantize nf4",
           "recommend --model resnet50 --dataset imagenet-1k --epochs 90 --deadline 48h",
           "recommend --model resnet18 --data photos/ --epochs 30 --cloud aws -o plan.json"},
          groups_of(*flags),
          [flags] { return run_recommend(*flags); },
          {"train-cmd", "train-config", "model", "data", "dataset", "samples", "epochs",
           "batch-size", "global-batch", "precision", "deadline", "budget", "cloud", "gpu",
           "market", "allow", "details", "output"}};
}

} // namespace advisor::cli
