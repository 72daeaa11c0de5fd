#include "advisor/advice/diff.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

// A range is mostly error that both plans share. What differs between two runs is the probes'
// noise.
constexpr double least_noise = 0.01;
constexpr double probe_noise = 0.05;

using SettingTexts = std::map<std::string, std::string>;

std::vector<ChangedSetting> changes_between(SettingTexts before, SettingTexts after) {
  for (const auto& entry : before) {
    after.try_emplace(entry.first, "null");
  }
  std::vector<ChangedSetting> changes;
  for (const auto& [name, value] : after) {
    if (const std::string& old = before.try_emplace(name, "null").first->second; old != value) {
      changes.push_back({name, old, value});
    }
  }
  return changes;
}

std::vector<const Candidate*> rows_of(const Plan& plan) {
  std::vector<const Candidate*> rows;
  for (const auto* row : {&plan.recommendation, &plan.current}) {
    if (*row) {
      rows.push_back(&**row);
    }
  }
  for (const Candidate& row : plan.alternatives) {
    rows.push_back(&row);
  }
  return rows;
}

const Candidate* same_machine(const Plan& plan, const Candidate& wanted) {
  const auto key = [](const Candidate* row) {
    return std::tie(row->cloud, row->region, row->instance, row->market);
  };
  const std::vector<const Candidate*> rows = rows_of(plan);
  const auto found = std::ranges::find(rows, key(&wanted), key);
  return found == rows.end() ? nullptr : *found;
}

// Where the digests cannot tell, a machine that is set up alike in both plans can.
bool is_remeasured(const SavedPlan& before, const SavedPlan& after) {
  if (before.digest_kind == after.digest_kind) {
    return before.workload_digest != after.workload_digest;
  }
  const auto setup = [](const Candidate& row) {
    return std::tuple(row.nodes, row.loader_workers, row.placement, row.data_format);
  };
  const auto rate = [](const Candidate& row, Stage stage) {
    return rate_of(row, stage).value_or(Range{}).mid;
  };
  return std::ranges::any_of(rows_of(before.plan), [&](const Candidate* then) {
    const Candidate* now = same_machine(after.plan, *then);
    return now != nullptr && setup(*now) == setup(*then) &&
           std::ranges::any_of(std::array{Stage::cpu, Stage::gpu}, [&](Stage stage) {
             return std::abs(rate(*now, stage) - rate(*then, stage)) > 1e-6 * rate(*then, stage);
           });
  });
}

// What `used` would cost more at the prices of `priced`, on the same machine. A line that only one
// has, or that is for other storage or helpers, shows no change of price.
double repricing_usd(const Candidate& used, const Candidate& priced, bool hourly) {
  if (hourly) {
    return priced.usd_per_hour.value_or(0) / priced.nodes * used.nodes -
           used.usd_per_hour.value_or(0);
  }
  const auto tier = [](const Candidate& row) { return row.storage ? row.storage->tier : ""; };
  const auto helper = [](const Candidate& row) { return row.helpers ? row.helpers->instance : ""; };
  const auto source = [](const Candidate& row) {
    return std::tie(row.data_from.cloud, row.data_from.region);
  };
  double usd = 0;
  for (const CostLine& line : used.cost_lines) {
    const bool comparable = line.item.starts_with("storage-") ? tier(used) == tier(priced)
                            : line.item == "remote-workers"
                                ? helper(used) == helper(priced)
                                : line.item == "compute" || source(used) == source(priced);
    const auto other = std::ranges::find(priced.cost_lines, line.item, &CostLine::item);
    usd += comparable && other != priced.cost_lines.end()
               ? line.quantity * (other->unit_usd - line.unit_usd)
               : 0;
  }
  return usd;
}

std::optional<double> usd_of(const Candidate& row, bool hourly) {
  return hourly || !row.cost_usd ? all_usd_per_hour(row) : std::optional(row.cost_usd->mid);
}

std::optional<double> prices_part(const PlanDiff& diff, const Plan& before, const Plan& after,
                                  double change_usd) {
  if (!diff.repriced) {
    return 0;
  }
  if (diff.workload.empty() && diff.request.empty() && !diff.remeasured) {
    return change_usd;
  }
  const Candidate* now = diff.before ? same_machine(after, *diff.before) : nullptr;
  const Candidate* then = diff.after ? same_machine(before, *diff.after) : nullptr;
  if (now == nullptr || !diff.before || !diff.after) {
    return std::nullopt; // the old winner's price could be why it lost
  }
  if (before.recommendation && then == &*before.recommendation) {
    return -repricing_usd(*diff.after, *then, diff.hourly);
  }
  // What the old job would cost at the new prices: on its own machine, or on the new winner.
  const double staying_usd = repricing_usd(*diff.before, *now, diff.hourly);
  const auto moved_usd = then == nullptr ? std::nullopt : usd_of(*then, diff.hourly);
  return moved_usd
             ? std::min(staying_usd, *moved_usd + repricing_usd(*then, *diff.after, diff.hourly) -
                                         diff.before_usd.value_or(0))
             : staying_usd;
}

} // namespace

PlanDiff diff_plans(const SavedPlan& before, const SavedPlan& after) {
  PlanDiff diff{.before = before.plan.recommendation,
                .after = after.plan.recommendation,
                .workload = changes_between(before.workload, after.workload),
                .request = changes_between(before.request, after.request),
                .repriced = before.plan.prices_digest != after.plan.prices_digest};
  diff.remeasured = diff.workload.empty() && is_remeasured(before, after);
  diff.hourly = (diff.before && !diff.before->cost_usd) || (diff.after && !diff.after->cost_usd);
  diff.before_usd = diff.before ? usd_of(*diff.before, diff.hourly) : std::nullopt;
  diff.after_usd = diff.after ? usd_of(*diff.after, diff.hourly) : std::nullopt;
  diff.noise = diff.remeasured ? probe_noise : least_noise;
  if (diff.before && diff.after && diff.before_usd && diff.after_usd) {
    // A custom shape's own price is in no digest.
    const Candidate* then = same_machine(before.plan, *diff.after);
    diff.repriced = diff.repriced ||
                    (then != nullptr && std::abs(repricing_usd(*diff.after, *then, true)) > 1e-9);
    const double change_usd = *diff.after_usd - *diff.before_usd;
    diff.prices_usd = prices_part(diff, before.plan, after.plan, change_usd);
    diff.workload_usd =
        diff.prices_usd ? std::optional(change_usd - *diff.prices_usd) : std::nullopt;
    // Two large changes that cancel are not noise.
    diff.within_noise =
        std::max({std::abs(change_usd), std::abs(diff.prices_usd.value_or(0)),
                  std::abs(diff.workload_usd.value_or(0))}) <= diff.noise * *diff.before_usd;
  }
  return diff;
}

bool exceeds(const PlanDiff& diff, Allowance allowance) {
  if (!diff.before_usd || !diff.after_usd) {
    return diff.before_usd.has_value();
  }
  return *diff.after_usd - *diff.before_usd >
         allowance.amount * (allowance.is_share ? *diff.before_usd : 1) + 1e-9;
}

} // namespace advisor
