#include "advisor/perf/prediction.hpp"

#include "advisor/perf/cpu_stage.hpp"
#include "advisor/perf/fetch.hpp"
#include "advisor/perf/gpu_memory.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr double forward_only_speedup = 3; // backward is two thirds of a step

// One configuration with each uncertain rate set to the scenario's value.
struct Scenario {
  const Job& job;
  const Configuration& config;
  ColdFetch cold;
  double storage_factor = 1;
  double cpu_factor = 1;
  StageRates fixed;                // the stages that the page cache does not touch
  double device_per_s = unlimited; // compute and exposed sync
};

struct Epoch {
  StageRates stages;
  Stage bottleneck = Stage::gpu;
  double input_per_s = unlimited;
  double samples_per_s = unlimited;
};

Scenario scenario_at(const Job& job, const Configuration& config,
                     const std::optional<DeviceEstimate>& device, double z) {
  Scenario scenario{job, config};
  const Instance& instance = *config.instance;
  if (const DatasetSummary* dataset = data_read_by(job);
      dataset != nullptr && config.storage.tier != nullptr) {
    scenario.cold = cold_fetch(config, bytes_per_sample(*dataset));
    scenario.storage_factor =
        factor_at(storage_spread(fetch_basis(job, config), job.calibration->assumptions), z);
    if (const Observed* observed =
            observed_on(job.profile.corrections.fetch, config.storage.tier->name)) {
      scenario.cold.samples_per_s *= observed->factor;
      scenario.cold.wait_s /= observed->factor;
    }
  }
  if (job.pipeline) {
    scenario.cpu_factor =
        factor_at(cpu_evidence(*job.pipeline, instance, config.workers, *job.catalog).spread, z);
  }
  if (device) {
    scenario.fixed.gpu = device->compute_per_s * factor_at(device->compute_spread, z);
    scenario.fixed.sync = device->sync_per_s * factor_at(device->spread, z);
    scenario.device_per_s =
        std::min(scenario.fixed.gpu, device->combined_per_s * factor_at(device->spread, z));
  }
  if (device && job.pipeline) {
    scenario.fixed.transfer =
        config.nodes * instance.gpus * instance.host_to_gpu_gb_s * 1e9 / job.pipeline->tensor_bytes;
  }
  return scenario;
}

Epoch epoch_at(const Scenario& scenario, double miss_rate) {
  const Configuration& config = scenario.config;
  Epoch epoch{scenario.fixed};
  StageRates& stages = epoch.stages;
  if (const auto& pipeline = scenario.job.pipeline) {
    const double wait_s = scenario.cold.wait_s * miss_rate / scenario.storage_factor;
    const int useful = std::min(config.workers, max_useful_workers(scenario.job, config.nodes));
    const WorkerRate workers =
        worker_rate(*pipeline, *config.instance, useful, wait_s, scenario.cpu_factor);
    const double readers = std::max<double>({1.0 * useful, config.instance->gpus, 1});
    if (miss_rate > 0) {
      stages.fetch =
          config.nodes * std::min(scenario.cold.samples_per_s * scenario.storage_factor / miss_rate,
                                  wait_s > 0 ? readers / wait_s : unlimited);
    }
    stages.cpu = config.nodes * workers.samples_per_s;
    if (workers.mostly_waiting) { // a faster CPU would not help, so storage takes the blame
      stages.fetch = std::min(stages.fetch, stages.cpu);
      stages.cpu = config.nodes * workers.without_waiting_per_s;
    }
  }

  epoch.input_per_s = std::min({stages.fetch, stages.cpu, stages.transfer});
  if (scenario.device_per_s <= epoch.input_per_s) {
    epoch.bottleneck = scenario.device_per_s < stages.gpu / 2 ? Stage::sync : Stage::gpu;
  } else if (stages.fetch == epoch.input_per_s) {
    epoch.bottleneck = Stage::fetch;
  } else {
    epoch.bottleneck = stages.cpu == epoch.input_per_s ? Stage::cpu : Stage::transfer;
  }
  // Without workers nothing overlaps: the trainer loads a batch, then runs it.
  epoch.samples_per_s = config.workers == 0 && scenario.job.pipeline
                            ? 1 / (1 / epoch.input_per_s + 1 / scenario.device_per_s)
                            : std::min(epoch.input_per_s, scenario.device_per_s);
  return epoch;
}

// Once the cache has seen all of the data.
double warm_hit_rate(const Job& job, const Configuration& config, int batch_per_gpu) {
  const DatasetSummary* dataset = data_read_by(job);
  const StorageTier* tier = config.storage.tier;
  // Object store clients read past the page cache.
  if (dataset == nullptr || tier == nullptr || tier->kind == StorageKind::object) {
    return 0;
  }
  return shuffled_hit_rate(config.instance->ram_gib - host_memory_gib(job, config, batch_per_gpu),
                           dataset->bytes / gib);
}

void add_hours(Prediction& result, const Scenario& scenario, const Epoch& cold, const Epoch& warm,
               double warm_hits, double samples, double z) {
  const Job& job = scenario.job;
  const Configuration& config = scenario.config;
  const Assumptions& assumptions = job.calibration->assumptions;
  const double epochs = job.profile.epochs;
  const double cold_count = cold_epochs(epochs, config.nodes);
  const auto hours_at = [&](double cold_per_s, double warm_per_s, double per_epoch) {
    return per_epoch * (cold_count / cold_per_s + (epochs - cold_count) / warm_per_s) /
           seconds_per_hour;
  };

  JobHours& hours = result.hours;
  const double all_epochs = hours_at(cold.samples_per_s, warm.samples_per_s, samples);
  hours.training = std::min(all_epochs, samples * epochs / result.samples_per_s / seconds_per_hour);
  hours.cold_start = all_epochs - hours.training;
  if (config.cloud != nullptr) {
    hours.startup = assumptions.startup_minutes / 60 / factor_at(assumptions.startup_spread, z);
  }
  if (job.profile.model && std::isfinite(scenario.device_per_s)) {
    result.checkpoint_hours = checkpoint_bytes(*job.profile.model, job.profile.training) / mib /
                              assumptions.checkpoint_mib_s / seconds_per_hour;
    const auto& every_s = job.profile.checkpoint_every_s;
    hours.checkpoints = result.checkpoint_hours *
                        std::ceil(every_s ? all_epochs * seconds_per_hour / *every_s : epochs);
  }
  if (const DatasetSummary* dataset = data_read_by(job)) {
    const auto validation = static_cast<double>(dataset->validation_samples);
    const double forward_per_s = scenario.fixed.gpu * forward_only_speedup;
    hours.validation = hours_at(std::min(cold.input_per_s, forward_per_s),
                                std::min(warm.input_per_s, forward_per_s), validation);
    if (config.storage.tier != nullptr) {
      const Staging copy = staging(config, *dataset, assumptions);
      const double misses =
          (samples + validation) * (cold_count + (epochs - cold_count) * (1 - warm_hits));
      hours.staging = copy.seconds / scenario.storage_factor / seconds_per_hour;
      result.usage = {.dataset_gib = dataset->bytes / gib,
                      .staging_reads = copy.reads,
                      .staged_gib = copy.copied_gib,
                      .training_reads = misses * scenario.cold.reads_per_sample,
                      .training_read_gib = misses * bytes_per_sample(*dataset) / gib};
    }
  }
  result.usage.hours =
      hours.startup + hours.staging + all_epochs + hours.validation + hours.checkpoints;
}

} // namespace

Basis fetch_basis(const Job& job, const Configuration& config) {
  return observed_on(job.profile.corrections.fetch, config.storage.tier->name) != nullptr
             ? Basis::measured
             : storage_basis(config);
}

double host_memory_gib(const Job& job, const Configuration& config, int batch_per_gpu) {
  const Assumptions& assumptions = job.calibration->assumptions;
  const double process_gib =
      std::max(assumptions.trainer_gib, job.pipeline ? job.pipeline->main_gib : 0);
  double used_gib = assumptions.system_gib + config.instance->gpus * process_gib;
  if (const auto& pipeline = job.pipeline) {
    const double queued = pipeline->queued_batches_per_worker * batch_per_gpu *
                          units_per_sample(job.profile) * pipeline->tensor_bytes;
    used_gib += config.workers * (pipeline->worker_gib + queued / gib);
  }
  const Volume& volume = config.storage;
  return used_gib +
         (volume.tier != nullptr && volume.tier->kind == StorageKind::ram ? volume.size_gib : 0);
}

Prediction predict(const Job& job, const Configuration& config,
                   const std::optional<DeviceEstimate>& device, double z) {
  const Scenario scenario = scenario_at(job, config, device, z);
  const double warm_hits =
      warm_hit_rate(job, config, device ? device->batching.per_gpu : job.batch_per_gpu);
  const Epoch cold = epoch_at(scenario, 1);
  const Epoch warm = warm_hits > 0 ? epoch_at(scenario, 1 - warm_hits) : cold;
  const bool warms_up = job.profile.epochs > config.nodes;
  const Epoch& last = warms_up ? warm : cold;

  Prediction result{.stages = last.stages,
                    .bottleneck = last.bottleneck,
                    .samples_per_s = last.samples_per_s,
                    .first_epoch_samples_per_s = cold.samples_per_s,
                    .cold_fetch_per_s = cold.stages.fetch,
                    .cache_hit_rate = warms_up ? warm_hits : 0};
  if (device) {
    result.gpu_utilization = std::min(1.0, last.samples_per_s * device->busy_s_per_sample /
                                               factor_at(device->compute_spread, z));
  }
  if (const auto samples = samples_of(job.profile)) {
    add_hours(result, scenario, cold, warm, warm_hits, static_cast<double>(*samples), z);
  }
  return result;
}

} // namespace advisor
