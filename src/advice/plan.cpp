#include "advisor/advice/plan.hpp"

#include "comparison.hpp"
#include "explain.hpp"
#include "neighbours.hpp"
#include "advisor/search/search.hpp"
#include "suggestions.hpp"

#include <fmt/core.h>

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
    return std::exchange(filters.markets, {Market::on_demand, Market::spot}).size() < 2;
  case Constraint::software:
    filters.allowed.insert(filters.allowed.end(), {Change::arm, Change::old_gpus});
    return true;
  case Constraint::storage:
    return drop(filters.storage);
  default:
    return false;
  }
}

Infeasible explain_failure(const Job& job, SearchRequest request, const Entrant& furthest) {
  Infeasible failure{furthest.stopped_by};
  if (furthest.best) {
    const Candidate nearest = evaluate(job, furthest.best->config);
    failure.reason = fmt::format("the nearest, {} x {}, {}", nearest.nodes, nearest.instance,
                                 explain_violation(job, request, *furthest.best, nearest));
    failure.nearest = priced_if_it_fits(nearest);
    return failure;
  }
  failure.reason = explain_filter(job, request.filters, furthest);
  request.exhaustive = false;
  for (Constraint unmet = furthest.stopped_by; !failure.nearest && relax(request.filters, unmet);) {
    Search wider(job, request);
    const Entrant& nearest = *wider.furthest();
    unmet = nearest.stopped_by;
    if (nearest.best) {
      failure.nearest = priced_if_it_fits(evaluate(job, nearest.best->config));
    }
  }
  return failure;
}

std::optional<LowestHourly> lowest_hourly(const Job& job, const SearchRequest& request,
                                          const Entrant* lowest, const Candidate& winner) {
  if (lowest == nullptr || !lowest->best ||
      lowest->lowest_usd_h * winner.nodes >= winner.usd_per_hour ||
      lowest->instance->name == winner.instance) {
    return std::nullopt;
  }
  const Candidate candidate = evaluate(job, lowest->best->config);
  return LowestHourly{candidate, lowest->stopped_by == Constraint::none
                                     ? explain_loss(candidate, winner, request.target.minimize)
                                     : explain_violation(job, request, *lowest->best, candidate)};
}

std::vector<Setup> distinct_setups(Search& search, int count) {
  std::vector<Setup> rows;
  while (std::ssize(rows) < count) {
    const Entrant* next = search.next();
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
                                 std::vector<std::string>& warnings) {
  Configuration config = winner.config;
  const double gpus = config.instance->gpus * config.nodes;
  const auto unplaced = estimate_device(job, *config.instance, config.nodes);
  config.helpers = {};
  for (const Placement placement : {Placement::gpu_augment, Placement::gpu_decode}) {
    if (!allows(filters, placement) || !why_not_placed(job, placement).empty()) {
      continue;
    }
    config.placement = placement;
    const auto device = placed(job, unplaced, placement, gpus);
    if (check_device_fit(job, config, device, unlimited).constraint == Constraint::gpu_memory) {
      warnings.push_back(fmt::format("{} was rejected on {}: {}.", name_of(placement),
                                     config.instance->name, explain_misfit(job, config, device)));
    }
  }
}

void warn_of_idle_flags(const Job& job, const Filters& filters,
                        std::vector<std::string>& warnings) {
  if (job.profile.spot_life_s && !searches_spot(filters)) {
    warnings.emplace_back("--spot-life has no effect on demand. Give --market any.");
  }
  const auto is_shared_tier = [&](const std::string& name) {
    return std::ranges::any_of(job.catalog->clouds, [&](const Cloud& cloud) {
      const StorageTier* tier = find_tier(cloud, name);
      return tier != nullptr && is_shared(*tier);
    });
  };
  const bool unshared = data_read_by(job) != nullptr && !filters.storage.empty() &&
                        std::ranges::none_of(filters.storage, is_shared_tier);
  for (const Placement placement : placements) {
    const std::string_view why = placement == Placement::remote && unshared
                                     ? "helpers cannot read that --storage"
                                     : why_not_placed(job, placement);
    if (allows(filters, placement) && !why.empty() &&
        filters.allowed.size() < spellings(Change{}).size()) {
      warnings.push_back(fmt::format("--allow {} has no effect: {}.", name_of(placement), why));
    }
  }
}

// One epoch is the default, and what wins it need not win a long run.
void warn_of_one_epoch(const Job& job, const Candidate& winner,
                       std::vector<std::string>& warnings) {
  if (job.profile.epochs == 1 && winner.hours &&
      winner.hours_by_phase.training < 0.7 * winner.hours->mid) {
    warnings.emplace_back("this is the bill for one epoch, much of which is start-up and staging. "
                          "Give --epochs if the job is longer: another machine may win.");
  }
}

std::vector<std::string> not_modelled(const Job& job, const Filters& filters) {
  std::vector<std::string> gaps = {"quota and capacity", "tax and unstated discounts",
                                   "how the global batch changes convergence",
                                   "torch.compile and fused kernels"};
  if (data_read_by(job) != nullptr && job.profile.data_location.cloud.empty()) {
    gaps.emplace_back(
        "moving your data to the object store that it is read from (see --data-location)");
  }
  if (job.pipeline && !job.profile.cpu_time && !job.profile.loader_probe) {
    gaps.emplace_back("augmentation beyond crop and flip");
  }
  if (const DatasetSummary* dataset = data_read_by(job);
      dataset == nullptr || dataset->validation_samples == 0) {
    gaps.emplace_back(dataset == nullptr ? "storage and validation" : "validation");
  }
  if (constexpr double minutes_of_download_gib = 10;
      job.files.loaded_gib > minutes_of_download_gib) {
    gaps.emplace_back("the time to download and load the weights");
  }
  if (searches_spot(filters)) {
    gaps.emplace_back("waiting for spot capacity after an interruption");
  }
  return gaps;
}

// All that is known of an unnamed model's memory is that it fitted where it was measured.
SearchRequest with_gpus_known_to_fit(const Job& job, SearchRequest request) {
  if (!job.model_stands_in || !request.filters.gpus.empty() || !request.filters.instances.empty()) {
    return request;
  }
  request.filters.least_gpu_gib = unlimited;
  for (const GpuAnchor& anchor : job.anchors) {
    request.filters.least_gpu_gib = std::min(request.filters.least_gpu_gib, anchor.gpu->memory_gib);
  }
  return request;
}

void check_answerable(const Job& job, const Target& target) {
  model_of(job);
  if ((target.deadline_hours || target.budget_usd) && !samples_of(job.profile)) {
    throw InputError(
        "a deadline or a budget needs the job's length. Give --samples N, or a dataset.");
  }
}

} // namespace

std::optional<double> saving_usd(const Plan& plan) {
  if (!plan.current || !plan.current->cost_usd || !plan.current->misfit.empty() ||
      !plan.recommendation || !plan.recommendation->cost_usd) {
    return std::nullopt;
  }
  return plan.current->cost_usd->mid - plan.recommendation->cost_usd->mid;
}

Plan recommend(const Job& given, const SearchRequest& asked) {
  check_answerable(given, asked.target);
  // A job that runs out of memory is not merely late, so a lower confidence does not loosen this.
  Job job = given;
  job.memory_z = std::max(job.memory_z, normal_quantile(asked.target.confidence));
  const SearchRequest request = with_gpus_known_to_fit(job, asked);
  Search search(job, request);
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
      plan.on_spot = on_spot(job, best.front().config);
    }
    warn_of_one_epoch(job, rows.front(), plan.warnings);
    plan.tie = tie_among(job, rows, request.target.minimize);
    plan.lowest_hourly = lowest_hourly(job, request, search.lowest_hourly(), rows.front());
  } else if (const Entrant* furthest = search.furthest()) {
    const Infeasible failure = explain_failure(job, request, *furthest);
    plan.infeasible = failure;
    if (failure.nearest) {
      rows.push_back(*failure.nearest);
    }
  } else {
    throw InputError("the catalog has no machines.");
  }
  plan.frontier = evaluate_all(job, search.frontier());
  plan.configurations = search.configurations();
  if (!plan.infeasible || plan.infeasible->constraint >= Constraint::shards ||
      plan.infeasible->constraint == Constraint::software) {
    plan.suggestions = suggest_changes(job, request, plan.recommendation);
  }
  if (!rows.empty()) {
    plan.warnings.insert(plan.warnings.end(), rows.front().warnings.begin(),
                         rows.front().warnings.end());
  }
  for (const Candidate& row : rows) {
    plan.prices_as_of = earlier_date(plan.prices_as_of, row.price_origin.as_of);
  }
  return plan;
}

} // namespace advisor
