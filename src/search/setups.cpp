#include "setups.hpp"

#include "advisor/cost/bill.hpp"
#include "advisor/perf/cpu_stage.hpp"
#include "advisor/perf/fetch.hpp"
#include "advisor/perf/spot.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

namespace advisor {
namespace {

int workers_that_fit_in_ram(const Job& job, Configuration config, int batch_per_gpu) {
  config.workers = 0;
  const double without_gib = host_memory_gib(job, config, batch_per_gpu);
  config.workers = 1;
  const double each_gib = std::max(host_memory_gib(job, config, batch_per_gpu) - without_gib, 1e-3);
  return static_cast<int>(
      std::clamp((config.instance->ram_gib - without_gib) / each_gib, 0.0, 1e6));
}

// Per node. Workers that mostly wait for a remote store are worth having beyond the vCPUs.
std::set<int> worker_counts(const Job& job, const Choices& choices, const StorageTier* tier,
                            int ram_holds) {
  if (!job.pipeline || choices.workers) {
    return {job.pipeline ? choices.workers.value_or(0) : 0};
  }
  const int processes = std::max(1, static_cast<int>(choices.instance->gpus));
  const auto free_vcpus = (choices.instance->vcpus - choices.instance->gpus) / processes;
  const int filling = std::max(1, static_cast<int>(std::ceil(free_vcpus)));
  const bool remote = tier != nullptr && tier->kind == StorageKind::object;
  const bool waits = tier != nullptr && tier->latency_ms >= 0.5;
  const bool idles = job.pipeline->wait_ms > job.pipeline->worker_ms / 2;
  const int useful = std::max(1, max_useful_workers(job, choices.nodes) / processes);
  const int most = std::min(useful, remote || idles ? 8 * filling : waits ? 2 * filling : filling);
  std::set<int> counts = {std::min(filling, most) * processes};
  for (const int each : {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, useful,
                         std::max(1, ram_holds / processes)}) {
    if (each <= most) {
      counts.insert(each * processes);
    }
  }
  return counts;
}

// From the least that holds the data to several times what the job consumes: staging and the cold
// first epoch can make spare speed pay.
std::vector<Volume> volumes_to_try(const Job& job, const Configuration& config,
                                   const StorageTier* tier,
                                   const std::optional<DeviceEstimate>& device) {
  const DatasetSummary* dataset = data_read_by(job);
  if (tier == nullptr || dataset == nullptr || !job.pipeline) {
    return {Volume{}};
  }
  const Instance& instance = *config.instance;
  const double all_vcpus =
      worker_rate(*job.pipeline, instance, 8 * static_cast<int>(std::ceil(instance.vcpus)), 0, 1)
          .samples_per_s;
  const double demand =
      std::min(all_vcpus, device ? device->combined_per_s / config.nodes : unlimited) *
      (is_shared(*tier) ? config.nodes : 1);
  const double sample_bytes = bytes_per_sample(*dataset);
  const bool block = tier->kind == StorageKind::block;
  std::vector<Volume> volumes;
  for (const double share : {0.0, 0.5, 1.0, 1.5, 3.0, 8.0}) {
    const double iops =
        share * demand * reads_per_sample(sample_bytes, config.data_format, tier->kind);
    const double mib_s = share * demand * sample_bytes / mib;
    const auto volume = provision(*tier, instance, dataset->bytes / gib,
                                  block ? std::min(iops, instance.block_iops) : iops,
                                  block ? std::min(mib_s, instance.block_mib_s) : mib_s);
    const auto figures = [](const Volume& v) { return std::tie(v.size_gib, v.iops, v.mib_s); };
    if (volume && (volumes.empty() || figures(volumes.back()) != figures(*volume))) {
      volumes.push_back(*volume);
    }
  }
  return volumes;
}

// Empty where the machine has a price but something else that it needs has none.
std::optional<Outcome> outcome_of(const Job& job, const Configuration& config,
                                  const Prediction& uninterrupted, double z) {
  const Prediction prediction = in_market(job, config, uninterrupted, z);
  Outcome outcome{prediction.samples_per_s, prediction.usage.hours};
  if (config.offer == nullptr || !usd_per_hour(*config.offer, config.market)) {
    return outcome;
  }
  const auto usd = bill_usd(config, outcome.hours > 0 ? prediction.usage : Usage{.hours = 1},
                            job.calibration->assumptions.boot_disk_gib);
  outcome.usd = usd.value_or(0);
  return usd ? std::optional(outcome) : std::nullopt;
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

// One provisioning of a tier. Region and market do not change its speed, so it is predicted once.
struct Provisioned {
  Volume volume;
  Prediction mid;
  std::optional<Prediction> tested;
};

struct Cheapest {
  Provisioned* option = nullptr;
  Outcome outcome;
};

Cheapest cheapest_of(std::vector<Provisioned>& options, const Job& job, Configuration config) {
  Cheapest best;
  const auto key = [](const Outcome& o) { return std::tuple(o.usd, o.hours, -o.samples_per_s); };
  for (Provisioned& option : options) {
    config.storage = option.volume;
    const auto outcome = outcome_of(job, config, option.mid, 0);
    if (outcome && (best.option == nullptr || key(*outcome) < key(best.outcome))) {
      best = {&option, *outcome};
    }
  }
  return best;
}

double cpu_headroom(const Job& job, const Instance& instance,
                    const std::optional<DeviceEstimate>& device, const Prediction& mid) {
  if (!job.pipeline || !device) {
    return 1;
  }
  const double slow_cpu =
      mid.stages.cpu *
      factor_at(cpu_evidence(*job.pipeline, instance, 1, *job.catalog).spread, -z_90);
  return std::min(1.0, slow_cpu / (device->combined_per_s * factor_at(device->spread, z_90)));
}

} // namespace

std::int64_t for_each_setup(const Job& job, const Choices& choices, const Target& target,
                            const std::function<void(const Setup&)>& visit) {
  const auto device = estimate_device(job, *choices.instance, choices.nodes);
  const double z = -normal_quantile(target.confidence);
  const DatasetSummary* dataset = data_read_by(job);

  Configuration config{.cloud = choices.cloud,
                       .instance = choices.instance,
                       .nodes = choices.nodes,
                       .data_format = choices.data_format.value_or(
                           dataset != nullptr ? format_of(*dataset) : DataFormat::files),
                       .placement = choices.placement};
  std::int64_t priced = 0;
  for (const StorageTier* tier : choices.tiers) {
    const std::vector<Volume> volumes = volumes_to_try(job, config, tier, device);
    config.storage = volumes.empty() ? Volume{} : volumes.front();
    const int ram_holds =
        workers_that_fit_in_ram(job, config, device ? device->batching.per_gpu : job.batch_per_gpu);
    for (const int workers : worker_counts(job, choices, tier, ram_holds)) {
      config.workers = workers;
      std::vector<Provisioned> options;
      for (const Volume& volume : volumes) {
        config.storage = volume;
        options.push_back({volume, predict(job, config, device, 0)});
      }
      for (const Sale& sale : choices.sales) {
        config.offer = sale.offer;
        config.market = sale.market;
        const auto [option, mid] = cheapest_of(options, job, config);
        if (option == nullptr) {
          continue;
        }
        priced += std::ssize(options);
        config.storage = option->volume;
        const Prediction tested =
            option->tested ? *option->tested : predict(job, config, device, z);
        option->tested = tested;
        Setup setup{config, check_fit(job, config, device), mid,
                    outcome_of(job, config, tested, z).value_or(mid),
                    cpu_headroom(job, *choices.instance, device, option->mid)};
        if (setup.violation.constraint == Constraint::none) {
          setup.violation = check_target(setup.tested, target);
        }
        visit(setup);
      }
    }
  }
  return priced;
}

std::vector<const StorageTier*> tiers_for(const Job& job, const Cloud* cloud) {
  if (cloud == nullptr || data_read_by(job) == nullptr) {
    return {nullptr};
  }
  std::vector<const StorageTier*> tiers = {&ram_tier()};
  for (const StorageTier& tier : cloud->storage) {
    tiers.push_back(&tier);
  }
  return tiers;
}

bool ranks_before(const Setup& a, const Setup& b, const Target& target) {
  const auto figures = [&](const Setup& setup) {
    const Outcome& mid = setup.mid;
    const bool open_ended = mid.hours == 0;
    // With no length to the job, a rate to sustain is paid by the hour, and anything else by the
    // sample.
    const double cost = open_ended && !target.samples_per_s ? mid.usd / mid.samples_per_s : mid.usd;
    const double time = open_ended ? 1 / mid.samples_per_s : mid.hours;
    const bool by_cost = target.minimize == Objective::cost;
    return std::tuple(-static_cast<int>(setup.violation.constraint), setup.violation.excess,
                      by_cost ? cost : time, by_cost ? time : cost, -setup.cpu_headroom,
                      setup.config.nodes, setup.config.workers);
  };
  if (figures(a) != figures(b)) {
    return figures(a) < figures(b);
  }
  const auto names = [](const Configuration& config) {
    using Name = std::string_view;
    return std::tuple(Name(config.instance->name),
                      config.cloud != nullptr ? Name(config.cloud->name) : Name(),
                      config.offer != nullptr ? Name(config.offer->region) : Name(), config.market,
                      config.storage.tier != nullptr ? Name(config.storage.tier->name) : Name());
  };
  return names(a.config) < names(b.config);
}

bool is_better_setup(const Setup& a, const Setup& b, const Target& target) {
  const auto weighed = [&](Setup setup) {
    const double penalty = std::pow(std::max(setup.mid.usd, 1e-9), 0.05);
    const Constraint missed = setup.violation.constraint;
    setup.violation.excess *=
        missed == Constraint::deadline || missed == Constraint::throughput ? penalty : 1;
    setup.mid.hours *= target.minimize == Objective::time ? penalty : 1;
    return setup;
  };
  const bool by_time =
      target.minimize == Objective::time || a.violation.constraint != Constraint::none;
  return by_time && a.violation.constraint == b.violation.constraint
             ? ranks_before(weighed(a), weighed(b), target)
             : ranks_before(a, b, target);
}

} // namespace advisor
