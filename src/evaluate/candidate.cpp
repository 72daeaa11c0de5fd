#include "advisor/evaluate/candidate.hpp"

#include "advisor/perf/input/fetch.hpp"
#include "advisor/evaluate/spot.hpp"
#include "advisor/base/bisect.hpp"
#include "advisor/search/branch.hpp"
#include "evidence.hpp"
#include "advisor/evaluate/fit.hpp"
#include "warnings.hpp"

#include <fmt/core.h>

#include <cmath>

namespace advisor {
namespace {

std::optional<double> if_limited(double rate) {
  return std::isfinite(rate) ? std::optional(rate) : std::nullopt;
}

SpotReport spot_report(const Job& job, const Configuration& config, const Tariff& tariff,
                       const Prediction& uninterrupted) {
  const SpotLife life = spot_life(job, *config.offer);
  const Interrupted expected = interrupted(job, config, uninterrupted, life.hours);
  SpotReport report{life.hours, std::string(life.source), expected.checkpoint_every_hours,
                    expected.interruptions};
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
                    interrupted(job, config, uninterrupted, life_hours).prediction.usage) <
           sure_usd;
  };
  constexpr Bracket lives_hours{1e-3, 1e7};
  report.never_cheaper = sure_usd && !is_cheaper_at(lives_hours.high);
  if (sure_usd && !report.never_cheaper) {
    report.break_even_life_hours = bisect(lives_hours, 1.001, is_cheaper_at).high;
  }
  return report;
}

void add_prices(Candidate& candidate, const Job& job, const Configuration& config,
                const Scenarios& scenarios, const Prediction& uninterrupted) {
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
    candidate.storage_prices_as_of =
        earlier_date(config.storage.tier->as_of, config.source.store->as_of);
  }
  const auto tariff = tariff_of(config, boot_disks_of(job));
  if (candidate.hours && tariff) {
    const auto usd = [&](const Prediction& at) { return bill_usd(config, *tariff, at.usage); };
    candidate.cost_usd = {usd(scenarios.fast), usd(scenarios.mid), usd(scenarios.slow)};
    candidate.cost_lines = bill_lines(config, *tariff, scenarios.mid.usage);
    if (config.market == Market::spot) {
      candidate.spot = spot_report(job, config, *tariff, uninterrupted);
    }
    const Prediction& mid = scenarios.mid;
    const double busy_hours = mid.gpu_utilization * mid.hours.training;
    candidate.idle_gpu_usd =
        *usd_h * config.nodes *
        (mid.usage.hours - busy_hours - mid.hours.validation - mid.hours.interruptions);
  }
}

NodeNeeds needs_of(const Job& job, const Configuration& config,
                   const std::optional<DeviceEstimate>& device) {
  const PipelineCost* pipeline = host_pipeline(job, config.placement, device);
  const int batch = device ? device->batching.per_gpu : job.batch_per_gpu;
  const bool boots = config.cloud != nullptr && !config.cloud->boot_disk.empty();
  return {config.instance->arm, config.nodes > 1 && config.instance->rdma_gbps,
          boots ? boot_disk_gib(job) : 0,
          pipeline != nullptr
              ? config.workers * (worker_memory_gib(job, *pipeline, batch) - pipeline->worker_gib)
              : 0};
}

HelperReport helper_report(const Job& job, const Configuration& config) {
  const auto& [helper, count, offer] = config.helpers;
  const DatasetSummary* dataset = data_read_by(job, config.data_format);
  const double wait_s =
      dataset != nullptr
          ? cold_fetch(config, bytes_per_sample(*dataset), job.calibration->assumptions).wait_s
          : 0;
  const auto usd_h = usd_per_hour(*offer, config.market);
  return {helper->name,
          count,
          helper->vcpus,
          helper->ram_gib,
          helper_workers(job, config, wait_s),
          usd_h ? std::optional(*usd_h * count) : std::nullopt};
}

// Fees for each read are easy to overlook, and can dwarf the machines.
void warn_of_dear_storage(Candidate& candidate) {
  const double machines_usd = usd_of(candidate.cost_lines, "compute");
  const double storage_usd = usd_of(candidate.cost_lines, "storage-");
  if (candidate.storage && storage_usd > machines_usd) {
    candidate.warnings.push_back(
        fmt::format("{} costs {}, which is more than the machines. `advisor predict --sweep "
                    "storage` compares the tiers.",
                    candidate.storage->tier, format_usd(storage_usd)));
  }
}

} // namespace

std::string short_machine_phrase(const Candidate& candidate) {
  return fmt::format("{} x {}{}{}", candidate.nodes,
                     candidate.market == Market::spot ? "spot " : "", candidate.instance,
                     has_region(candidate) ? " in " + candidate.region : "");
}

Candidate priced_if_it_fits(Candidate candidate) {
  if (!candidate.misfit.empty()) {
    candidate.hours.reset();
    candidate.hours_by_phase = {};
    candidate.cost_usd.reset();
    candidate.cost_lines.clear();
    candidate.idle_gpu_usd.reset();
    candidate.spot.reset();
  }
  return candidate;
}

Candidate evaluate(const Job& job, const Configuration& config) {
  const Instance& instance = *config.instance;
  const auto device = placed(job, estimate_device(job, instance, config.nodes), config.placement,
                             instance.gpus * config.nodes);
  if (!device && !job.pipeline) {
    throw InputError(
        "there is nothing to predict: the machine has no GPU and the input is synthetic.");
  }
  const auto scenario = [&](double z) {
    return in_market(job, config, predict(job, config, device, z), z);
  };
  const Prediction uninterrupted = predict(job, config, device, 0);
  const Scenarios scenarios{scenario(-z_90), in_market(job, config, uninterrupted, 0),
                            scenario(z_90)};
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
  candidate.host_memory_gib = host_memory_gib(job, config, device);
  candidate.needs = needs_of(job, config, device);
  if (config.helpers.count > 0) {
    candidate.helpers = helper_report(job, config);
  }
  if (const DataSource& source = config.source; source.distance != Distance::near) {
    candidate.data_from = {source.cloud->name, std::string(source.region)};
  }
  if (const Volume& volume = config.storage; volume.tier != nullptr) {
    candidate.storage = {volume.tier->name,       volume.tier->kind,        volume.size_gib,
                         if_limited(volume.iops), if_limited(volume.mib_s), mid.cache_hit_rate};
  }
  if (device) {
    candidate.gpu_utilization = mid.gpu_utilization;
    candidate.gpu_memory_gib = device->memory_gib;
    if (!job.profile.global_batch && global_batch_of(candidate) > job.batch_per_gpu) {
      candidate.global_batch_raised_from = job.batch_per_gpu;
    }
  }
  if (device && !job.model_stands_in) {
    const CheckpointWrite write = checkpoint_write(job, config);
    candidate.checkpoints = {job.files.checkpoint_gib, job.files.kept_checkpoints, write.mib_s,
                             write.disk, job.files.disk_gib};
  }
  if (mid.usage.hours > 0) {
    candidate.hours = {elapsed_hours(fast), elapsed_hours(mid), elapsed_hours(slow)};
  }
  if (config.cloud != nullptr) {
    add_prices(candidate, job, config, scenarios, uninterrupted);
    warn_of_dear_storage(candidate);
  }
  return candidate;
}

} // namespace advisor
