#include "setups.hpp"

#include "advisor/evaluate/spot.hpp"
#include "advisor/evaluate/terms.hpp"
#include "advisor/perf/checkpoint.hpp"
#include "advisor/perf/input/cpu_stage.hpp"
#include "options.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace advisor {
namespace {

constexpr double rounding = 1 - 1e-9; // a bound sums its terms in another order

bool has_limit(const Target& target) {
  return target.deadline_hours || target.samples_per_s || target.budget_usd;
}

Violation check_target(const Outcome& tested, const Target& target) {
  if (target.samples_per_s && tested.samples_per_s < *target.samples_per_s) {
    return {Constraint::throughput, *target.samples_per_s / tested.samples_per_s};
  }
  if (target.deadline_hours && tested.hours > *target.deadline_hours) {
    return {Constraint::deadline, tested.hours / *target.deadline_hours};
  }
  if (target.budget_usd && tested.usd > *target.budget_usd) {
    return {Constraint::budget, tested.usd / *target.budget_usd};
  }
  return {};
}

// A job with no length is compared by the hour.
const Usage& billed(const Prediction& prediction) {
  static constexpr Usage one_hour{.hours = 1, .in_whole_units = false};
  return prediction.usage.hours > 0 ? prediction.usage : one_hour;
}

// Region and market do not change these, so they are predicted once and priced many times.
struct Predictions {
  Prediction mid;
  Prediction tested;
};

// What is left for helpers that are yet to be chosen, if the nodes' own workers never rest. Either
// helpers are paid to do it, or the nodes for longer.
struct Shortfall {
  double samples = 0;
  double own_usd_per_sample = unlimited;
};

Standing with_helpers_paid(Standing bound, const Shortfall& shortfall, double usd_per_sample) {
  bound.mid.usd +=
      shortfall.samples > 0
          ? shortfall.samples * std::min(usd_per_sample, shortfall.own_usd_per_sample) * rounding
          : 0;
  return bound;
}

// The best of each figure.
Standing best_of(Standing a, const Standing& b) {
  const auto reach = [](const Violation& v) { return std::pair(v.constraint, -v.excess); };
  a.violation = std::ranges::max(a.violation, b.violation, {}, reach);
  a.mid = {std::max(a.mid.samples_per_s, b.mid.samples_per_s), std::min(a.mid.hours, b.mid.hours),
           std::min(a.mid.usd, b.mid.usd)};
  return a;
}

// A sale that is still worth pricing.
struct OpenSale {
  const Sale* sale = nullptr;
  const Offer* helper_offer = nullptr;
  std::optional<Tariff> tariff; // empty where the machine has no price
  // With remote placement: a bound over the volumes that are left, before helpers are paid.
  std::optional<Standing> unhelped;
  Shortfall shortfall;
};
using OpenSales = std::vector<OpenSale>;

// Goes down one branch, with `config_` holding the choices made so far.
class BranchWalker {
public:
  BranchWalker(const Job& job, const Branch& branch, const Target& target)
      : job_(job), branch_(branch), target_(target), config_(config_of(branch)),
        z_(has_limit(target) ? -normal_quantile(target.confidence) : 0),
        misfit_(
            check_device_fit(job.input, config_, branch.device, branch.menu->max_global_batch)) {
    config_.workers = fewest_workers(job, branch);
    least_misfit_ =
        misfit_.constraint != Constraint::none
            ? misfit_
            : check_host_fit(job.input, job.calibration->assumptions, config_, branch.device);
  }

  // Those at one distance from the data, which is all of a region that speed depends on.
  OpenSales sales_at(Distance distance) {
    OpenSales open;
    for (const Sale& sale : branch_.sales) {
      if (sale.site->source.distance != distance || branch_.nodes > sale.most_nodes) {
        continue;
      }
      const bool priced = usd_per_hour(sale.offer, sale.market).has_value();
      if (!priced || sale.site->tariff) {
        open.reserve(branch_.sales.size());
        OpenSale& choice = open.emplace_back(); // in place, as copying one in is slow
        choice.sale = &sale;
        if (priced) {
          choice.tariff = sale.site->tariff;
        }
      }
    }
    if (!open.empty()) {
      config_.source = open.back().sale->site->source;
    }
    config_.helpers = {};
    config_.workers = most_workers(job_, branch_);
    return open;
  }

  // Keeps those whose bound, over all that is still open, passes the test.
  template <class Test> void keep_if_bound(OpenSales& open, const Test& test) {
    if (open.empty()) {
      return;
    }
    config_.storage = {};
    const Predictions bounds = predict_both(predict_bound);
    const double own_per_s = has_open_helpers(config_) ? most_own_per_s() : 0;
    counted_ += std::ssize(open);
    std::erase_if(open, [&](const OpenSale& choice) {
      choose(choice);
      const Standing bound = bound_from(choice, bounds, least_misfit_);
      return !test(has_open_helpers(config_)
                       ? with_helpers_paid(bound, shortfall_of(bounds.mid, own_per_s),
                                           helpers_of(*choice.sale).least_usd_per_sample)
                       : bound);
    });
  }

  void visit_all(OpenSales open, const Visitor& visitor) {
    prune(open, visitor);
    if (open.empty()) {
      return;
    }
    storages_ = storage_options(job_, branch_);
    if (branch_.placement != Placement::remote) {
      visit_workers(open, visitor);
      return;
    }
    if (visitor.could_use) {
      prune_before_helpers(open, visitor);
    }
    if (open.empty()) {
      return;
    }
    const HelperNeeds needs = helper_needs(job_, branch_);
    // The best buys of the most promising sale raise the bar for the rest.
    const OpenSale& lead = *std::ranges::min_element(open, {}, [](const OpenSale& choice) {
      return choice.unhelped.value_or(Standing{}).mid.usd;
    });
    for (const std::size_t type : helpers_of(*lead.sale).cheapest_first) {
      const OpenSales sold = with_helper(open, type, visitor);
      const Instance& helper = *branch_.menu->helper_types[type].instance;
      for (const int count :
           sold.empty() ? std::vector<int>{} : helper_counts(job_, branch_, needs, helper)) {
        config_.helpers = {&helper, count};
        visit_workers(sold, visitor);
      }
    }
  }

  [[nodiscard]] std::int64_t counted() const { return counted_; }

private:
  void choose(const OpenSale& choice) {
    config_.offer = choice.sale->offer;
    config_.market = choice.sale->market;
    config_.source = choice.sale->site->source;
    config_.helpers.offer = choice.helper_offer;
  }

  [[nodiscard]] Outcome outcome_of(const OpenSale& choice, const Prediction& prediction) const {
    const double usd = choice.tariff ? bill_usd(config_, *choice.tariff, billed(prediction)) : 0;
    return {prediction.samples_per_s, elapsed_hours(prediction), job_.schedule.trials * usd};
  }

  void prune(OpenSales& open, const Visitor& visitor) {
    if (visitor.could_use) {
      keep_if_bound(open, visitor.could_use);
    }
  }

  template <class Predict> [[nodiscard]] Predictions predict_both(Predict predict_at) const {
    const Prediction mid =
        predict_at(job_.input, job_.schedule, *job_.calibration, config_, branch_.device, 0);
    return {mid, z_ == 0 ? mid
                         : predict_at(job_.input, job_.schedule, *job_.calibration, config_,
                                      branch_.device, z_)};
  }

  [[nodiscard]] Violation violation_of(Violation misfit, const Outcome& tested) const {
    return misfit.constraint != Constraint::none ? misfit : check_target(tested, target_);
  }

  [[nodiscard]] Standing bound_from(const OpenSale& choice, const Predictions& bounds,
                                    Violation misfit) const {
    const auto loosened = [&](const Prediction& bound, double added_hours) {
      Prediction longer = bound;
      longer.usage.hours += added_hours;
      longer.usage.in_whole_units = false;
      const Outcome outcome = outcome_of(choice, longer);
      return Outcome{outcome.samples_per_s / rounding, outcome.hours * rounding,
                     outcome.usd * rounding};
    };
    const bool interrupted = misfit.constraint == Constraint::none && is_rented_on_spot();
    const auto least_at = [&](const Prediction& bound, double z) {
      return interrupted ? least_interrupted(job_.schedule, config_, bound, z) : LeastInterrupted{};
    };
    const LeastInterrupted least = least_at(bounds.mid, 0);
    if (least.never_ends) {
      return {{Constraint::interruptions}, loosened(bounds.mid, 0)};
    }
    const Outcome mid = loosened(bounds.mid, least.hours);
    return {violation_of(
                misfit, z_ == 0 ? mid : loosened(bounds.tested, least_at(bounds.tested, z_).hours)),
            mid};
  }

  [[nodiscard]] bool is_rented_on_spot() const {
    return config_.market == Market::spot && config_.offer != nullptr;
  }

  // Over all nodes.
  [[nodiscard]] double most_own_per_s() const {
    const PipelineCost& pipeline = *host_pipeline(job_.input, branch_.placement, branch_.device);
    return config_.workers > 0
               ? config_.nodes * worker_rate(pipeline, *branch_.instance, config_.workers, 0, 1.001)
                                     .samples_per_s
               : 0;
  }

  [[nodiscard]] Shortfall shortfall_of(const Prediction& bound, double own_per_s) const {
    const JobHours& hours = bound.hours;
    const double training_hours =
        bound.usage.hours - hours.startup - hours.staging - hours.validation - hours.checkpoints;
    const double samples =
        static_cast<double>(job_.schedule.samples.value_or(0)) * job_.schedule.epochs;
    const auto& discount = branch_.instance->sustained_use;
    const double usd_h = config_.nodes * usd_per_hour(*config_.offer, config_.market).value_or(0) *
                         (discount ? discount->back() : 1);
    return {std::max(samples - own_per_s * training_hours * seconds_per_hour, 0.0),
            own_per_s > 0 ? usd_h / seconds_per_hour / own_per_s : unlimited};
  }

  // There are hundreds of ways to choose helpers, so first drops the volumes and the sales that
  // could not be of use even with the best.
  void prune_before_helpers(OpenSales& open, const Visitor& visitor) {
    for (StorageOption& storage : storages_) {
      config_.workers = storage.workers.back();
      const double own_per_s = most_own_per_s();

      std::erase_if(storage.volumes, [&](const Volume& volume) {
        config_.storage = volume;
        return !could_use_volume(open, storage, own_per_s, visitor);
      });
    }
    std::erase_if(storages_, [](const StorageOption& storage) { return storage.volumes.empty(); });
    std::erase_if(open, [](const OpenSale& choice) { return !choice.unhelped; });
  }

  bool could_use_volume(OpenSales& open, const StorageOption& storage, double own_per_s,
                        const Visitor& visitor) {
    bool useful = false;
    for (const int workers : storage.workers) {
      config_.workers = workers;
      const Predictions bounds = predict_both(predict);
      counted_ += std::ssize(open);
      for (OpenSale& choice : open) {
        choose(choice);
        const OpenSale priced{choice.sale, nullptr,
                              choice.tariff ? with_tier(*choice.tariff, config_) : std::nullopt};
        const Standing bound = bound_from(priced, bounds, least_misfit_);
        const Shortfall shortfall = shortfall_of(bounds.mid, own_per_s);
        if (priced.tariff &&
            visitor.could_use(with_helpers_paid(bound, shortfall,
                                                helpers_of(*choice.sale).least_usd_per_sample))) {
          choice.shortfall = !choice.unhelped
                                 ? shortfall
                                 : Shortfall{std::min(choice.shortfall.samples, shortfall.samples),
                                             std::min(choice.shortfall.own_usd_per_sample,
                                                      shortfall.own_usd_per_sample)};
          choice.unhelped = best_of(choice.unhelped.value_or(bound), bound);
          useful = true;
        }
      }
    }
    return useful;
  }

  static OpenSales with_helper(const OpenSales& open, std::size_t type, const Visitor& visitor) {
    OpenSales sold;
    for (const OpenSale& choice : open) {
      const HelperSale& helper = helpers_of(*choice.sale).by_type[type];
      if (helper.offer != nullptr &&
          (!choice.unhelped ||
           (!helper.outdone && visitor.could_use(with_helpers_paid(
                                   *choice.unhelped, choice.shortfall, helper.usd_per_sample))))) {
        sold.push_back({choice.sale, helper.offer, choice.tariff});
      }
    }
    return sold;
  }

  // The most come first: they are seldom slower, so they raise the bar for the rest.
  void visit_workers(OpenSales open, const Visitor& visitor) {
    const auto most_below = [&](int limit) {
      int most = -1;
      for (const StorageOption& storage : storages_) {
        const auto above = std::ranges::lower_bound(storage.workers, limit);
        most = above == storage.workers.begin() ? most : std::max(most, *std::prev(above));
      }
      return most;
    };
    for (int workers = most_below(std::numeric_limits<int>::max()); workers >= 0 && !open.empty();
         workers = most_below(workers)) {
      config_.workers = workers;
      prune(open, visitor); // what fails now fails with fewer workers too
      for (const StorageOption& storage : storages_) {
        if (!open.empty() && std::ranges::binary_search(storage.workers, workers)) {
          visit_volumes(open, storage, visitor);
        }
      }
    }
  }

  [[nodiscard]] double cpu_headroom(const Prediction& mid) const {
    const auto& device = branch_.device;
    const PipelineCost* pipeline = host_pipeline(job_.input, branch_.placement, device);
    if (pipeline == nullptr || !device) {
      return 1;
    }
    const Spread spread = cpu_evidence(*pipeline, *branch_.instance, 1).spread;
    return std::min(1.0, mid.stages.cpu * factor_at(spread, -z_90) /
                             (device->combined_per_s * factor_at(device->spread, z_90)));
  }

  void visit_volumes(const OpenSales& sales, const StorageOption& storage, const Visitor& visitor) {

    config_.storage = storage.volumes.front();
    priced_.clear();
    for (const OpenSale& choice : sales) {
      choose(choice);
      const auto tariff = choice.tariff ? with_tier(*choice.tariff, config_) : std::nullopt;
      if (tariff || !choice.tariff) {
        priced_.push_back({choice.sale, choice.helper_offer, tariff});
      }
    }
    for (const Volume& volume : storage.volumes) {
      config_.storage = volume;
      const Predictions both = predict_both(predict);
      const Violation misfit =
          misfit_.constraint != Constraint::none
              ? misfit_
              : check_host_fit(job_.input, job_.calibration->assumptions, config_, branch_.device);
      const double headroom = cpu_headroom(both.mid);
      counted_ += std::ssize(priced_);
      for (const OpenSale& choice : priced_) {
        choose(choice);
        if (!fits_quota()) {
          continue;
        }
        // Interruptions take long to work out, and can only make it worse.
        if (config_.market == Market::spot && visitor.could_use &&
            !visitor.could_use(bound_from(choice, both, misfit))) {
          continue;
        }
        visitor.visit(setup_of(choice, both, misfit, headroom));
      }
    }
  }

  // With its helpers and its disks, which the sale's count of nodes leaves out.
  [[nodiscard]] bool fits_quota() const {
    const Account& account = branch_.menu->account;
    return account.limits.empty() ||
           times_room_for(account, config_,
                          boot_disk_gib(branch_.training->files, job_.calibration->assumptions),
                          job_.schedule.trials) >= 1;
  }

  // One that cannot run is ranked as if it were never interrupted, like its bound.
  [[nodiscard]] Setup setup_of(const OpenSale& choice, const Predictions& both, Violation misfit,
                               double headroom) const {
    if (misfit.constraint == Constraint::none && never_ends(job_.schedule, config_, both.mid)) {
      misfit = {Constraint::interruptions};
    }
    const bool runs = misfit.constraint == Constraint::none;
    const double slow_hours =
        runs && needs_slow_end(config_)
            ? predict(job_.input, job_.schedule, *job_.calibration, config_, branch_.device, -z_90)
                  .usage.hours
            : 0;
    if (slow_hours > 0 && slow_hours > longest_run_hours(config_)) {
      misfit = {Constraint::run_length, slow_hours / longest_run_hours(config_)};
    }
    const auto bought = [&](const Prediction& prediction, double z) {
      return runs ? in_market(job_.schedule, config_, prediction, z, slow_hours) : prediction;
    };
    const Prediction middle = bought(both.mid, 0);
    Outcome mid = outcome_of(choice, middle);
    Outcome tested = z_ == 0 ? mid : outcome_of(choice, bought(both.tested, z_));
    if (choice.tariff) {
      // An old price must lead by as much as such prices usually move.
      const PriceDoubt doubt = price_doubt(config_, billed(middle), std::max(-z_, 0.0));
      const int trials = job_.schedule.trials;
      if (doubt.more_usd > 0) {
        tested.usd = mid.usd + std::hypot(tested.usd - mid.usd, trials * doubt.more_usd);
      }
      mid.usd += trials * doubt.usual_usd;
    }
    return {config_, {violation_of(misfit, tested), mid}, tested, headroom};
  }

  const Job& job_;
  const Branch& branch_;
  const Target& target_;
  Configuration config_;
  double z_;
  Violation misfit_;       // whatever the storage and workers
  Violation least_misfit_; // with the least that they could take
  std::vector<StorageOption> storages_;
  OpenSales priced_;
  std::int64_t counted_ = 0;
};

constexpr std::array distances = {Distance::near, Distance::other_region, Distance::other_cloud};

} // namespace

std::int64_t for_each_setup(const Job& job, const Branch& branch, const Target& target,
                            const Visitor& visitor) {
  BranchWalker walker(job, branch, target);
  for (const Distance distance : distances) {
    walker.visit_all(walker.sales_at(distance), visitor);
  }
  return walker.counted();
}

std::optional<Standing> bound_of(const Job& job, const Branch& branch, const Target& target) {
  BranchWalker walker(job, branch, target);
  std::optional<Standing> best;
  for (const Distance distance : distances) {
    OpenSales open = walker.sales_at(distance);
    walker.keep_if_bound(open, [&](const Standing& bound) {
      best = best_of(best.value_or(bound), bound);
      return true;
    });
  }
  return best;
}

} // namespace advisor
