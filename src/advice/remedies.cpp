// What to ask instead, where nothing meets the target. Each remedy is the search again, as
// `recommend` would run it with the changed flags.

#include "advisor/advice/plan.hpp"
#include "advisor/search/search.hpp"
#include "advisor/workload/evidence.hpp"
#include "question.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

namespace advisor {
namespace {

constexpr int most_nodes_tried = 64;
constexpr int most_gpus_tried = 1'000'000;
constexpr double small_stretch = 1.25; // of the target, which is then less than lifting a filter

struct Met {
  Outcome tested;
  Candidate candidate;
};

std::optional<Met> best_for(const Job& given, const SearchRequest& asked) {
  Question question = question_of(given, asked);
  question.request.exhaustive = false;
  question.request.ceiling = unlimited;
  SearchCache cache;
  Search search(question.job, cache, question.request);
  const MachineType* first = search.next();
  if (first == nullptr || !first->best) {
    return std::nullopt;
  }
  return Met{first->best->tested, evaluate(question.job, first->best->config)};
}

// A request that has been changed, with the flags that change it so.
struct Reworded {
  SearchRequest request;
  std::vector<std::string> settings;
  std::vector<std::string> dropped;
  double stretch = 1; // the most that a term of the target has moved, as a factor
};

struct TargetTerm {
  std::string_view key;
  std::optional<double> Target::* limit;
  double Outcome::* figure;
  bool is_floor;
  Objective minimize;
};

constexpr auto target_terms = std::to_array<TargetTerm>(
    {{"throughput", &Target::samples_per_s, &Outcome::samples_per_s, true, Objective::time},
     {"deadline", &Target::deadline_hours, &Outcome::hours, false, Objective::time},
     {"budget", &Target::budget_usd, &Outcome::usd, false, Objective::cost}});

// To three digits, on the side on which it is still met.
double rounded_outward(double value, bool down, double least_step) {
  const double step = std::max(std::pow(10, std::floor(std::log10(value)) - 2), least_step);
  constexpr double clear = 1e-6; // of what parsing it again may lose
  return step * (down ? std::floor(value / step - clear) : std::ceil(value / step + clear));
}

void set_term(Reworded& asked, const TargetTerm& term, double figure) {
  const bool is_time = term.figure == &Outcome::hours;
  const double per_unit = is_time && figure < 2 ? 60 : 1;
  const double least_step = term.is_floor ? 0 : !is_time ? 0.01 : per_unit > 1 ? 1 : 0.1;
  const double value = rounded_outward(figure * per_unit, term.is_floor, least_step);
  asked.request.target.*term.limit = value / per_unit;
  asked.settings.push_back(fmt::format("{}={:.12g}{}", term.key, value,
                                       !is_time       ? ""
                                       : per_unit > 1 ? "m"
                                                      : "h"));
}

// The best figure that anything reaches while the rest of the request holds.
std::optional<double> best_figure(const Job& job, SearchRequest request, const TargetTerm& term) {
  constexpr double better = 0.995;
  constexpr double no_limit = 1e18;
  request.target.minimize = term.minimize;
  // Not unset, since only a request with a limit is tested at its confidence.
  request.target.*term.limit = term.is_floor ? 1 / no_limit : no_limit;
  std::optional<double> best;
  // The search ranks by the middle of each range, and the target holds of its end.
  while (const auto met = best_for(job, request)) {
    best = met->tested.*term.figure;
    if (*best <= 0) {
      return std::nullopt;
    }
    request.target.*term.limit = term.is_floor ? *best / better : *best * better;
  }
  return best;
}

// Moves the term as little as will do, which may be not at all. False if no value will.
bool stretch_term(const Job& job, Reworded& asked, const TargetTerm& term, double wanted) {
  const auto figure = best_figure(job, asked.request, term);
  if (!figure) {
    return false;
  }
  asked.request.target.*term.limit = wanted;
  if (const double factor = term.is_floor ? wanted / *figure : *figure / wanted; factor > 1) {
    set_term(asked, term, *figure);
    asked.stretch = std::max(asked.stretch, factor);
  }
  return true;
}

SearchRequest without_limits(SearchRequest request) {
  request.target = {.minimize = request.target.minimize, .confidence = request.target.confidence};
  return request;
}

// The one term that has to move least; or else each in turn, as the later ones are put back.
std::optional<Reworded> with_target_stretched(const Job& job, const Reworded& asked) {
  const Target& target = asked.request.target;
  std::optional<Reworded> least;
  for (const TargetTerm& term : target_terms) {
    Reworded one = asked;
    if (const auto wanted = target.*term.limit; wanted && stretch_term(job, one, term, *wanted) &&
                                                (!least || one.stretch < least->stretch)) {
      least = one;
    }
  }
  if (least) {
    return least;
  }
  Reworded all = asked;
  all.request = without_limits(asked.request);
  for (const TargetTerm& term : target_terms) {
    if (const auto wanted = target.*term.limit; wanted && !stretch_term(job, all, term, *wanted)) {
      return std::nullopt;
    }
  }
  return all;
}

struct Lift {
  std::string key;
  std::function<void(Reworded&)> make;
};

template <class Enum>
std::string assignment(std::string_view key, const std::vector<Enum>& values) {
  std::vector<std::string> names(values.size());
  std::ranges::transform(values, names.begin(), name_of<Enum>);
  return fmt::format("{}={}", key, join(names, ","));
}

template <class Value> Lift lift_of(const char* key, Value Filters::* filter) {
  return {key, [=](Reworded& asked) {
            asked.request.filters.*filter = {};
            asked.dropped.emplace_back(key);
          }};
}

Lift lift_to_market(Market market) {
  return {"market", [=](Reworded& asked) {
            std::vector<Market>& markets = asked.request.filters.markets;
            markets.insert(std::ranges::upper_bound(markets, market), market);
            std::erase_if(asked.settings,
                          [](const auto& old) { return old.starts_with("market="); });
            asked.settings.push_back(assignment("market", markets));
          }};
}

Lift lift_to_allow(Change change) {
  return {"allow", [=](Reworded& asked) {
            asked.request.filters.allowed.push_back(change);
            std::erase_if(asked.settings,
                          [](const auto& old) { return old.starts_with("allow="); });
            asked.settings.push_back(assignment("allow", asked.request.filters.allowed));
          }};
}

Lift lift_to_batch(const Job& job, int batch) {
  return {"batch-size", [&job, batch](Reworded& asked) {
            Recipe recipe = job.training.recipe;
            recipe.batch_size = batch;
            asked.request.recipes = {recipe};
            std::erase_if(asked.settings, [](const std::string& old) {
              return old.starts_with("batch-size=") || old.starts_with("measured-with=");
            });
            asked.settings.push_back(fmt::format("batch-size={}", batch));
            std::ranges::move(measured_with(work_of(job.work).given_with, recipe),
                              std::back_inserter(asked.settings));
          }};
}

// Those that give up least come first, but the one that the failure names comes before all.
std::vector<Lift> lifts_for(const Job& job, const Filters& filters, const Infeasible& failure) {
  std::vector<Lift> lifts;
  const auto add = [&](bool applies, Lift lift) {
    if (applies) {
      lifts.push_back(std::move(lift));
    }
  };
  const auto lacks = [&](Market market) {
    return std::ranges::count(filters.markets, market) == 0;
  };
  const Constraint missed = failure.constraint;
  const Recipe& recipe = job.training.recipe;
  if ((missed == Constraint::gpu_memory || missed == Constraint::host_memory ||
       missed == Constraint::global_batch) &&
      (recipe.batch_size || !is_language_model(work_of(job.work).model))) {
    for (int batch = job.training.usual_batch / 2; batch >= 1; batch /= 2) {
      add(recipe.global_batch.value_or(batch) % batch == 0, lift_to_batch(job, batch));
    }
  }
  add(!filters.storage.empty(), lift_of("storage", &Filters::storage));
  // Azure's listing names no region, so its quotas could move with the regions that are asked for.
  const bool has_loose_quota = std::ranges::count(filters.quotas, "azure", &QuotaLimit::cloud) > 0;
  add(!filters.any_region && !has_loose_quota, {"region", [](Reworded& asked) {
                                                  asked.request.filters.any_region = true;
                                                  asked.request.filters.regions.clear();
                                                  asked.settings.emplace_back("region=any");
                                                }});
  add(lacks(Market::on_demand), lift_to_market(Market::on_demand));
  add(filters.max_gpus.has_value(),
      {"max-gpus", [](Reworded& asked) { asked.request.filters.max_gpus = most_gpus_tried; }});
  add(filters.max_global_batch.has_value(),
      lift_of("max-global-batch", &Filters::max_global_batch));
  add(!filters.instances.empty(), lift_of("instance", &Filters::instances));
  add(!filters.gpus.empty(), lift_of("gpu", &Filters::gpus));
  add(!filters.clouds.empty(), lift_of("cloud", &Filters::clouds));
  add(filters.max_nodes < most_nodes_tried,
      {"max-nodes", [](Reworded& asked) { asked.request.filters.max_nodes = most_nodes_tried; }});
  add(lacks(Market::spot), lift_to_market(Market::spot));
  for (const Change change : {Change::arm, Change::old_gpus, Change::amd, Change::marketplace}) {
    add(missed == Constraint::software && !allows(filters, change), lift_to_allow(change));
  }
  std::ranges::stable_partition(lifts,
                                [&](const Lift& lift) { return lift.key == failure.reason.field; });
  return lifts;
}

Reworded lifted(const SearchRequest& request, const std::vector<Lift>& lifts) {
  Reworded asked{request};
  for (const Lift& lift : lifts) {
    lift.make(asked);
  }
  return asked;
}

// Lowers `cap`, which is part of the request, to the least above `too_few` that will do.
void settle_cap(const Job& job, Reworded& asked, std::string_view key, int& cap, int too_few,
                int enough) {
  while (enough - too_few > 1) {
    cap = (enough + too_few) / 2;
    (best_for(job, asked.request) ? enough : too_few) = cap;
  }
  cap = enough;
  asked.settings.push_back(fmt::format("{}={}", key, cap));
}

// A cap on nodes or GPUs is lifted far, and then no further than is needed.
void settle_caps(const Job& job, Reworded& asked, const Filters& before) {
  Filters& filters = asked.request.filters;
  if (filters.max_nodes != before.max_nodes) {
    settle_cap(job, asked, "max-nodes", filters.max_nodes, before.max_nodes, filters.max_nodes);
  }
  if (filters.max_gpus && filters.max_gpus != before.max_gpus) {
    const Candidate best = best_for(job, asked.request).value_or(Met{}).candidate;
    settle_cap(job, asked, "max-gpus", *filters.max_gpus, before.max_gpus.value_or(0),
               best.nodes * best.gpus_per_node * best.trials);
  }
}

std::optional<Reworded> with_one_lift(const Job& job, const SearchRequest& request,
                                      const std::vector<Lift>& lifts) {
  for (const Lift& lift : lifts) {
    if (Reworded asked = lifted(request, {lift}); best_for(job, asked.request)) {
      settle_caps(job, asked, request.filters);
      return asked;
    }
  }
  return std::nullopt;
}

// The fewest lifts with which the job runs at all, and then what the target must give.
std::optional<Reworded> with_several_changes(const Job& job, const SearchRequest& request,
                                             std::vector<Lift> lifts) {
  const SearchRequest open = without_limits(request);
  if (!best_for(job, lifted(open, lifts).request)) {
    return std::nullopt;
  }
  for (auto i = std::ssize(lifts); i-- > 0;) {
    std::vector<Lift> fewer = lifts;
    fewer.erase(fewer.begin() + i);
    lifts = best_for(job, lifted(open, fewer).request) ? fewer : lifts;
  }
  Reworded asked = lifted(open, lifts);
  settle_caps(job, asked, request.filters);
  asked.request.target = request.target;
  return with_target_stretched(job, asked);
}

} // namespace

std::vector<Remedy> find_remedies(const Job& given, const SearchRequest& asked,
                                  const Infeasible& failure) {
  const std::vector<Lift> lifts = lifts_for(given, asked.filters, failure);
  std::vector<std::optional<Reworded>> ways = {with_one_lift(given, asked, lifts)};
  if (failure.constraint >= Constraint::throughput) {
    const auto stretched = with_target_stretched(given, {asked});
    ways.insert(stretched && stretched->stretch <= small_stretch ? ways.begin() : ways.end(),
                stretched);
  } else if (!ways.front()) {
    ways.push_back(with_several_changes(given, asked, lifts));
  }
  std::vector<Remedy> remedies;
  for (const auto& way : ways) {
    if (const auto met = way ? best_for(given, way->request) : std::nullopt) {
      remedies.push_back({way->settings, way->dropped, met->candidate});
    }
  }
  return remedies;
}

} // namespace advisor
