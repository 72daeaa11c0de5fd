#include "advisor/perf/step/device.hpp"

#include "advisor/catalog/described.hpp"
#include "advisor/perf/step/gpu_memory.hpp"
#include "advisor/perf/step/gpu_step.hpp"
#include "advisor/perf/step/sync.hpp"
#include "advisor/perf/input/preprocessing.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

// The known rate of this GPU, or else of the one most like it.
const GpuAnchor* nearest_anchor(const Job& job, const Gpu& gpu) {
  const auto nearest = std::ranges::min_element(job.anchors, {}, [&](const GpuAnchor& anchor) {
    return std::pair(anchor.gpu != &gpu,
                     std::abs(std::log(anchor.gpu->memory_gb_s / gpu.memory_gb_s)));
  });
  return nearest == job.anchors.end() ? nullptr : &*nearest;
}

StepTime estimated_time(const Job& job, const StepSetup& setup, DeviceEstimate& device) {
  const GpuCalibration& calibration = job.calibration->gpu;
  // No published run times LoRA.
  const bool known = gpu_factor(calibration, device.gpu->id, is_mixed(setup.settings.precision)) &&
                     setup.training.lora_rank == 0;
  const StepTime time = step_time(model_of(job), *device.gpu, setup, calibration);
  device.basis = known ? Basis::estimated : Basis::assumed;
  device.compute_spread =
      combine(calibration.estimated_spread, known ? Spread{} : calibration.unseen_gpu_spread);
  device.compute_spread.below += std::log1p(uncosted_share(model_of(job)));
  return time;
}

StepTime anchored_time(const Job& job, const GpuAnchor& anchor, StepSetup setup,
                       DeviceEstimate& device) {
  const GpuCalibration& calibration = job.calibration->gpu;
  const bool same = anchor.gpu == device.gpu && anchor.settings == setup.settings;
  const bool only_batch_differs = anchor.gpu == device.gpu &&
                                  anchor.settings.precision == setup.settings.precision &&
                                  anchor.settings.layout == setup.settings.layout;
  device.basis = same ? anchor.basis : Basis::scaled;
  // A stand-in's operators are a guess, which adds an estimate's own error.
  Spread carried = only_batch_differs ? calibration.batch_spread : calibration.scaled_spread;
  if (job.model_stands_in) {
    carried = combine(carried, calibration.estimated_spread);
  }
  if (!only_batch_differs &&
      !gpu_factor(calibration, device.gpu->id, is_mixed(setup.settings.precision))) {
    carried = combine(carried, calibration.unseen_gpu_spread);
  }
  device.compute_spread = same ? anchor.spread : combine(anchor.spread, carried);
  // The measurement's host is only a guess, so it must not change the answer on the same GPU.
  setup.cpu_speed = anchor.gpu == device.gpu ? anchor.cpu_speed
                    : anchor.host_timed      ? std::min(setup.cpu_speed, anchor.cpu_speed)
                                             : setup.cpu_speed;
  return corrected(step_time(model_of(job), *device.gpu, setup, calibration), anchor.correction);
}

StepSetup setup_of(const Job& job, int batch, int gpus) {
  return {.settings = {batch, job.profile.precision, job.profile.layout},
          .training = job.profile.training,
          .gpus = gpus};
}

// A run that was measured on this GPU, at this batch or a larger one, leaves no doubt to allow for.
double most_needed_gib(const Job& job, const Gpu& gpu, const StepSetup& setup) {
  const MemoryCalibration& memory = job.calibration->memory;
  const bool has_run = setup.training.sharding != Sharding::fsdp &&
                       std::ranges::any_of(job.anchors, [&](const GpuAnchor& anchor) {
                         return anchor.gpu == &gpu && anchor.basis == Basis::measured &&
                                anchor.settings.precision == setup.settings.precision &&
                                anchor.settings.batch >= setup.settings.batch;
                       });
  return needed_gib(model_of(job), setup, memory) *
         factor_at(memory.spread, has_run ? 0 : job.memory_z);
}

// Slows a rate of all GPUs, and its range, by their preprocessing.
void add_preprocessing(const GpuPreprocessing& work, double gpus, double& per_s, Spread& spread) {
  const double shared_per_s = 1 / (1 / per_s + work.seconds / gpus);
  const double training = shared_per_s / per_s; // its share of the time
  const auto end = [&](double Spread::* side, double sign) {
    const double error = std::hypot(training * spread.*side, (1 - training) * work.spread.*side);
    return std::min(shared_per_s * std::exp(sign * error),
                    gpus * work.engines_per_s * std::exp(sign * work.engines_spread.*side));
  };
  per_s = std::min(shared_per_s, gpus * work.engines_per_s);
  spread = {std::log(per_s / end(&Spread::below, -1)), std::log(end(&Spread::above, 1) / per_s)};
}

} // namespace

std::optional<Batching> batching_for(const Job& job, const Gpu& gpu, int gpus) {
  const auto& global = job.profile.global_batch;
  if (!global) {
    return Batching{job.batch_per_gpu, 1, job.batch_per_gpu};
  }
  const int share = *global / gpus;
  if (*global % gpus != 0 || (job.profile.batch_per_gpu && share % job.batch_per_gpu != 0)) {
    return std::nullopt;
  }
  int batch = std::min(share, job.batch_per_gpu);
  while (share % batch != 0) {
    --batch;
  }
  // A share such as 13 has no divisor near a customary 12 but itself.
  for (int larger = job.batch_per_gpu + 1;
       2 * batch <= job.batch_per_gpu && larger <= std::min(share, 2 * job.batch_per_gpu);
       ++larger) {
    if (share % larger == 0 && !job.model_stands_in &&
        most_needed_gib(job, gpu, setup_of(job, larger, gpus)) <= gpu.memory_gib) {
      batch = larger;
    }
  }
  return Batching{batch, share / batch, share};
}

std::optional<DeviceEstimate> estimate_device(const Job& job, const Instance& instance, int nodes) {
  const Gpu* gpu = find_gpu(*job.catalog, instance.gpu);
  if (gpu == nullptr) {
    return std::nullopt;
  }
  const ModelDescription& model = model_of(job);
  const SyncCalibration& sync = job.calibration->sync;
  const double gpus = instance.gpus * nodes;
  const auto batching = batching_for(job, *gpu, static_cast<int>(gpus));
  DeviceEstimate device{.gpu = gpu,
                        .batching =
                            batching.value_or(Batching{job.batch_per_gpu, 1, job.batch_per_gpu}),
                        .batch_divides = batching.has_value()};

  StepSetup setup = setup_of(job, device.batching.per_gpu, static_cast<int>(gpus));
  // A machine that is only described stands for those that clouds sell.
  const bool any_host = instance.cpu.name.empty() && instance.offers.empty();
  setup.cpu_speed = any_host ? usual_host_speed(*job.catalog, *gpu) : instance.cpu.speed;
  setup.accumulation = device.batching.accumulation;
  device.anchor = nearest_anchor(job, *gpu);
  const StepTime time = device.anchor != nullptr ? anchored_time(job, *device.anchor, setup, device)
                                                 : estimated_time(job, setup, device);
  const double step_s = step_seconds(time);
  const Exchange exchange = exchange_of(model.parameters, job.trained_parameters, setup);
  const Observed* observed =
      nodes > 1 ? observed_on(job.profile.corrections.sync, instance.name) : nullptr;
  const double allreduce_s = allreduce_seconds(exchange.bytes, instance, *gpu, nodes, sync) /
                             (observed != nullptr ? observed->factor : 1);
  const double steps = device.batching.accumulation;
  const double samples = gpus * device.batching.per_update * units_per_sample(job.profile);
  device.compute_per_s = samples / (steps * step_s);
  device.sync_per_s = gpus > 1 ? samples / (exchange.per_update * allreduce_s) : unlimited;
  const auto combined_per_s = [&](double exchange_s) {
    return samples / (steps * step_s +
                      exchange.per_update * exposed_sync_seconds(exchange_s, step_s, gpus, sync));
  };
  device.combined_per_s = combined_per_s(allreduce_s);
  device.busy_s_per_sample = steps * time.device_s / samples;
  device.launch_bound = time.launch_s > time.device_s;
  if (!job.model_stands_in) {
    device.needed_gib = most_needed_gib(job, *gpu, setup);
    device.memory_gib = gpu_memory_gib(model, *gpu, setup, job.calibration->memory);
  }
  device.spread = device.compute_spread;
  if (observed != nullptr) {
    device.spread = combine(device.spread, sync.one_node_spread);
  } else if (gpus > 1) {
    device.spread =
        combine(device.spread, nodes > 1 ? sync.many_nodes_spread : sync.one_node_spread);
    // TCP's rate is fitted on one cluster, and a tuned one may fill its link.
    SyncCalibration tuned = sync;
    tuned.tcp_gb_s = unlimited;
    const double best_per_s =
        combined_per_s(allreduce_seconds(exchange.bytes, instance, *gpu, nodes, tuned));
    device.spread.above =
        std::max(device.spread.above, std::log(best_per_s / device.combined_per_s));
  }
  return device;
}

std::optional<DeviceEstimate> placed(const Job& job, std::optional<DeviceEstimate> device,
                                     Placement placement, double gpus) {
  if (!device || !job.offload || !is_on_gpu(placement)) {
    return device;
  }
  GpuPreprocessing& work = device->preprocessing;
  work = preprocessing_on(job, *job.offload, *device->gpu, placement);
  work.memory_gib = preprocessing_gib(*job.offload, placement, device->batching.per_gpu);
  add_preprocessing(work, gpus, device->compute_per_s, device->compute_spread);
  add_preprocessing(work, gpus, device->combined_per_s, device->spread);
  device->busy_s_per_sample += work.seconds / gpus;
  if (device->memory_gib) { // the allocator gives up its cache before it fails
    device->memory_gib =
        std::min(*device->memory_gib + work.memory_gib,
                 std::max(device->gpu->memory_gib, device->needed_gib + work.memory_gib));
  }
  return device;
}

const PipelineCost* host_pipeline(const Job& job, Placement placement,
                                  const std::optional<DeviceEstimate>& device) {
  if (!job.offload || !is_on_gpu(placement)) {
    return job.pipeline ? &*job.pipeline : nullptr;
  }
  if (placement == Placement::gpu_augment) {
    return &job.offload->decoding;
  }
  return !device || device->preprocessing.host_decodes_entropy ? &job.offload->entropy
                                                               : &job.offload->reading;
}

int largest_batch_that_fits(const Job& job, const Gpu& gpu, int gpus, Placement placement) {
  const auto fits = [&](int batch) {
    const double preprocessing =
        job.offload && is_on_gpu(placement) ? preprocessing_gib(*job.offload, placement, batch) : 0;
    return most_needed_gib(job, gpu, setup_of(job, batch, gpus)) + preprocessing <= gpu.memory_gib;
  };
  int batch = 0;
  for (int step = max_batch / 2; step > 0; step /= 2) {
    batch += fits(batch + step) ? step : 0;
  }
  // It must also keep a stated global batch.
  const int share = job.profile.global_batch.value_or(0) / gpus;
  while (batch > 1 && share % batch != 0) {
    --batch;
  }
  return batch;
}

std::string flags_that_make_it_fit(const Job& job, const Gpu& gpu, int gpus) {
  constexpr int usual_rank = 16;
  constexpr unsigned checkpointing = 1;
  constexpr unsigned sharding = 2;
  constexpr unsigned lora = 4;
  for (unsigned changes = 1; changes < 2 * lora; ++changes) {
    StepSetup setup = setup_of(job, 1, gpus);
    std::vector<std::string> flags;
    if ((changes & lora) != 0) {
      setup.training.lora_rank = usual_rank;
      flags.push_back("--lora " + std::to_string(usual_rank));
    }
    if ((changes & sharding) != 0 && gpus > 1) {
      setup.training.sharding = Sharding::fsdp;
      flags.emplace_back("--sharding fsdp");
    }
    if ((changes & checkpointing) != 0) {
      setup.training.checkpointing = true;
      flags.emplace_back("--activation-checkpointing");
    }
    if (trained_parameters(model_of(job), setup.training) > 0 &&
        most_needed_gib(job, gpu, setup) <= gpu.memory_gib) {
      return join(flags, " ");
    }
  }
  return "";
}

} // namespace advisor
