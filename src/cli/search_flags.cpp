#include "search_flags.hpp"

#include "advisor/base/names.hpp"
#include "advisor/catalog/custom_shape.hpp"
#include "advisor/catalog/lookup.hpp"
#include "advisor/workload/unit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace advisor::cli {
namespace {

template <class Resolve>
std::vector<std::string> resolve_all(const Texts& lists, std::string_view flag,
                                     const Catalog& catalog, Resolve resolve) {
  std::vector<std::string> names = items_of(lists, flag);
  for (std::string& name : names) {
    name = resolve(catalog, name);
  }
  return names;
}

double parse_confidence(const std::string& text) {
  const double confidence = parse_share(text, "--confidence");
  if (confidence < 0.01 || confidence > 0.999) {
    throw InputError(
        fmt::format(
            "--confidence: '{}' is not a probability from 0.01 to 0.999. Write it like 0.9 or 90%.",
            text),
        "confidence");
  }
  return confidence;
}

Target parse_target(const TargetFlags& flags) {
  Target target;
  if (flags.deadline) {
    target.deadline_hours = parse_seconds(*flags.deadline, "--deadline") / seconds_per_hour;
  }
  if (flags.throughput) { // in the job's unit only once `with_unit_of` has seen the job
    target.samples_per_s = parse_rate(*flags.throughput, "--throughput").per_s;
  }
  if (flags.budget) {
    target.budget_usd = parse_usd(*flags.budget, "--budget");
  }
  if (flags.minimize) {
    target.minimize = parse_name<Objective>(*flags.minimize, "--minimize");
  }
  if (flags.confidence) {
    target.confidence = parse_confidence(*flags.confidence);
  }
  return target;
}

std::vector<Market> parse_markets(const std::string& text) {
  std::set<Market> markets;
  for (const std::string& name : items_of({text}, "--market")) {
    const auto is_meant = [&](Market market) {
      return fold(name) == "any" || fold(name) == fold(name_of(market));
    };
    if (std::ranges::none_of(all_markets, is_meant)) {
      throw_unknown("--market", name, {"on-demand", "spot", "flex", "block", "any"});
    }
    std::ranges::copy_if(all_markets, std::inserter(markets, markets.end()), is_meant);
  }
  return {markets.begin(), markets.end()};
}

std::vector<Change> parse_changes(const Texts& lists) {
  std::set<Change> changes;
  for (const std::string& name : items_of(lists, "--allow")) {
    if (fold(name) == "all") {
      for (const std::string_view each : spellings(Change{})) {
        changes.insert(parse_name<Change>(each, "--allow"));
      }
    } else {
      changes.insert(parse_name<Change>(name, "--allow"));
    }
  }
  return {changes.begin(), changes.end()};
}

} // namespace

FlagGroup describe(TargetFlags& flags) {
  return {"Target",
          {{"--deadline", "TIME", "The time that the job must finish in, such as 48h or 2d",
            &flags.deadline},
           {"--throughput", "RATE", "Samples/s over all nodes", &flags.throughput},
           {"--budget", "USD", "The most that the whole bill may come to", &flags.budget},
           {"--minimize", "cost|time", "Default: cost", &flags.minimize},
           {"--confidence", "P", "That the target holds; default: 0.9", &flags.confidence}}};
}

FlagGroup describe(MachineFilterFlags& flags) {
  return {"Filters",
          {{"--cloud", "LIST", "Such as aws,gcp; default: all", &flags.clouds},
           {"--region", "LIST", "Default: one region of each cloud; any for all", &flags.regions},
           {"--gpu", "LIST", "GPU ids or aliases, such as l4,a100", &flags.gpus},
           {"--instance", "LIST", "Instance types, or patterns such as 'g5.*'", &flags.instances}}};
}

FlagGroup describe(SearchFlags& flags) {
  return {"Search",
          {{"--storage", "LIST", "Storage tiers, or ram", &flags.storage},
           {"--market", "LIST", "on-demand (default), spot, flex, block, or any", &flags.market},
           {"--max-gpus", "N", "Over all nodes and trials", &flags.max_gpus},
           {"--max-nodes", "N", "Default: 4", &flags.max_nodes},
           {"--max-global-batch", "N", "Default: the model's own limit", &flags.max_global_batch},
           {"--allow", "LIST",
            "What the search may change: records, gpu-augment, gpu-decode, remote, arm, old-gpus, "
            "recipe, compile, fused-loss, "
            "offload, parallelism, amd, marketplace, or all",
            &flags.allow},
           {"--top", "N", "Rows in the ranking of --details and the JSON; default: 5", &flags.top},
           {"--exhaustive", "", "Price everything: slow, and the same answer", &flags.exhaustive}}};
}

Filters parse_filters(const MachineFilterFlags& flags, Catalog& catalog) {
  for (const std::string& name : items_of(flags.instances, "--instance")) {
    add_custom_shape(catalog, name);
  }
  Filters filters{.clouds = resolve_all(flags.clouds, "--cloud", catalog, resolve_cloud),
                  .instances =
                      resolve_all(flags.instances, "--instance", catalog, resolve_instances),
                  .regions = resolve_all(flags.regions, "--region", catalog, resolve_region)};
  for (const std::string& name : items_of(flags.gpus, "--gpu")) {
    const auto ids = resolve_gpus(catalog, name);
    filters.gpus.insert(filters.gpus.end(), ids.begin(), ids.end());
  }
  if (std::ranges::count(filters.regions, "any") > 0) {
    filters.any_region = true;
    filters.regions.clear();
  }
  return filters;
}

SearchRequest with_unit_of(const Profile& profile, const TargetFlags& flags,
                           SearchRequest request) {
  if (flags.throughput) {
    request.target.samples_per_s =
        in_job_units(parse_rate(*flags.throughput, "--throughput"), profile, "--throughput",
                     profile.recipe.global_batch);
  }
  return request;
}

SearchRequest parse_request(const TargetFlags& target, const MachineFilterFlags& machines,
                            const SearchFlags& search, Catalog& catalog) {
  SearchRequest request{parse_target(target), parse_filters(machines, catalog)};
  Filters& filters = request.filters;
  filters.storage = resolve_all(search.storage, "--storage", catalog, resolve_tier);
  filters.allowed = parse_changes(search.allow);
  request.exhaustive = search.exhaustive;
  if (search.market) {
    filters.markets = parse_markets(*search.market);
  }
  if (search.max_nodes) {
    filters.max_nodes =
        static_cast<int>(parse_count(*search.max_nodes, "--max-nodes", 1, max_nodes));
  }
  if (search.max_gpus) {
    filters.max_gpus = static_cast<int>(parse_count(*search.max_gpus, "--max-gpus", 1, 1'000'000));
  }
  if (search.max_global_batch) {
    filters.max_global_batch =
        static_cast<int>(parse_count(*search.max_global_batch, "--max-global-batch", 1, max_batch));
  }
  if (search.top) {
    request.top = static_cast<int>(parse_count(*search.top, "--top", 1, 100'000));
  }
  return request;
}

} // namespace advisor::cli
