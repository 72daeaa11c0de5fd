#include "advisor/search/candidate.hpp"

#include "evidence.hpp"
#include "fit.hpp"

#include <fmt/core.h>

#include <cmath>

namespace advisor {
namespace {

std::optional<double> if_limited(double rate) {
  return std::isfinite(rate) ? std::optional(rate) : std::nullopt;
}

// A range moves every stage together. Two limits that are about as low can each fall short alone.
void warn_of_a_tie(Candidate& candidate) {
  constexpr double about_as_low = 1.1;
  std::vector<std::string> tied;
  for (const StageReport& stage : candidate.stages) {
    const auto& rate = stage.samples_per_s;
    if (rate && rate->low < about_as_low * candidate.samples_per_s.low &&
        rate->low * about_as_low < rate->mid) {
      tied.emplace_back(name_of(stage.stage));
    }
  }
  if (tied.size() > 1) {
    candidate.warnings.push_back(
        fmt::format("{} are nearly tied and either could fall short, so the slow end of the range "
                    "holds about 80% of the time, not 90%.",
                    join(tied, " and ")));
  }
}

void add_prices(Candidate& candidate, const Job& job, const Configuration& config,
                const Scenarios& scenarios) {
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
  candidate.price_origin = config.cloud->price_origins.at(
      config.market == Market::spot ? config.offer->spot_origin : config.offer->on_demand_origin);
  if (config.storage.tier != nullptr) {
    std::string& oldest = candidate.storage_prices_as_of;
    for (const StorageTier* tier :
         {config.storage.tier, find_tier(*config.cloud, config.cloud->object_store)}) {
      oldest =
          oldest.empty() || (!tier->as_of.empty() && tier->as_of < oldest) ? tier->as_of : oldest;
    }
  }
  const double boot_gib = job.calibration->assumptions.boot_disk_gib;
  const auto usd = [&](const Prediction& at) {
    return bill_usd(config, at.usage, boot_gib).value_or(0);
  };
  if (candidate.hours && usd(scenarios.mid) > 0) {
    candidate.cost_usd = {usd(scenarios.fast), usd(scenarios.mid), usd(scenarios.slow)};
    candidate.cost_lines = bill_lines(config, scenarios.mid.usage, boot_gib);
  }
}

} // namespace

Candidate evaluate(const Job& job, const Configuration& config) {
  const Instance& instance = *config.instance;
  const auto device = estimate_device(job, instance, config.nodes);
  if (!device && !job.pipeline) {
    throw InputError(
        "there is nothing to predict: the machine has no GPU and the input is synthetic.");
  }
  const Scenarios scenarios{predict(job, config, device, -z_90), predict(job, config, device, 0),
                            predict(job, config, device, z_90)};
  const auto& [slow, mid, fast] = scenarios;
  Candidate candidate{.nodes = config.nodes,
                      .gpu = instance.gpu,
                      .gpus_per_node = static_cast<int>(instance.gpus),
                      .vcpus_per_node = instance.vcpus,
                      .ram_gib_per_node = instance.ram_gib,
                      .cpu = instance.cpu.name,
                      .loader_workers = config.workers,
                      .batching = device ? device->batching
                                         : Batching{job.batch_per_gpu, 1, job.batch_per_gpu},
                      .data_format = config.data_format,
                      .placement = config.placement,
                      .unit = unit_of(job.profile),
                      .samples_per_s = {slow.samples_per_s, mid.samples_per_s, fast.samples_per_s},
                      .first_epoch_samples_per_s = mid.first_epoch_samples_per_s,
                      .hours_by_phase = mid.hours,
                      .stages = report_stages(job, config, device, scenarios),
                      .bottleneck = mid.bottleneck,
                      .misfit = explain_misfit(job, config, device),
                      .assumptions = assumptions_of(job, config),
                      .warnings = warnings_of(job, config, device)};
  candidate.host_memory_gib = host_memory_gib(job, config, candidate.batching.per_gpu);
  if (const Volume& volume = config.storage; volume.tier != nullptr) {
    candidate.storage = {volume.tier->name, volume.size_gib, if_limited(volume.iops),
                         if_limited(volume.mib_s), mid.cache_hit_rate};
  }
  if (device) {
    candidate.gpu_utilization = mid.gpu_utilization;
    candidate.gpu_memory_gib = device->memory_gib;
  }
  if (mid.usage.hours > 0) {
    candidate.hours = {fast.usage.hours, mid.usage.hours, slow.usage.hours};
  }
  warn_of_a_tie(candidate);
  if (config.cloud != nullptr) {
    add_prices(candidate, job, config, scenarios);
  }
  return candidate;
}

} // namespace advisor
