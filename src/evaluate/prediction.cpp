#include "advisor/evaluate/prediction.hpp"

#include "advisor/perf/checkpoint.hpp"
#include "advisor/perf/host_memory.hpp"
#include "advisor/perf/input/fetch.hpp"
#include "advisor/perf/input/remote.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr double forward_only_speedup = 3; // backward is two thirds of a step

// One configuration with each uncertain rate set to the scenario's value.
struct Scenario {
  const Input& input;
  const Schedule& schedule;
  const Calibration& calibration;
  const Configuration& config;
  const PipelineCost* pipeline = nullptr;
  const DatasetSummary* dataset = nullptr;
  double z = 0;
  ColdFetch cold;
  double storage_factor = 1;
  double cpu_factor = 1;
  StageRates fixed;                // the stages that the page cache does not touch
  double device_per_s = unlimited; // compute and exposed sync
  double storage_tie_loss = 0;
  bool is_bound = false; // then workers cost nothing, so that it holds for any fewer
};

struct Epoch {
  StageRates stages;
  Stage bottleneck = Stage::gpu;
  double input_per_s = unlimited;
  double samples_per_s = unlimited;
  double crowding_loss = 0;
};

Scenario scenario_at(const Input& input, const Schedule& schedule, const Calibration& calibration,
                     const Configuration& config, const std::optional<DeviceEstimate>& device,
                     double z) {
  Scenario scenario{input,
                    schedule,
                    calibration,
                    config,
                    host_pipeline(input, config.placement, device),
                    data_read_by(input, config.data_format),
                    z};
  const Instance& instance = *config.instance;
  if (scenario.dataset != nullptr && config.storage.tier != nullptr) {
    scenario.cold =
        cold_fetch(config, read_size(*scenario.dataset), scenario.calibration.assumptions);
    scenario.storage_factor =
        factor_at(storage_spread(fetch_basis(input, config), scenario.calibration.assumptions), z);
    if (const Observed* observed = observed_on(input.fetch_factors, config.storage.tier->name)) {
      scenario.cold.samples_per_s *= observed->factor;
      scenario.cold.wait_s /= observed->factor;
    }
  }
  if (scenario.pipeline != nullptr) {
    scenario.cpu_factor =
        factor_at(cpu_evidence(*scenario.pipeline, instance, config.workers).spread, z);
  }
  if (device) {
    scenario.fixed.gpu = device->compute_per_s * factor_at(device->compute_spread, z);
    scenario.fixed.sync = device->sync_per_s * factor_at(device->spread, z);
    scenario.device_per_s =
        std::min(scenario.fixed.gpu, device->combined_per_s * factor_at(device->spread, z));
  }
  if (device && scenario.pipeline != nullptr) {
    scenario.fixed.transfer = config.nodes * instance.gpus * instance.host_to_gpu_gb_s * 1e9 /
                              scenario.pipeline->tensor_bytes;
  }
  if (z < 0) {
    // Either of two tied stages can fall short, so together they are slow more often than each is.
    // Between the CPUs and the GPUs, what they lose at any tie already covers that.
    constexpr double joint_shift = 0.35 / z_90; // of the distance from the middle
    constexpr double most_loss = 0.19;
    const double others = std::min(scenario.cpu_factor, device ? factor_at(device->spread, z) : 1);
    scenario.storage_tie_loss = std::min(
        most_loss, joint_shift * std::sqrt(std::log(scenario.storage_factor) * std::log(others)));
  }
  return scenario;
}

// The stages that the page cache changes.
void add_input_stages(const Scenario& scenario, double miss_rate, Epoch& epoch) {
  StageRates& stages = epoch.stages;
  const Input& input = scenario.input;
  const Configuration& config = scenario.config;
  const double wait_s =
      has_open_helpers(config) ? 0 : scenario.cold.wait_s * miss_rate / scenario.storage_factor;
  const int useful =
      std::min(config.workers, max_useful_workers(input, config.placement, config.nodes));
  WorkerRate workers =
      worker_rate(*scenario.pipeline, *config.instance, useful, wait_s, scenario.cpu_factor);
  if (!scenario.is_bound && !has_open_helpers(config)) {
    // With the middle scenario's waits, or slower storage would pass for a gain.
    const double kept = crowding_factor(*scenario.pipeline, *config.instance, useful,
                                        scenario.cold.wait_s * miss_rate, scenario.z);
    workers.samples_per_s *= kept;
    epoch.crowding_loss = 1 - kept;
  }
  double readers = std::max<double>({1.0 * useful, config.instance->gpus, 1});
  if (config.placement == Placement::remote) {
    const bool chosen = config.helpers.count > 0;
    const HelpedRate helped = helped_rate(input, config, useful > 0 ? workers : WorkerRate{},
                                          chosen ? offered_rate(input, config, wait_s, scenario.z)
                                                 : WorkerRate{unlimited, unlimited},
                                          scenario.cpu_factor);
    workers = helped.cpu;
    stages.transfer = std::min(stages.transfer, config.nodes * helped.links_per_s);
    readers +=
        chosen ? 1.0 * helper_workers(input, config, wait_s) * config.helpers.count / config.nodes
               : 0;
  }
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

Epoch epoch_at(const Scenario& scenario, double miss_rate) {
  const Configuration& config = scenario.config;
  Epoch epoch{scenario.fixed};
  const StageRates& stages = epoch.stages;
  if (scenario.pipeline != nullptr) {
    add_input_stages(scenario, miss_rate, epoch);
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
  epoch.samples_per_s =
      config.workers == 0 && scenario.pipeline != nullptr && config.placement != Placement::remote
          ? 1 / (1 / epoch.input_per_s + 1 / scenario.device_per_s)
          : std::min(epoch.input_per_s, overlapped_per_s(stages.cpu, scenario.device_per_s,
                                                         scenario.calibration.tie_loss));
  if (scenario.storage_tie_loss > 0 && config.workers > 0) {
    const double others_per_s =
        std::min(stages.transfer, overlapped_per_s(stages.cpu, scenario.device_per_s,
                                                   scenario.calibration.tie_loss));
    epoch.samples_per_s = overlapped_per_s(stages.fetch, others_per_s, scenario.storage_tie_loss);
  }
  return epoch;
}

// Once the cache has seen all of the data.
double warm_hit_rate(const Scenario& scenario, const std::optional<DeviceEstimate>& device) {
  const Configuration& config = scenario.config;
  const StorageTier* tier = config.storage.tier;
  // Object store clients read past the page cache, and a helper is handed other data every epoch.
  if (scenario.dataset == nullptr || tier == nullptr || tier->kind == StorageKind::object ||
      config.placement == Placement::remote) {
    return 0;
  }
  return cache_hit_rate(
      config.instance->ram_gib -
          training_memory_gib(scenario.input, scenario.calibration.assumptions, config, device),
      *scenario.dataset, config.nodes, scenario.z);
}

// Worker processes are forked anew for each pass, and the GPUs wait for their first batches.
struct Restart {
  double forking_s = 0;
  double first_samples = 0; // over all nodes
};

Restart restart_of(const Scenario& scenario, const std::optional<DeviceEstimate>& device) {
  const Configuration& config = scenario.config;
  const PipelineCost* pipeline = scenario.pipeline;
  // Threads live on between passes, and so does the service that helpers feed.
  if (scenario.is_bound || pipeline == nullptr || pipeline->queued_batches_per_worker == 0 ||
      pipeline->scaling.worker_start_s == 0 || config.placement == Placement::remote) {
    return {};
  }
  const int batch = device ? device->batching.micro : config.training->usual_batch;
  const int useful =
      std::min(config.workers, max_useful_workers(scenario.input, config.placement, config.nodes));
  return {pipeline->scaling.worker_start_s * config.workers / std::max(config.instance->gpus, 1.0),
          scenario.input.units_per_sample * batch * useful * config.nodes};
}

// Of one pass. GPUs that wait for input anyway catch up on their late start.
double pass_seconds(double samples, double per_s, double input_per_s, double device_per_s,
                    const Restart& restart) {
  const double first_batches_s = std::min(restart.first_samples, samples) / input_per_s;
  return samples > 0 ? restart.forking_s +
                           std::max(samples / per_s, first_batches_s + samples / device_per_s)
                     : 0;
}

void add_conversion(Prediction& result, const Scenario& scenario) {
  const Input& input = scenario.input;
  const DatasetSummary& files = *data_read_by(input);
  const Conversion packing =
      conversion(*scenario.config.source.store, files, scenario.calibration.assumptions);
  result.hours.conversion =
      result.hours.startup +
      packing.seconds / seconds_per_hour /
          factor_at(scenario.calibration.assumptions.documented_storage_spread, scenario.z);
  result.usage.conversion_hours = packing.machines * result.hours.conversion;
  result.usage.conversion_reads = packing.reads;
  result.usage.dataset_gib += files.bytes / gib;
}

void add_hours(Prediction& result, const Scenario& scenario, const Epoch& cold, const Epoch& warm,
               double warm_hits, double samples, const Restart& restart) {
  const Input& input = scenario.input;
  const Configuration& config = scenario.config;
  const Assumptions& assumptions = scenario.calibration.assumptions;
  const double epochs = scenario.schedule.epochs;
  const double cold_count = cold_epochs(epochs, config.nodes);
  const auto hours_of = [&](const auto& seconds_in) {
    return (cold_count * seconds_in(cold) + (epochs - cold_count) * seconds_in(warm)) /
           seconds_per_hour;
  };

  JobHours& hours = result.hours;
  const double all_epochs = hours_of([&](const Epoch& epoch) {
    return pass_seconds(samples, epoch.samples_per_s, epoch.input_per_s, scenario.device_per_s,
                        restart);
  });
  hours.training = std::min(all_epochs, samples * epochs / result.samples_per_s / seconds_per_hour);
  hours.cold_start = all_epochs - hours.training;
  const bool compiles = std::isfinite(scenario.device_per_s) && config.training->recipe.compile;
  const double compiling = compiles ? assumptions.compile_seconds / seconds_per_hour : 0;
  hours.cold_start += compiling;
  if (config.cloud != nullptr) {
    hours.startup =
        scenario.schedule.startup_hours / factor_at(assumptions.startup_spread, scenario.z);
  }
  if (std::isfinite(scenario.device_per_s)) {
    const Spread spread =
        scenario.schedule.checkpoint_mib_s ? Spread{} : assumptions.assumed_storage_spread;
    result.checkpoint_hours =
        config.training->files.checkpoint_gib * kib /
        checkpoint_write(input, config, scenario.schedule.checkpoint_mib_s, assumptions).mib_s /
        factor_at(spread, scenario.z) / seconds_per_hour;
    const auto& every_s = scenario.schedule.checkpoint_every_s;
    hours.checkpoints = result.checkpoint_hours *
                        std::ceil(every_s ? all_epochs * seconds_per_hour / *every_s : epochs);
  }
  const double validation = scenario.schedule.validation_samples;
  const double forward_per_s = scenario.fixed.gpu * forward_only_speedup;
  hours.validation = hours_of([&](const Epoch& epoch) {
    return pass_seconds(validation, std::min(epoch.input_per_s, forward_per_s), epoch.input_per_s,
                        forward_per_s, restart);
  });
  if (const DatasetSummary* dataset = scenario.dataset) {
    if (config.storage.tier != nullptr) {
      const Staging copy = staging(config, *dataset, assumptions);
      const double misses =
          (samples + validation) * (cold_count + (epochs - cold_count) * (1 - warm_hits));
      hours.staging = copy.seconds / scenario.storage_factor / seconds_per_hour;
      result.usage = {.dataset_gib = dataset->bytes / gib,
                      .staging_reads = copy.reads,
                      .staged_gib = copy.copied_gib,
                      .training_reads = misses * scenario.cold.reads_per_sample,
                      .training_read_gib = misses * read_size(*dataset).bytes / gib};
      if (converts(input, config.data_format) && config.source.store != nullptr) {
        add_conversion(result, scenario);
      }
    }
  }
  result.usage.hours =
      hours.startup + hours.staging + all_epochs + compiling + hours.validation + hours.checkpoints;
}

// Whatever the storage, the data is either streamed every epoch, or staged before training starts.
void add_least_reading(Prediction& bound, const Scenario& scenario) {
  const Input& input = scenario.input;
  const Assumptions& assumptions = scenario.calibration.assumptions;
  double fastest = 0;
  for (const Basis basis : {Basis::measured, Basis::estimated, Basis::assumed}) {
    fastest = std::max(fastest, factor_at(storage_spread(basis, assumptions), scenario.z));
  }
  const Observed* observed = observed_on(input.fetch_factors, scenario.config.source.store->name);
  const FastestPass pass = fastest_pass(scenario.config, *scenario.dataset, assumptions);
  const double epochs = scenario.schedule.epochs;
  const double streamed_s = epochs * pass.streamed_s / (observed != nullptr ? observed->factor : 1);
  bound.usage.hours += std::clamp(streamed_s / fastest / seconds_per_hour - bound.hours.training -
                                      bound.hours.cold_start,
                                  0.0, pass.staged_s / fastest / seconds_per_hour);
  bound.usage.dataset_gib = scenario.dataset->bytes / gib;
  bound.usage.staged_gib = std::min(epochs, 1.0) * bound.usage.dataset_gib;
  bound.usage.staging_reads = std::min(epochs, 1.0) * pass.reads;
  if (converts(input, scenario.config.data_format)) {
    add_conversion(bound, scenario);
  }
}

Prediction predict_in(const Scenario& scenario, const std::optional<DeviceEstimate>& device) {
  const double warm_hits = warm_hit_rate(scenario, device);
  const Epoch cold = epoch_at(scenario, 1);
  const Epoch warm = warm_hits > 0 ? epoch_at(scenario, 1 - warm_hits) : cold;
  const bool warms_up = scenario.schedule.epochs > scenario.config.nodes;
  const Epoch& last = warms_up ? warm : cold;

  Prediction result{.stages = last.stages,
                    .bottleneck = last.bottleneck,
                    .samples_per_s = last.samples_per_s,
                    .first_epoch_samples_per_s = cold.samples_per_s,
                    .cache_hit_rate = warms_up ? warm_hits : 0,
                    .crowding_loss = last.crowding_loss};
  if (device) {
    result.gpu_utilization = std::min(1.0, last.samples_per_s * device->busy_s_per_sample /
                                               factor_at(device->compute_spread, scenario.z));
  }
  if (const auto samples = scenario.schedule.samples) {
    add_hours(result, scenario, cold, warm, warm_hits, static_cast<double>(*samples),
              restart_of(scenario, device));
  }
  return result;
}

} // namespace

double overlapped_per_s(double cpu_per_s, double device_per_s, double tie_loss) {
  const auto [slower, faster] = std::minmax(cpu_per_s, device_per_s);
  const double nearness =
      faster < unlimited ? std::max(0.0, (clear_lead * slower / faster - 1) / (clear_lead - 1)) : 0;
  return slower * (1 - tie_loss * nearness * nearness);
}

Basis fetch_basis(const Input& input, const Configuration& config) {
  return observed_on(input.fetch_factors, config.storage.tier->name) != nullptr
             ? Basis::measured
             : storage_basis(config);
}

Prediction predict(const Input& input, const Schedule& schedule, const Calibration& calibration,
                   const Configuration& config, const std::optional<DeviceEstimate>& device,
                   double z) {
  return predict_in(scenario_at(input, schedule, calibration, config, device, z), device);
}

Prediction predict_bound(const Input& input, const Schedule& schedule,
                         const Calibration& calibration, const Configuration& config,
                         const std::optional<DeviceEstimate>& device, double z) {
  Scenario scenario = scenario_at(input, schedule, calibration, config, device, z);
  scenario.is_bound = true;
  if (scenario.pipeline != nullptr) {
    // Fewer workers have a narrower range; and their rate is found by iteration, so not exactly.
    const Spread narrowest = cpu_evidence(*scenario.pipeline, *config.instance, 1).spread;
    scenario.cpu_factor = 1.001 * std::max(scenario.cpu_factor, factor_at(narrowest, z));
  }
  Prediction bound = predict_in(scenario, device);
  if (scenario.dataset != nullptr && config.source.store != nullptr && bound.usage.hours > 0) {
    add_least_reading(bound, scenario);
  }
  return bound;
}

} // namespace advisor
