#include "enumerate.hpp"

#include <oneapi/tbb/parallel_for.h>

#include <algorithm>

namespace advisor {
namespace {

// Fills in the sales and tiers that the filters leave, or says which filter left none.
Constraint apply_filters(const Job& job, const Filters& filters, Choices& choices) {
  const Cloud& cloud = *choices.cloud;
  const Instance& instance = *choices.instance;
  if (const Constraint unmet = first_unmet(filters, cloud, instance); unmet != Constraint::none) {
    return unmet;
  }
  if (!why_excluded(*job.catalog, instance).empty()) {
    return Constraint::availability;
  }
  bool sold_there = false;
  for (const Offer& offer : instance.offers) {
    const bool wanted = filters.regions.empty() ? offer.region == cloud.default_region
                                                : allows(filters.regions, offer.region);
    if (filters.any_region || wanted) {
      sold_there = true;
      for (const Market market : filters.markets) {
        if (usd_per_hour(offer, market)) {
          choices.sales.push_back({&offer, market});
        }
      }
    }
  }
  if (choices.sales.empty()) {
    return sold_there ? Constraint::market : Constraint::region;
  }
  choices.tiers = tiers_for(job, &cloud);
  std::erase_if(choices.tiers, [&](const StorageTier* tier) {
    return tier != nullptr && !allows(filters.storage, tier->name);
  });
  return Constraint::none;
}

void add_to_frontier(const Setup& setup, std::vector<Setup>& frontier) {
  const auto beats = [](const Setup& a, const Setup& b) {
    return a.mid.usd <= b.mid.usd && a.mid.hours <= b.mid.hours;
  };
  if (setup.violation.constraint >= Constraint::throughput && setup.mid.hours > 0 &&
      std::ranges::none_of(frontier, [&](const Setup& known) { return beats(known, setup); })) {
    std::erase_if(frontier, [&](const Setup& known) { return beats(setup, known); });
    frontier.push_back(setup);
  }
}

Entrant try_instance(const Job& job, const SearchRequest& request, Choices choices) {
  Entrant entrant{choices.instance, apply_filters(job, request.filters, choices)};
  if (entrant.stopped_by != Constraint::none) {
    return entrant;
  }
  for (const Sale& sale : choices.sales) {
    entrant.lowest_usd_h =
        std::min(entrant.lowest_usd_h, usd_per_hour(*sale.offer, sale.market).value_or(unlimited));
  }
  const double batch_limit = max_global_batch(job, request.filters);
  for (choices.nodes = 1; choices.nodes <= request.filters.max_nodes; ++choices.nodes) {
    const double gpus = choices.instance->gpus * choices.nodes;
    const double global_batch =
        job.profile.global_batch ? *job.profile.global_batch : gpus * job.batch_per_gpu;
    if (global_batch > batch_limit && choices.nodes > 1) {
      break;
    }
    entrant.configurations += for_each_setup(job, choices, request.target, [&](Setup setup) {
      if (global_batch > batch_limit && setup.violation.constraint > Constraint::global_batch) {
        setup.violation = {Constraint::global_batch, global_batch / batch_limit};
      }
      add_to_frontier(setup, entrant.frontier);
      if (!entrant.best || is_better_setup(setup, *entrant.best, request.target)) {
        entrant.best = setup;
      }
    });
  }
  entrant.stopped_by = entrant.best ? entrant.best->violation.constraint : Constraint::storage;
  return entrant;
}

} // namespace

std::vector<Setup> frontier_of(const std::vector<Entrant>& entrants) {
  constexpr double clearly_faster = 0.95;
  std::vector<Setup> all;
  for (const Entrant& entrant : entrants) {
    for (Setup setup : entrant.frontier) {
      setup.violation = {};
      all.push_back(setup);
    }
  }
  std::ranges::sort(all, [](const Setup& a, const Setup& b) { return ranks_before(a, b, {}); });
  std::vector<Setup> frontier;
  for (const Setup& setup : all) {
    if (frontier.empty() || setup.mid.hours < clearly_faster * frontier.back().mid.hours) {
      frontier.push_back(setup);
    }
  }
  return frontier;
}

int max_global_batch(const Job& job, const Filters& filters) {
  const int models_own = job.profile.model ? job.profile.model->max_global_batch : max_batch;
  return filters.max_global_batch.value_or(job.profile.global_batch.value_or(models_own));
}

std::vector<Entrant> rank_instances(const Job& job, const SearchRequest& request) {
  std::vector<Choices> machines;
  for (const Cloud& cloud : job.catalog->clouds) {
    for (const Instance& instance : cloud.instances) {
      machines.push_back({&cloud, &instance});
    }
  }
  std::vector<Entrant> entrants(machines.size());
  tbb::parallel_for(std::size_t{0}, machines.size(),
                    [&](std::size_t i) { entrants[i] = try_instance(job, request, machines[i]); });
  std::ranges::sort(entrants, [&](const Entrant& a, const Entrant& b) {
    if (a.best && b.best) {
      return ranks_before(*a.best, *b.best, request.target);
    }
    return a.stopped_by != b.stopped_by ? a.stopped_by > b.stopped_by
                                        : a.instance->name < b.instance->name;
  });
  return entrants;
}

} // namespace advisor
