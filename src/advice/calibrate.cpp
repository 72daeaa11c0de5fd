#include "advisor/advice/calibrate.hpp"

#include "advisor/base/bisect.hpp"
#include "advisor/perf/input/fetch.hpp"
#include "advisor/search/branch.hpp"
#include "advisor/workload/evidence.hpp"
#include "blame.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr double largest_factor = 100;
constexpr double close_enough = 0.005;
constexpr double least_spread = 0.1; // even a measured stage differs from one run to the next

void multiply(std::vector<Observed>& observed, const std::string& where, double factor) {
  const Observed* earlier = observed_on(observed, where);
  const Observed product{where, factor * (earlier != nullptr ? earlier->factor : 1)};
  std::erase_if(observed, [&](const Observed& entry) { return entry.where == where; });
  observed.push_back(product);
}

// What was left open must not move with the corrections.
void pin(MachineRequest& machine, const Job& job, const Candidate& chosen) {
  machine.workers = chosen.loader_workers;
  if (machine.cloud != nullptr && chosen.storage) {
    const auto tiers = tiers_for(job, machine.cloud);
    machine.storage = *std::ranges::find(tiers, chosen.storage->tier, &StorageTier::name);
  }
  if (chosen.helpers) {
    machine.helper = find_instance(*machine.cloud, chosen.helpers->instance);
    machine.helper_count = chosen.helpers->count;
  }
}

// Whether a run was too slow for its GPUs or its storage to be what limited it.
bool is_input_bound(const Candidate& predicted, double observed_per_s) {
  return std::ranges::all_of(std::array{Stage::fetch, Stage::gpu, Stage::sync}, [&](Stage stage) {
    const auto rate = rate_of(predicted, stage);
    return !rate || observed_per_s < 0.95 * rate->low;
  });
}

// GPUs that kept up while partly idle are faster than the run by that share. The share is coarse,
// so it corrects them only where it rules out their whole range.
std::optional<double> gpu_factor_shown(const Candidate& predicted, const ObservedRun& run) {
  const auto gpu = rate_of(predicted, Stage::gpu);
  const bool gpus_waited = !run.limit || (run.limit_was_seen && run.limit < Stage::gpu);
  if (!gpu || !gpus_waited || !run.gpu_utilization ||
      were_gpus_busy(predicted, *run.gpu_utilization)) {
    return std::nullopt;
  }
  const double shown_per_s = run.samples_per_s / *run.gpu_utilization;
  const bool faster = gpu->high < shown_per_s && gpu->mid < run.samples_per_s * clear_lead;
  // Preprocessing on the GPU, and waiting for other nodes, count as busy too.
  const bool slower =
      shown_per_s < gpu->low && predicted.nodes == 1 && !is_on_gpu(predicted.placement);
  return faster || slower ? std::optional(shown_per_s / gpu->mid) : std::nullopt;
}

void record(const RemoteRun& run, std::vector<RemoteRun>& runs) {
  const auto setup = [](const RemoteRun& r) {
    return std::tie(r.instance, r.nodes, r.workers, r.helper, r.helpers);
  };
  std::erase_if(runs, [&](const RemoteRun& earlier) { return setup(earlier) == setup(run); });
  runs.push_back(run);
}

class Calibrator {
public:
  Calibrator(const Catalog& catalog, const Calibration& calibration, const MachineRequest& machine)
      : catalog_(catalog), calibration_(calibration), machine_(machine) {}

  [[nodiscard]] Candidate predict(const Profile& profile) const {
    return predict_machine(resolve_job(profile, catalog_, calibration_), machine_);
  }

  // `now` is the profile's own prediction.
  [[nodiscard]] Profile changed(Profile profile, const Candidate& now, StageChange change) const {
    Corrections& corrections = profile.corrections;
    if (change.stage == Stage::gpu) {
      const double each =
          rate_of(now, Stage::gpu).value_or(Range{}).mid / (now.nodes * now.gpus_per_node);
      Circumstances made = circumstances_of(profile);
      made.recipe.batch_size = now.batch_per_gpu;
      // A saved rate stands for a set way of running the recipe, which need not be this one.
      replace_observation(profile.observations, {now.gpu, GpuRate{each}, made});
      const double gives = rate_of(predict(profile), Stage::gpu).value_or(Range{}).mid /
                           (now.nodes * now.gpus_per_node);
      replace_observation(profile.observations,
                          {now.gpu, GpuRate{each * change.factor * each / gives}, made});
    } else if (change.stage == Stage::cpu && is_on_gpu(now.placement)) {
      const std::string placement(name_of(now.placement));
      const Observed product{placement + ":" + now.cpu,
                             change.factor *
                                 observed_with(corrections, placement).value_or(Observed{}).factor};
      std::erase_if(corrections.offloaded,
                    [&](const Observed& entry) { return entry.where.starts_with(placement); });
      corrections.offloaded.push_back(product);
    } else if (change.stage == Stage::cpu) {
      corrections.cpu = {now.cpu, change.factor * corrections.cpu.value_or(Observed{}).factor};
      corrections.cpu_workers = std::max(now.loader_workers, 1);
    } else if (change.stage == Stage::fetch && now.storage) {
      multiply(corrections.fetch, now.storage->tier, change.factor);
    } else if (change.stage == Stage::sync && now.nodes > 1) {
      const std::string& type = machine_.instance->name;
      double factor = change.factor;
      for (const Observation& earlier : profile.observations) {
        const auto* speed = std::get_if<ExchangeSpeed>(&earlier.seen);
        factor *= speed != nullptr && earlier.machine == type ? speed->factor : 1;
      }
      replace_observation(profile.observations,
                          {type, ExchangeSpeed{factor}, circumstances_of(profile)});
    }
    return profile;
  }

  // The least factor on this stage alone at which the job runs at the observed rate.
  [[nodiscard]] std::optional<Explanation> explain(const Profile& profile, const Candidate& now,
                                                   Stage stage, double observed) const {
    const auto range = rate_of(now, stage);
    if (!range) {
      return std::nullopt;
    }
    const auto rate_at = [&](double factor) {
      return predict(changed(profile, now, {stage, factor})).samples_per_s.mid;
    };
    const auto [low, high] = bisect({1 / largest_factor, largest_factor}, 1 + 1e-5,
                                    [&](double factor) { return rate_at(factor) >= observed; });
    if (low == 1 / largest_factor || high == largest_factor ||
        std::abs(rate_at(high) / observed - 1) > close_enough) {
      return std::nullopt;
    }
    const double spread =
        high < 1 ? std::log(range->mid / range->low) : std::log(range->high / range->mid);
    return Explanation{{stage, high}, surprise_of(now, {stage, high}, spread)};
  }

  // The profile after each change in turn.
  [[nodiscard]] Profile changed(Profile profile, const std::vector<StageChange>& changes) const {
    for (const StageChange& change : changes) {
      profile = changed(profile, predict(profile), change);
    }
    return profile;
  }

  // Between nodes, the step and the exchange overlap only in part, so one alone may explain a fast
  // run only by a huge factor. This speeds up both. In logs each takes a share in proportion to its
  // variance, which is the likeliest split where both count alike.
  [[nodiscard]] std::optional<SharedExplanation> share(const Profile& profile, const Candidate& now,
                                                       StageChange alone, double observed) const {
    const Stage partner = alone.stage == Stage::gpu ? Stage::sync : Stage::gpu;
    if (now.nodes == 1 || alone.factor <= 1 || !keeps_gpus_busy(alone.stage) ||
        !rate_of(now, partner)) {
      return std::nullopt;
    }
    const auto spread_of = [&](Stage stage) {
      const Range range = rate_of(now, stage).value_or(Range{});
      return std::max(std::log(range.high / range.mid), least_spread);
    };
    const double own = spread_of(alone.stage);
    const double other = spread_of(partner);
    const auto split = [&](double factor) {
      const double partners =
          std::min(std::pow(factor, other * other / (own * own)), largest_factor);
      return std::vector<StageChange>{{partner, partners}, {alone.stage, factor}};
    };
    const auto changes =
        split(bisect({1, alone.factor}, 1 + 1e-5, [&](double factor) {
                return predict(changed(profile, split(factor))).samples_per_s.mid >= observed;
              }).high);
    return SharedExplanation{changes, std::hypot(surprise_of(now, changes.front(), other),
                                                 surprise_of(now, changes.back(), own))};
  }

private:
  // In units of the distance from the middle of the stage's range to its end.
  [[nodiscard]] double surprise_of(const Candidate& now, StageChange change, double spread) const {
    const double distance = std::abs(std::log(change.factor));
    const double within = std::max(spread, least_spread);
    if (change.stage != Stage::fetch || distance <= within) {
      return distance / within;
    }
    // Doubt about the page cache ends with the range, so only the storage's own goes further.
    const Spread own =
        storage_spread(std::ranges::find(now.stages, Stage::fetch, &StageReport::stage)->basis,
                       calibration_.assumptions);
    return 1 + (distance - within) /
                   std::clamp(change.factor < 1 ? own.below : own.above, least_spread, within);
  }

  const Catalog& catalog_;
  const Calibration& calibration_;
  const MachineRequest& machine_;
};

} // namespace

Calibrated calibrate(const Profile& profile, const Catalog& catalog, const Calibration& calibration,
                     MachineRequest machine, const ObservedRun& run) {
  const double observed_per_s = run.samples_per_s;
  const std::optional<Stage>& named = run.limit;
  const bool workers_known = machine.workers.has_value();
  if (machine.placement == Placement::remote &&
      (machine.helper == nullptr || !machine.helper_count)) {
    throw InputError(Finding{"helpers-not-named"});
  }
  const Calibrator calibrator(catalog, calibration, machine);
  Calibrated result{profile, calibrator.predict(profile)};
  pin(machine, resolve_job(profile, catalog, calibration), result.before);
  if (machine.cloud != nullptr && machine.placement == Placement::cpu) {
    result.profile.corrections.last_run = {
        machine.instance->name, machine.nodes, result.before.loader_workers,
        result.before.storage ? result.before.storage->tier : ""};
  }
  if (const auto& helpers = result.before.helpers;
      helpers && could_limit(Stage::cpu, result.before, run) &&
      (named || run.gpu_utilization || is_input_bound(result.before, observed_per_s))) {
    MachineRequest alone = machine;
    alone.placement = Placement::cpu;
    if (const double own_per_s =
            Calibrator(catalog, calibration, alone).predict(profile).samples_per_s.mid;
        observed_per_s <= own_per_s) {
      throw InputError(
          {"helpers-add-nothing", {{"rate", own_per_s}, {"unit", result.before.unit}}});
    }
    record({machine.instance->name, machine.nodes, result.before.loader_workers, helpers->instance,
            helpers->count, observed_per_s},
           result.profile.corrections.remote);
    result.after = calibrator.predict(result.profile);
    const auto cpu_per_s = [](const Candidate& at) {
      return rate_of(at, Stage::cpu).value_or(Range{}).mid;
    };
    result.changes = {{Stage::cpu, cpu_per_s(result.after) / cpu_per_s(result.before)}};
    return result;
  }
  Candidate now = result.before;
  if (const auto factor = gpu_factor_shown(now, run)) {
    result.changes.push_back({Stage::gpu, *factor});
    result.profile = calibrator.changed(result.profile, now, result.changes.back());
    now = calibrator.predict(result.profile);
  }
  for (std::size_t round = 0; round < now.stages.size(); ++round) {
    std::vector<Explanation> found;
    for (const StageReport& report : now.stages) {
      const auto explanation =
          could_limit(report.stage, result.before, run)
              ? calibrator.explain(result.profile, now, report.stage, observed_per_s)
              : std::nullopt;
      if (explanation) {
        found.push_back(*explanation);
      }
    }
    if (!found.empty()) {
      const Explanation best = blame(found, now, run, workers_known);
      const auto changes = alone_or_shared(
          best, calibrator.share(result.profile, now, best.change, observed_per_s), now, run);
      result.is_shared = changes.size() > 1;
      result.changes.insert(result.changes.end(), changes.begin(), changes.end());
      result.profile = calibrator.changed(result.profile, changes);
      result.after = calibrator.predict(result.profile);
      return result;
    }
    const double limit = rate_of(now, now.bottleneck).value_or(Range{}).mid;
    if ((named && !run.limit_was_seen) || limit >= observed_per_s ||
        limit * largest_factor < observed_per_s) {
      break;
    }
    // A run that beat several limits shows that each is at least that fast.
    result.changes.push_back(
        {now.bottleneck, (1 + close_enough) / (1 - calibration.tie_loss) * observed_per_s / limit});
    result.profile = calibrator.changed(result.profile, now, result.changes.back());
    now = calibrator.predict(result.profile);
  }
  throw InputError({"no-explanation",
                    {{"stage", named},
                     {"utilization", run.gpu_utilization},
                     {"rate", observed_per_s},
                     {"unit", result.before.unit},
                     {"predicted", result.before.samples_per_s.mid}}});
}

} // namespace advisor
