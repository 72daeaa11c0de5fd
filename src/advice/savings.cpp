// Each saving is the search again, over a space that is wider by one change, or by all of them.

#include "savings.hpp"

#include "advisor/perf/input/fetch.hpp"
#include "advisor/search/search.hpp"
#include "advisor/search/software.hpp"
#include "advisor/workload/offers.hpp"
#include "saving_terms.hpp"

#include <algorithm>

namespace advisor {
namespace {

constexpr double least_gain = 0.05; // of the bill, or of the time where that is minimized
constexpr double least_part = 0.01; // to stay among others, if it leaves the results alone

using Settings = std::vector<Setting>;

// The best configuration with some changes allowed.
struct Found {
  Changes changes; // those that it makes
  Candidate candidate;
  double unbilled_usd = 0;
  double objective = 0; // its bill or its hours; zero for a job with no length
};

const Recipe& asked_of(const Training& training) {
  return training.chosen_for != nullptr ? training.chosen_for->recipe : training.recipe;
}

std::vector<Change> changes_made(const Job& job, const Configuration& config,
                                 std::vector<Change> allowed) {
  std::erase_if(allowed, [&](Change change) {
    return change == Change::records
               ? !converts(job.input, config.data_format)
               : !makes_change(asked_of(*config.training), config.training->recipe, change) &&
                     name_of(change) != name_of(config.placement) &&
                     std::ranges::count(builds_needed(*job.catalog, *config.instance), change) == 0;
  });
  return allowed;
}

std::vector<Change> changes_to_allow(const Job& job, const Filters& filters) {
  const Input& input = job.input;
  std::vector<Change> changes;
  const auto add = [&](Change change, bool possible) {
    if (possible && !allows(filters, change)) {
      changes.push_back(change);
    }
  };
  add(Change::records, converts(input, DataFormat::records));
  add(Change::gpu_augment, !why_not_placed(input, Placement::gpu_augment));
  add(Change::gpu_decode, !why_not_placed(input, Placement::gpu_decode));
  add(Change::remote, !why_not_placed(input, Placement::remote));
  add(Change::arm, true);
  add(Change::old_gpus, true);
  add(Change::amd, true);
  add(Change::marketplace, true);
  const Freedom freedom = freedom_of(job, filters, job.training.recipe);
  for (const Change change : {Change::recipe, Change::compile, Change::fused_loss, Change::offload,
                              Change::parallelism}) {
    Filters wider = filters;
    wider.allowed.push_back(change);
    add(change, is_language_model(work_of(job.work).model) &&
                    freedom_of(job, wider, job.training.recipe) != freedom);
  }
  return changes;
}

// Each twice the last.
Settings larger_batches(const ModelDescription& model, const Recipe& recipe, int batch) {
  Settings settings;
  for (batch *= 2; batch <= max_batch && (recipe.global_batch ? *recipe.global_batch % batch == 0
                                                              : batch <= model.max_global_batch);
       batch *= 2) {
    settings.push_back({&recipe_field("batch_size"), std::to_string(batch)});
  }
  return settings;
}

Offers with_effects_up_to(Offers offers, Effect most) {
  std::erase_if(offers, [&](const Settings& values) {
    return values.empty() || values.front().field->rules.effect > most;
  });
  return offers;
}

// The searches of one job.
class Trials {
public:
  Trials(const Job& job, SearchCache& cache, SearchRequest request, double core_hours = 0)
      : job_(job), cache_(cache), request_(std::move(request)), core_hours_(core_hours) {
    request_.exhaustive = false;
  }

  // Over these changes of the recipe, with all of `allowed` allowed.
  std::optional<Found> best(const std::vector<Change>& allowed, const std::vector<Settings>& ways,
                            double ceiling) {
    SearchRequest request = request_;
    request.ceiling = ceiling;
    request.filters.allowed.insert(request.filters.allowed.end(), allowed.begin(), allowed.end());
    for (const Settings& settings : ways) {
      request.recipes.push_back(with_settings(job_.training.recipe, settings));
    }
    Search search(job_, cache_, request);
    const MachineType* first = search.next();
    if (first == nullptr || !first->best) {
      return std::nullopt;
    }
    const Configuration& config = first->best->config;
    const Outcome& mid = first->best->standing.mid;
    Found found{{changes_made(job_, config, allowed),
                 changes_between(job_.training.recipe, asked_of(*config.training)),
                 core_hours_ > 0},
                evaluate(job_, config),
                one_off_usd(job_.input, job_.schedule, config, core_hours_)};
    found.objective = mid.hours == 0                               ? 0
                      : request.target.minimize == Objective::cost ? mid.usd + found.unbilled_usd
                                                                   : mid.hours;
    // What sharding gains on one GPU, it gains by its 16-bit weights, which are a change of their
    // own.
    const bool makes_sense =
        config.instance->gpus * config.nodes > 1 || suits_one_gpu(found.changes.settings);
    return makes_sense && found.objective <= ceiling ? std::optional(found) : std::nullopt;
  }

  // What `recommend` answers when it is given these.
  std::optional<Found> with(const Changes& changes, double ceiling) {
    return best(changes.allowed, {changes.settings}, ceiling);
  }

  // The best over every combination, less the changes that add little to it.
  std::optional<Found> plainest(const std::vector<Change>& allowed, const Offers& offers,
                                const Settings& batches, double ceiling) {
    Offers all = offers;
    all.push_back(batches);
    auto found = best(allowed, combinations_of(all), ceiling);
    found = found ? with(found->changes, ceiling) : std::nullopt;
    if (!found) {
      return std::nullopt;
    }
    const auto within = [&, least = found->objective](double share) {
      return least > 0 ? std::min(ceiling, least / (1 - share)) : ceiling;
    };
    const auto take_if_within = [&](const Changes& fewer, double share) {
      const auto plainer = with(fewer, within(share));
      found = plainer ? plainer : found;
      return plainer.has_value();
    };
    const Changes made = found->changes;
    for (const Change change : made.allowed) {
      Changes fewer = found->changes;
      std::erase(fewer.allowed, change);
      take_if_within(fewer, least_part);
    }
    for (const Setting& setting : made.settings) {
      Changes fewer = found->changes;
      std::erase_if(fewer.settings,
                    [&](const Setting& each) { return each.field == setting.field; });
      const double share = setting.field->rules.effect > Effect::none ? least_gain : least_part;
      if (take_if_within(fewer, share) || batches.empty() ||
          setting.field != batches.front().field) {
        continue;
      }
      // The smallest that does nearly as well, since a larger one needs more retuning.
      for (auto smaller = batches.begin(); smaller->value != setting.value; ++smaller) {
        Changes halved = fewer;
        halved.settings.push_back(*smaller);
        if (take_if_within(halved, share)) {
          break;
        }
      }
    }
    return found;
  }

private:
  const Job& job_;
  SearchCache& cache_;
  SearchRequest request_;
  double core_hours_; // of shrinking its images, which the bill leaves out
};

bool needs_trust(const Found& found) {
  return std::ranges::count(found.changes.allowed, Change::marketplace) > 0;
}

// The savings so far.
struct Shortlist {
  double ceiling = unlimited; // that one must get under
  std::vector<Found> all;

  // The same for one that must also beat those from `first` on by this share.
  [[nodiscard]] double ceiling_beside(double share, std::size_t first = 0) const {
    double lowest = ceiling;
    for (std::size_t i = first; i < all.size(); ++i) {
      lowest = std::min(lowest, all[i].objective > 0 ? (1 - share) * all[i].objective : -1);
    }
    return lowest;
  }

  void add(const std::optional<Found>& found, std::size_t least_changes = 1) {
    if (found && count_of(found->changes) >= least_changes) {
      all.push_back(*found);
    }
  }
};

// Drops offloading and parallelism if they gain nothing alone, since each multiplies the recipes.
// Drops a free recipe too, since the offers range over the same fields; and marketplaces, which
// would be in every combination, though many users' data may not go there.
void add_single_changes(Trials& trials, std::vector<Change>& allowable, const Offers& offers,
                        const Settings& batches, Shortlist& list) {
  for (const Change change : std::vector(allowable)) {
    const std::size_t before = list.all.size();
    list.add(trials.with({{change}}, list.ceiling));
    const bool multiplies = change == Change::offload || change == Change::parallelism;
    if (change == Change::recipe || change == Change::marketplace ||
        (multiplies && list.all.size() == before)) {
      std::erase(allowable, change);
    }
  }
  if (allowable.size() > 1) { // these need no change to the model or to its recipe
    Shortlist rivals = list;
    std::erase_if(rivals.all, needs_trust);
    list.add(trials.with({allowable}, rivals.ceiling_beside(least_gain)), 2);
  }
  for (const Settings& values : offers) {
    const std::size_t first = list.all.size();
    for (const Setting& value : values) { // a less usual value must clearly beat a more usual one
      list.add(trials.with({{}, {value}}, list.ceiling_beside(least_gain, first)));
    }
  }
  if (!batches.empty()) {
    list.add(trials.plainest({}, {}, batches, list.ceiling));
  }
}

// The same job, bought in another way.
void add_ways_to_buy(const Job& job, SearchCache& cache, const SearchRequest& request,
                     Shortlist& list) {
  for (const Market market : {Market::flex, Market::block}) {
    SearchRequest other = request;
    other.filters.markets = {market};
    const bool is_asked = std::ranges::count(request.filters.markets, market) > 0;
    if (auto found = is_asked ? std::nullopt : Trials(job, cache, other).with({}, list.ceiling)) {
      found->changes.market = market;
      list.add(found);
    }
  }
  if (!request.filters.quotas.empty()) {
    SearchRequest raised = request;
    raised.filters.ignores_quotas = true;
    SearchCache own;
    auto found = Trials(job, own, raised).with({}, list.ceiling);
    if (found && std::ranges::any_of(found->candidate.quota, [](const QuotaNeed& need) {
          return need.ask_for.has_value();
        })) {
      found->changes.raises_quota = true;
      list.add(found);
    }
  }
}

} // namespace

std::vector<Suggestion> find_savings(const Job& job, SearchCache& cache,
                                     const SearchRequest& request,
                                     const std::optional<Candidate>& winner) {
  if (winner && (!winner->cost_usd || !winner->hours)) {
    return {};
  }
  const bool by_cost = request.target.minimize == Objective::cost;
  Shortlist list;
  if (winner) {
    list.ceiling = (1 - least_gain) * (by_cost ? winner->cost_usd->mid : winner->hours->mid);
  }
  const GpuWork& work = work_of(job.work);
  const Recipe& recipe = job.training.recipe;
  std::vector<Change> allowable = changes_to_allow(job, request.filters);
  Offers offers;
  Settings batches;
  if (!work.guessed_parameters) {
    offers = with_effects_up_to(offers_for(work.model, recipe), Effect::risky);
    // What the search has chosen already is no saving.
    const Freedom freedom = freedom_of(job, request.filters, recipe);
    std::erase_if(offers, [&](const Settings& values) {
      const std::string_view key = values.front().field->key;
      return (key == "recompute" && freedom.recompute) || (key == "sharding" && freedom.sharding);
    });
    if (!freedom.batch || recipe.batch_size) {
      batches = larger_batches(work.model, recipe,
                               winner && !freedom.batch ? winner->batch_per_gpu
                                                        : job.training.usual_batch);
    }
  }
  Trials trials(job, cache, request);
  add_single_changes(trials, allowable, offers, batches, list);

  const auto add_together = [&](Trials& of, Effect most) {
    // A risky change is no rival to safer ones, however much it saves.
    Shortlist rivals = list;
    std::erase_if(rivals.all, [&](const Found& one) {
      return effect_of(one.changes.settings) > most || needs_trust(one);
    });
    list.add(of.plainest(allowable, with_effects_up_to(offers, most), batches,
                         rivals.ceiling_beside(least_part)),
             2);
  };
  add_together(trials, Effect::slight);
  if (!winner && list.all.empty()) {
    add_together(trials, Effect::risky);
  }
  if (const auto shrunk = with_rewritten_data(job)) {
    SearchCache own;
    Trials on_shrunk(shrunk->job, own, request, shrunk->core_hours);
    const std::size_t before = list.all.size();
    list.add(on_shrunk.with({}, list.ceiling));
    if (list.all.size() > before) {
      add_together(on_shrunk, Effect::slight);
    }
  }

  add_ways_to_buy(job, cache, request, list);

  std::vector<Suggestion> suggestions;
  suggestions.reserve(list.all.size());
  for (const Found& found : list.all) {
    suggestions.push_back(
        suggestion_of(job, request, found.changes, found.candidate, found.unbilled_usd, winner));
  }
  std::ranges::stable_sort(suggestions, std::greater(), [&](const Suggestion& suggestion) {
    const auto& own = by_cost ? suggestion.candidate.cost_usd : suggestion.candidate.hours;
    return (by_cost ? suggestion.saving_usd : suggestion.saving_hours)
        .value_or(-own.value_or(Range{}).mid);
  });
  return suggestions;
}

} // namespace advisor
