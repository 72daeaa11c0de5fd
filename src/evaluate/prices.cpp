#include "prices.hpp"

#include "advisor/base/bisect.hpp"
#include "advisor/cost/paid_time.hpp"
#include "advisor/evaluate/spot.hpp"
#include "advisor/evaluate/terms.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

SpotReport spot_report(const Schedule& schedule, const Configuration& config, const Tariff& tariff,
                       const Prediction& uninterrupted) {
  const SpotLife life = spot_life(schedule, *config.offer);
  const Interrupted expected = interrupted(schedule, config, uninterrupted, life.hours);
  SpotReport report{life.hours,
                    life.from == SpotLife::From::user    ? Finding{"life-as-given"}
                    : life.from == SpotLife::From::cloud ? Finding{"life-from-cloud"}
                                                         : Finding{"life-assumed"},
                    expected.checkpoint_every_hours, expected.interruptions};
  Configuration on_demand = config;
  on_demand.market = Market::on_demand;
  // Many regions have only a spot price in the catalog.
  const auto use_on_demand = [&](const Instance* instance, const Offer*& offer) {
    offer = offer == nullptr || offer->on_demand_usd_h
                ? offer
                : usual_offer(*config.cloud, *instance, Market::on_demand);
    return offer == nullptr || offer->on_demand_usd_h;
  };
  const bool sold = use_on_demand(config.instance, on_demand.offer) &&
                    use_on_demand(config.helpers.instance, on_demand.helpers.offer);
  const auto sure_usd =
      sold ? std::optional(bill_usd(on_demand, tariff, uninterrupted.usage)) : std::nullopt;
  const auto is_cheaper_at = [&](double life_hours) {
    return bill_usd(config, tariff,
                    interrupted(schedule, config, uninterrupted, life_hours).prediction.usage) <
           sure_usd;
  };
  constexpr Bracket lives_hours{1e-3, 1e7};
  report.never_cheaper = sure_usd && !is_cheaper_at(lives_hours.high);
  if (sure_usd && !report.never_cheaper) {
    report.break_even_life_hours = bisect(lives_hours, 1.001, is_cheaper_at).high;
  }
  return report;
}

// Fees for each read are easy to overlook, and can dwarf the machines.
void warn_of_dear_storage(Candidate& candidate) {
  const double machines_usd = usd_of(candidate.cost_lines, "compute");
  const double storage_usd = usd_of(candidate.cost_lines, "storage-");
  if (candidate.storage && storage_usd > machines_usd) {
    candidate.warnings.push_back(
        {"dear-storage", {{"tier", candidate.storage->tier}, {"usd", storage_usd}}, "storage"});
  }
}

std::optional<TermsReport> terms_report(const Configuration& config, const Usage& usage) {
  const Terms& terms = terms_of(config);
  if (!needs_slow_end(config) && terms.most_wait_hours == 0) {
    return std::nullopt;
  }
  const double longest = longest_run_hours(config);
  return TermsReport{terms.least_wait_hours, terms.most_wait_hours,
                     longest < unlimited ? std::optional(longest) : std::nullopt,
                     terms.is_prepaid && usage.hours > 0 ? std::optional(booked_hours(terms, usage))
                                                         : std::nullopt};
}

// How a price has moved has nothing to do with how fast the job runs.
Range widened(Range usd, double less_usd, double more_usd) {
  return {less_usd > 0 ? std::max(usd.mid - std::hypot(usd.mid - usd.low, less_usd), usd.low / 4)
                       : usd.low,
          usd.mid, more_usd > 0 ? usd.mid + std::hypot(usd.high - usd.mid, more_usd) : usd.high};
}

void note_terms_of_bill(Candidate& candidate, const Configuration& config, const Usage& usage) {
  const auto note = [&](const Finding& finding) {
    candidate.assumptions.push_back(with_severity(finding, Severity::note));
  };
  const Drift& drift = origin_of(*config.cloud, *config.offer, config.market).drift;
  if (drift.p90 >= 0.01) {
    note({"assumed-price-drift",
          {{"share", std::expm1(drift.p90)}, {"date", candidate.price_as_of}}});
  }
  if (const double share = paid_share(config, usage.hours); share < 0.995) {
    note({"assumed-sustained-use", {{"share", 1 - share}}});
  }
  if (terms_of(config).is_unit_assumed) {
    note({"assumed-billing-unit", {{"hours", terms_of(config).unit_hours}}});
  }
}

void add_bill(Candidate& candidate, int trials, const Configuration& config, const Tariff& tariff,
              const Scenarios& scenarios) {
  const Prediction& mid = scenarios.mid;
  const auto usd = [&](const Prediction& at) {
    return trials * bill_usd(config, tariff, at.usage);
  };
  const PriceDoubt doubt = price_doubt(config, mid.usage);
  candidate.cost_usd = widened({usd(scenarios.fast), usd(mid), usd(scenarios.slow)},
                               trials * doubt.less_usd, trials * doubt.more_usd);
  candidate.cost_lines = bill_lines(config, tariff, mid.usage);
  for (CostLine& line : candidate.cost_lines) {
    line.quantity *= trials;
    line.usd *= trials;
  }
  const double busy_hours = mid.gpu_utilization * mid.hours.training;
  candidate.idle_gpu_usd =
      trials * candidate.usd_per_hour.value_or(0) * paid_share(config, mid.usage.hours) *
      (mid.usage.hours - busy_hours - mid.hours.validation - mid.hours.interruptions);
  note_terms_of_bill(candidate, config, mid.usage);
  warn_of_dear_storage(candidate);
}

} // namespace

void add_prices(Candidate& candidate, const Schedule& schedule, const Assumptions& assumptions,
                const Configuration& config, const Scenarios& scenarios,
                const Prediction& uninterrupted) {
  candidate.cloud = config.cloud->name;
  candidate.instance = config.instance->name;
  candidate.machine_type = config.instance->machine_type;
  candidate.market = config.market;
  if (config.offer == nullptr) {
    return;
  }
  candidate.region = config.offer->region;
  const auto usd_h = usd_per_hour(*config.offer, config.market);
  if (!usd_h) {
    return;
  }
  candidate.usd_per_hour = *usd_h * config.nodes;
  const PriceOrigin& origin = origin_of(*config.cloud, *config.offer, config.market);
  candidate.price_source = origin.source;
  candidate.price_as_of = origin.as_of;
  candidate.terms = terms_report(config, scenarios.mid.usage);
  if (config.storage.tier != nullptr) {
    candidate.storage_prices_as_of =
        earlier_date(config.storage.tier->as_of, config.source.store->as_of);
  }
  const auto tariff = tariff_of(config, boot_disks_of(config.training->files, assumptions));
  if (candidate.hours && tariff) {
    add_bill(candidate, schedule.trials, config, *tariff, scenarios);
    if (config.market == Market::spot) {
      candidate.spot = spot_report(schedule, config, *tariff, uninterrupted);
    }
  }
}

std::vector<QuotaNeed> quota_needs(const Configuration& config, double boot_gib, int trials,
                                   std::span<const QuotaLimit> limits) {
  std::vector<QuotaNeed> needs;
  const std::string& region = config.offer->region;
  for (const auto& [rule, amount] : quota_uses(config, boot_gib, trials)) {
    const QuotaLimit* listed = find_limit(limits, *config.cloud, *rule, region);
    if (listed == nullptr ? rule->usual >= amount : listed->limit > 1e12) {
      continue;
    }
    QuotaNeed& need = needs.emplace_back(QuotaNeed{rule->name, rule->title, rule->unit, amount});
    if (listed != nullptr) {
      need.available = std::max(listed->limit - listed->used, 0.0);
    }
    // A limit on GPUs that not every account has starts at 0 where it exists.
    const double if_unknown = rule->unit == QuotaUnit::gpus ? 0 : unlimited;
    if (need.available.value_or(rule->usual.value_or(if_unknown)) < amount) {
      need.ask_for = std::ceil(amount + (listed != nullptr ? listed->used : 0));
      need.request = request_for(*rule, region, *need.ask_for);
    }
  }
  return needs;
}

} // namespace advisor
