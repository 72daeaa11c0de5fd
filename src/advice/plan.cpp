#include "advisor/advice/plan.hpp"

#include "advisor/search/search.hpp"
#include "advisor/workload/suitability.hpp"
#include "comparison.hpp"
#include "explain.hpp"
#include "neighbours.hpp"
#include "other_choices.hpp"
#include "question.hpp"
#include "savings.hpp"

#include <algorithm>
#include <utility>

namespace advisor {
namespace {

bool searches_spot(const Filters& filters) {
  return std::ranges::count(filters.markets, Market::spot) > 0;
}

// False if the constraint is not a filter that can be dropped.
bool relax(Filters& filters, Constraint constraint) {
  const auto drop = [](std::vector<std::string>& names) {
    return !std::exchange(names, {}).empty();
  };
  switch (constraint) {
  case Constraint::cloud:
  case Constraint::instance:
    return drop(filters.clouds);
  case Constraint::gpu:
  case Constraint::availability:
    return drop(filters.instances) || drop(filters.clouds) || drop(filters.gpus);
  case Constraint::region:
    return !std::exchange(filters.any_region, true);
  case Constraint::market:
    return std::exchange(filters.markets, {all_markets.begin(), all_markets.end()}).size() <
           all_markets.size();
  case Constraint::software:
    filters.allowed.insert(filters.allowed.end(),
                           {Change::arm, Change::old_gpus, Change::amd, Change::marketplace});
    return true;
  case Constraint::max_gpus:
    return std::exchange(filters.max_gpus, std::nullopt).has_value();
  case Constraint::quota:
    return !std::exchange(filters.ignores_quotas, true);
  case Constraint::storage:
    return drop(filters.storage);
  default:
    return false;
  }
}

// Those of the best plan on a large cluster; zero if there is none.
int enough_nodes(const Job& job, SearchRequest request) {
  constexpr int large_cluster = 64;
  if (request.filters.max_nodes >= large_cluster) {
    return 0;
  }
  request.filters.max_nodes = large_cluster;
  request.exhaustive = false;
  request.ceiling = unlimited;
  SearchCache cache;
  Search search(job, cache, request);
  const MachineType* first = search.next();
  return first != nullptr && first->best ? first->best->config.nodes : 0;
}

Infeasible explain_failure(const Job& job, SearchRequest request, const MachineType& furthest) {
  Infeasible failure{furthest.stopped_by};
  if (furthest.best) {
    const Candidate nearest = evaluate(job, furthest.best->config);
    const Finding why = explain_violation(request.target, max_global_batch(job, request.filters),
                                          *furthest.best, nearest);
    const bool needs_more_gpus = failure.constraint == Constraint::gpu_memory ||
                                 failure.constraint == Constraint::parallelism;
    failure.reason = {"nearest-misses",
                      {{"nodes", nearest.nodes},
                       {"instance", nearest.instance},
                       {"why", why},
                       {"enough_nodes", needs_more_gpus ? enough_nodes(job, request) : 0}},
                      why.field};
    failure.nearest = priced_if_it_fits(nearest);
    return failure;
  }
  failure.reason = explain_filter(job, request.filters, furthest);
  request.exhaustive = false;
  for (Constraint unmet = furthest.stopped_by; !failure.nearest && relax(request.filters, unmet);) {
    SearchCache cache;
    Search wider(job, cache, request);
    const MachineType& nearest = *wider.furthest();
    unmet = nearest.stopped_by;
    if (nearest.best) {
      failure.nearest = priced_if_it_fits(evaluate(job, nearest.best->config));
    }
  }
  return failure;
}

std::optional<LowestHourly> lowest_hourly(const Job& job, const SearchRequest& request,
                                          const MachineType* lowest, const Candidate& winner) {
  if (lowest == nullptr || !lowest->best ||
      lowest->lowest_usd_h * winner.nodes >= winner.usd_per_hour ||
      lowest->instance->name == winner.instance) {
    return std::nullopt;
  }
  const Candidate candidate = evaluate(job, lowest->best->config);
  return LowestHourly{candidate, lowest->stopped_by == Constraint::none
                                     ? explain_loss(candidate, winner, request.target.minimize)
                                     : explain_violation(request.target,
                                                         max_global_batch(job, request.filters),
                                                         *lowest->best, candidate)};
}

std::vector<Setup> distinct_setups(Search& search, int count) {
  std::vector<Setup> rows;
  while (std::ssize(rows) < count) {
    const MachineType* next = search.next();
    if (next == nullptr || !next->best) {
      break;
    }
    const Setup& setup = *next->best;
    if (std::ranges::none_of(rows, [&](const Setup& row) { return are_alike(row, setup); })) {
      rows.push_back(setup);
    }
  }
  return rows;
}

std::vector<Candidate> evaluate_all(const Job& job, const std::vector<Setup>& setups) {
  std::vector<Candidate> candidates;
  candidates.reserve(setups.size());
  for (const Setup& setup : setups) {
    candidates.push_back(evaluate(job, setup.config));
  }
  return candidates;
}

// A placement that is allowed, but for which the winner's GPUs have no room.
void warn_of_rejected_placements(const Job& job, const Filters& filters, const Setup& winner,
                                 std::vector<Finding>& warnings) {
  Configuration config = winner.config;
  const double gpus = config.instance->gpus * config.nodes;
  const auto unplaced = estimate_device(job.work, config, *job.catalog, *job.calibration);
  config.helpers = {};
  for (const Placement placement : {Placement::gpu_augment, Placement::gpu_decode}) {
    if (!allows(filters, placement) || why_not_placed(job.input, placement)) {
      continue;
    }
    config.placement = placement;
    const auto device = placed(job.input, unplaced, placement, gpus);
    if (check_device_fit(job.input, config, device, unlimited).constraint ==
        Constraint::gpu_memory) {
      warnings.push_back(
          {"placement-rejected",
           {{"placement", placement},
            {"instance", config.instance->name},
            {"why", misfit_of(job.input, job.work, *job.calibration, config, device)}},
           "allow"});
    }
  }
}

void warn_of_idle_flags(const Job& job, const Filters& filters, std::vector<Finding>& warnings) {
  if (job.profile.spot_life_s && !searches_spot(filters)) {
    warnings.push_back({"spot-life-unused", {}, "spot-life"});
  }
  const auto is_shared_tier = [&](const std::string& name) {
    return std::ranges::any_of(job.catalog->clouds, [&](const Cloud& cloud) {
      const StorageTier* tier = find_tier(cloud, name);
      return tier != nullptr && is_shared(*tier);
    });
  };
  const bool unshared = data_read_by(job.input) != nullptr && !filters.storage.empty() &&
                        std::ranges::none_of(filters.storage, is_shared_tier);
  for (const Placement placement : placements) {
    const auto why = placement == Placement::remote && unshared
                         ? Finding{"storage-not-shared"}
                         : why_not_placed(job.input, placement);
    if (allows(filters, placement) && why && filters.allowed.size() < spellings(Change{}).size()) {
      warnings.push_back({"allow-unused", {{"change", placement}, {"why", why}}, "allow"});
    }
  }
}

void warn_of_unlisted_quota(const Filters& filters, const Candidate& winner,
                            std::vector<Finding>& warnings) {
  for (const QuotaNeed& need : winner.quota) {
    if (need.ask_for && std::ranges::count(filters.quotas, winner.cloud, &QuotaLimit::cloud) > 0) {
      warnings.push_back(
          {"quota-unlisted", {{"name", need.name}, {"needed", need.needed}}, "quota"});
    }
  }
}

void warn_of_one_process(const Job& job, const Candidate& winner, std::vector<Finding>& warnings) {
  if (job.profile.source && job.profile.source->is_one_process &&
      winner.nodes * winner.gpus_per_node > 1) {
    warnings.push_back({"rehearsal-one-process", {}, "max-gpus"});
  }
}

// One epoch is the default, and what wins it need not win a long run.
void warn_of_one_epoch(const Job& job, const Candidate& winner, std::vector<Finding>& warnings) {
  if (job.profile.epochs == 1 && winner.hours &&
      winner.hours_by_phase.training < 0.7 * (winner.hours->mid - winner.hours_by_phase.waiting)) {
    warnings.push_back({"one-epoch", {}, "epochs"});
  }
}

std::vector<Finding> not_modelled(const Job& job, const Filters& filters) {
  const auto& dataset = job.input.dataset;
  const bool language = is_language_model(work_of(job.work).model);
  constexpr double minutes_of_download_gib = 10;
  const auto all = std::to_array<std::pair<bool, Finding>>({
      {true, Finding{"gap-quota", {{"has_quota", !filters.quotas.empty()}}}},
      {true, Finding{"gap-tax"}},
      {true, Finding{"gap-convergence"}},
      {!language && !job.training.recipe.compile, Finding{"gap-compiling"}},
      {job.training.recipe.compile || (language && allows(filters, Change::compile)),
       Finding{"gap-compile-time"}},
      {experts_in(work_of(job.work).model) > 0, Finding{"gap-routing"}},
      {dataset && job.profile.data_location.cloud.empty(), Finding{"gap-upload"}},
      {job.input.pipeline && !job.profile.cpu_time && !job.profile.loader_probe,
       Finding{"gap-augmentation"}},
      {!dataset, Finding{"gap-storage"}},
      {job.schedule.validation_samples == 0, Finding{"gap-validation"}},
      {job.training.files.loaded_gib > minutes_of_download_gib, Finding{"gap-weights"}},
      {searches_spot(filters), Finding{"gap-spot-capacity"}},
  });
  std::vector<Finding> gaps;
  for (const auto& [applies, gap] : all) {
    if (applies) {
      gaps.push_back(gap);
    }
  }
  return gaps;
}

void check_answerable(const Job& job, const Target& target) {
  work_of(job.work);
  if ((target.deadline_hours || target.budget_usd) && !job.schedule.samples) {
    throw InputError(Finding{"target-needs-length"});
  }
}

} // namespace

std::vector<Finding> findings_of(const Plan& plan) {
  std::vector<Finding> all = plan.warnings;
  if (plan.infeasible) {
    all.push_back(with_severity(plan.infeasible->reason, Severity::error));
  }
  if (const auto& best = plan.recommendation) {
    all.insert(all.end(), best->assumptions.begin(), best->assumptions.end());
  }
  std::ranges::stable_sort(all, std::greater(), &Finding::severity);
  return all;
}

std::optional<double> saving_usd(const Plan& plan) {
  if (!plan.current || !plan.current->cost_usd || plan.current->misfit || !plan.recommendation ||
      !plan.recommendation->cost_usd) {
    return std::nullopt;
  }
  return plan.current->cost_usd->mid - plan.recommendation->cost_usd->mid;
}

Plan recommend(const Job& given, const SearchRequest& asked) {
  check_answerable(given, asked.target);
  const Question question = question_of(given, asked);
  const Job& job = question.job;
  const SearchRequest& request = question.request;
  SearchCache cache;
  Search search(job, cache, request);
  Plan plan{.workload = job.profile,
            .request = request,
            .prices_digest = prices_digest(*job.catalog),
            .warnings = warnings_of(job.profile),
            .not_modelled = not_modelled(job, request.filters)};
  warn_of_idle_flags(job, request.filters, plan.warnings);
  const std::vector<Setup> best = distinct_setups(search, request.top);
  std::vector<Candidate> rows = evaluate_all(job, best);
  if (!rows.empty()) {
    plan.recommendation = rows.front();
    plan.alternatives.assign(rows.begin() + 1, rows.end());
    warn_of_rejected_placements(job, request.filters, best.front(), plan.warnings);
    plan.fallbacks = fallbacks_among(job, request.target, best.front().config, best);
    plan.vcpu_curve = vcpu_curve(job, best.front().config);
    if (rows.front().market != Market::spot && searches_spot(request.filters)) {
      plan.on_spot = on_spot(job, request.filters, best.front().config);
    }
    warn_of_unlisted_quota(request.filters, rows.front(), plan.warnings);
    warn_of_one_process(job, rows.front(), plan.warnings);
    warn_of_one_epoch(job, rows.front(), plan.warnings);
    plan.tie = tie_among(job, rows, request.target.minimize);
    plan.lowest_hourly = lowest_hourly(job, request, search.lowest_hourly(), rows.front());
  } else if (const MachineType* furthest = search.furthest()) {
    const Infeasible failure = explain_failure(job, request, *furthest);
    plan.infeasible = failure;
    if (failure.nearest) {
      rows.push_back(*failure.nearest);
    }
  } else {
    throw InputError(Finding{"empty-catalog"});
  }
  plan.frontier = evaluate_all(job, search.frontier());
  plan.configurations = search.configurations();
  if (!plan.infeasible || plan.infeasible->constraint >= Constraint::shards ||
      plan.infeasible->constraint == Constraint::software ||
      plan.infeasible->constraint == Constraint::quota) {
    plan.suggestions = find_savings(job, cache, request, plan.recommendation);
  }
  if (!best.empty()) {
    plan.other_choices = other_choices(job, cache, request, best.front());
  }
  if (!rows.empty()) {
    plan.warnings.insert(plan.warnings.end(), rows.front().warnings.begin(),
                         rows.front().warnings.end());
  }
  for (const Candidate& row : rows) {
    plan.prices_as_of = earlier_date(plan.prices_as_of, row.price_as_of);
  }
  return plan;
}

} // namespace advisor
