#include "priced.hpp"

#include "advisor/advice/plan.hpp"
#include "fixes.hpp"

#include <algorithm>

namespace advisor {
namespace {

// Of the whole job, or of one sample where its length is not known.
std::optional<Range> bill_of(const Candidate& candidate) {
  const auto usd_h = all_usd_per_hour(candidate);
  const Range& rate = candidate.samples_per_s;
  return candidate.cost_usd || !usd_h
             ? candidate.cost_usd
             : Range{*usd_h / rate.high, *usd_h / rate.mid, *usd_h / rate.low};
}

// Today's rate was measured, so the range is the other's.
Fix priced_as(Fix fix, const Candidate& other, const Candidate& today) {
  const Range& rate = other.samples_per_s;
  const double now_per_s = today.samples_per_s.mid;
  fix.speedup = {rate.low / now_per_s, rate.mid / now_per_s, rate.high / now_per_s};
  fix.loader_workers = other.loader_workers;
  fix.candidate = other;
  const auto ours = bill_of(today);
  if (const auto theirs = bill_of(other); ours && theirs) {
    const Saving usd{ours->mid - theirs->high, ours->mid - theirs->mid, ours->mid - theirs->low};
    fix.saving_share = {usd.low / ours->mid, usd.mid / ours->mid, usd.high / ours->mid};
    fix.saving_range_usd = today.cost_usd ? std::optional(usd) : std::nullopt;
  } else if (fix.instance.empty()) {
    fix.saving_share = saving_at(*fix.speedup);
  }
  return fix;
}

// Today's set-up, where the user left it open too.
MachineRequest as_set_up(MachineRequest machine, const Candidate& today) {
  machine.workers = today.loader_workers;
  if (machine.storage == nullptr && machine.cloud != nullptr && today.storage) {
    machine.storage = find_tier(*machine.cloud, today.storage->tier);
  }
  return machine;
}

void price_free_fixes(const Job& job, MachineRequest machine, const Candidate& today,
                      std::vector<Fix>& fixes) {
  constexpr double least_gain = 1.05;
  std::erase_if(fixes, [&](Fix& fix) {
    const bool was_watched = fix.loader_workers.has_value();
    if (!was_watched && fix.change != "workers") {
      return false;
    }
    machine.workers = fix.loader_workers;
    const Candidate other = predict_machine(job, machine);
    if (other.misfit || other.samples_per_s.mid < least_gain * today.samples_per_s.mid) {
      return !was_watched; // what was seen outranks the prediction
    }
    if (!was_watched) {
      fix.summary = {"set-workers",
                     {{"from", today.loader_workers},
                      {"to", other.loader_workers},
                      {"fewer", other.loader_workers < today.loader_workers}}};
    }
    fix = priced_as(fix, other, today);
    return false;
  });
}

std::optional<Fix> other_storage(const Job& job, MachineRequest machine, const Candidate& today) {
  machine.workers.reset();
  machine.storage = nullptr;
  machine.storage_iops = machine.storage_mib_s = std::nullopt;
  const Candidate other = predict_machine(job, machine);
  if (other.misfit || !other.storage || !today.storage ||
      other.storage->tier == today.storage->tier) {
    return std::nullopt;
  }
  return priced_as({.change = "storage",
                    .summary = {"move-data",
                                {{"from", today.storage->tier},
                                 {"to", other.storage->tier},
                                 {"workers", other.loader_workers}}}},
                   other, today);
}

// In the same cloud, region and market, no slower, and with no larger a global batch. Anything else
// is for `recommend` to weigh.
SearchRequest machines_like(const MachineRequest& machine, const Candidate& today) {
  constexpr double about_as_fast = 0.95;
  SearchRequest request{
      .target = {.samples_per_s = about_as_fast * today.samples_per_s.mid, .confidence = 0.5},
      .filters = {.markets = {machine.market},
                  .max_nodes = machine.nodes,
                  .max_global_batch = today.global_batch},
      .top = static_cast<int>(most_machines_shown) + 1};
  if (machine.cloud != nullptr) {
    request.filters.clouds = {machine.cloud->name};
  }
  if (has_region(today)) {
    request.filters.regions = {today.region};
  }
  return request;
}

void add_machines(const Job& job, const SearchRequest& request, const Candidate& today,
                  std::vector<Fix>& fixes) {
  Plan plan = recommend(job, request);
  if (plan.recommendation) {
    plan.alternatives.insert(plan.alternatives.begin(), *plan.recommendation);
  }
  for (const Candidate& other : plan.alternatives) {
    if ((other.instance == today.instance && other.nodes == today.nodes) ||
        std::ranges::count(fixes, other.instance, &Fix::instance) > 0) {
      continue;
    }
    const bool batch_differs = other.global_batch != today.global_batch;
    fixes.push_back(
        priced_as({.change = "machine",
                   .summary = {"rent-machine",
                               {{"machines", machines_of(other)},
                                {"cloud", other.cloud != today.cloud ? other.cloud : ""},
                                {"gpus", other.gpus_per_node},
                                {"gpu", other.gpu},
                                {"vcpus", other.vcpus_per_node},
                                {"workers", other.loader_workers},
                                {"tier", other.storage ? other.storage->tier : ""},
                                {"usd_h", other.usd_per_hour},
                                {"batch", batch_differs ? other.global_batch : 0}}},
                   .instance = other.instance},
                  other, today));
  }
}

} // namespace

void add_priced_fixes(const Job& job, const MachineRequest& machine, const Candidate& today,
                      OtherGpus others, std::vector<Fix>& fixes) {
  price_free_fixes(job, as_set_up(machine, today), today, fixes);
  if (machine.cloud != nullptr && machine.storage != nullptr) {
    if (const auto fix = other_storage(job, machine, today)) {
      fixes.push_back(*fix);
    }
  }
  SearchRequest request = machines_like(machine, today);
  if (others == OtherGpus::searched) {
    add_machines(job, request, today, fixes);
  }
  request.filters.gpus = {today.gpu};
  add_machines(job, request, today, fixes);
}

} // namespace advisor
