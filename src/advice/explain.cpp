#include "explain.hpp"

#include "advisor/search/software.hpp"

#include <algorithm>

namespace advisor {
namespace {

Finding explain_region(const Filters& filters, const Instance& instance) {
  if (filters.instances.empty()) {
    return {"none-in-region", {{"regions", filters.regions}}, "region"};
  }
  std::vector<std::string> regions(instance.offers.size());
  std::ranges::transform(instance.offers, regions.begin(), &Offer::region);
  std::ranges::sort(regions);
  return {"sold-elsewhere",
          {{"instance", instance.name}, {"regions", filters.regions}, {"others", regions}},
          "region"};
}

} // namespace

Finding explain_filter(const Job& job, const Filters& filters, const MachineType& type) {
  const Catalog& catalog = *job.catalog;
  const Instance& instance = *type.instance;
  switch (type.stopped_by) {
  case Constraint::instance:
    return {"not-sold-by-cloud",
            {{"clouds", filters.clouds}, {"instances", filters.instances}},
            "instance"};
  case Constraint::gpu:
    return filters.gpus.empty()
               ? Finding{"no-gpu-as-large", {{"gib", filters.least_gpu_gib}}, "gpu"}
               : Finding{"not-sold-with-gpu",
                         {{"instances", filters.instances},
                          {"clouds", filters.clouds},
                          {"gpus", filters.gpus}},
                         "gpu"};
  case Constraint::availability:
    return {"all-left-out",
            {{"instance", instance.name}, {"why", why_excluded(catalog, instance)}}};
  case Constraint::region:
    return explain_region(filters, instance);
  case Constraint::market:
    return {"none-in-market",
            {{"market", filters.markets.front()}, {"has_quota", !filters.quotas.empty()}},
            "market"};
  case Constraint::software: {
    const std::vector<Change> needed = builds_needed(catalog, instance);
    return {"needs-other-build",
            {{"instance", instance.name},
             {"is_trust", needed == std::vector{Change::marketplace}},
             {"change", needed.empty() ? "all" : name_of(needed.front())}},
            "allow"};
  }
  case Constraint::max_gpus:
    return {"too-many-gpus",
            {{"most", filters.max_gpus}, {"trials", job.schedule.trials > 1}},
            "max-gpus"};
  case Constraint::quota:
    return {"none-in-quota", {}, "quota"};
  case Constraint::storage:
    return {"none-with-storage", {{"tiers", filters.storage}}, "storage"};
  default:
    return {"none-of-cloud", {}, "cloud"};
  }
}

Finding explain_violation(const Target& target, int max_global_batch, const Setup& setup,
                          const Candidate& candidate) {
  const double percent = 100 * target.confidence;
  const Violation& violation = setup.standing.violation;
  switch (violation.constraint) {
  case Constraint::throughput:
    return {"too-slow",
            {{"rate", setup.tested.samples_per_s},
             {"unit", candidate.unit},
             {"percent", percent},
             {"asked", target.samples_per_s}},
            "throughput"};
  case Constraint::deadline:
    return {"past-deadline",
            {{"hours", setup.tested.hours}, {"percent", percent}, {"asked", target.deadline_hours}},
            "deadline"};
  case Constraint::budget:
    return {"over-budget",
            {{"usd", setup.tested.usd}, {"percent", percent}, {"asked", target.budget_usd}},
            "budget"};
  default:
    if (violation.constraint == Constraint::global_batch && violation.excess > 1) {
      return {"global-batch-too-large",
              {{"batch", candidate.global_batch}, {"most", max_global_batch}},
              "max-global-batch"};
    }
    return {"cannot-run-job", {{"why", candidate.misfit}}};
  }
}

Finding explain_loss(const Candidate& loser, const Candidate& winner, Objective objective) {
  const bool billed = loser.hours && loser.cost_usd && winner.cost_usd;
  const double usd = billed && objective == Objective::cost ? loser.cost_usd->mid : 0;
  return {"lost",
          {{"rate", loser.samples_per_s.mid},
           {"unit", loser.unit},
           {"winners_rate", winner.samples_per_s.mid},
           {"stage", loser.bottleneck},
           {"hours", billed ? loser.hours->mid : 0},
           {"usd", usd},
           {"more_usd", billed ? usd - winner.cost_usd->mid : 0}}};
}

Finding machines_of(const Candidate& candidate) {
  return {"machines",
          {{"nodes", candidate.nodes},
           {"market", candidate.market > Market::on_demand ? candidate.market : std::nullopt},
           {"instance", candidate.instance},
           {"region", has_region(candidate) ? candidate.region : ""}}};
}

} // namespace advisor
