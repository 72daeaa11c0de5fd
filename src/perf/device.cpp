#include "advisor/perf/device.hpp"

#include "advisor/perf/gpu_step.hpp"
#include "advisor/perf/sync.hpp"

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

StepTime compute_time(const Job& job, const ModelDescription& model, const Instance& instance,
                      DeviceEstimate& device) {
  const GpuCalibration& calibration = job.calibration->gpu;
  const Gpu& gpu = *device.gpu;
  StepSetup setup{device.batching.per_gpu, job.profile.precision, job.profile.layout};
  const GpuAnchor* anchor = nearest_anchor(job, gpu);
  if (anchor == nullptr) {
    const bool known = gpu_factor(calibration, gpu.id, is_mixed(setup.precision)).has_value();
    device.basis = known ? Basis::estimated : Basis::assumed;
    setup.cpu_speed = instance.cpu.speed;
    const StepTime time = step_time(model, gpu, setup, calibration);
    const Spread kernels = known ? calibration.estimated_spread : calibration.assumed_spread;
    device.compute_spread = {
        std::lerp(kernels.below, calibration.launch_spread.below, launch_share(time)),
        std::lerp(kernels.above, calibration.launch_spread.above, launch_share(time))};
    return time;
  }
  // The host of a known rate is not known, so both sides of the ratio keep the reference CPU.
  const StepTime here = step_time(model, gpu, setup, calibration);
  setup.batch = job.batch_per_gpu;
  const double correction = job.batch_per_gpu * units_per_sample(job.profile) /
                            anchor->samples_per_s /
                            step_seconds(step_time(model, *anchor->gpu, setup, calibration));
  const bool same = anchor->gpu == &gpu && device.batching.per_gpu == job.batch_per_gpu;
  device.anchor = anchor->gpu;
  device.basis = same ? Basis::measured : Basis::scaled;
  device.compute_spread =
      same ? job.calibration->assumptions.known_rate_spread : calibration.scaled_spread;
  return {here.device_s * correction, here.launch_s * correction};
}

} // namespace

std::optional<Batching> batching_for(const Job& job, int gpus) {
  const auto& global = job.profile.global_batch;
  if (!global) {
    return Batching{job.batch_per_gpu, 1, job.batch_per_gpu};
  }
  const int share = *global / gpus;
  if (*global % gpus != 0 || (job.profile.batch_per_gpu && share % job.batch_per_gpu != 0)) {
    return std::nullopt;
  }
  const int steps = (share + job.batch_per_gpu - 1) / job.batch_per_gpu;
  return Batching{(share + steps - 1) / steps, steps, share};
}

std::optional<DeviceEstimate> estimate_device(const Job& job, const Instance& instance, int nodes) {
  const Gpu* gpu = find_gpu(*job.catalog, instance.gpu);
  if (gpu == nullptr) {
    return std::nullopt;
  }
  if (!job.profile.model) {
    throw InputError("the job has no model. Give --model NAME; `advisor models` lists what ships.");
  }
  const ModelDescription& model = *job.profile.model;
  const SyncCalibration& sync = job.calibration->sync;
  const double gpus = instance.gpus * nodes;
  const auto batching = batching_for(job, static_cast<int>(gpus));
  DeviceEstimate device{.gpu = gpu,
                        .batching =
                            batching.value_or(Batching{job.batch_per_gpu, 1, job.batch_per_gpu}),
                        .batch_divides = batching.has_value()};

  const StepTime time = compute_time(job, model, instance, device);
  const double step_s = step_seconds(time);
  const double allreduce_s = allreduce_seconds(model.parameters * 4, instance, *gpu, nodes, sync);
  // With accumulation, gradients are exchanged once an update.
  const double steps = device.batching.accumulation;
  const double samples = gpus * device.batching.per_update * units_per_sample(job.profile);
  device.compute_per_s = samples / (steps * step_s);
  device.sync_per_s = gpus > 1 ? samples / allreduce_s : unlimited;
  device.combined_per_s =
      samples / (steps * step_s + exposed_sync_seconds(allreduce_s, step_s, gpus, sync));
  device.busy_s_per_sample = steps * time.device_s / samples;
  device.launch_bound = time.launch_s > time.device_s;
  device.memory_gib = gpu_memory_gib(model, device.batching.per_gpu, job.profile.precision,
                                     job.calibration->memory);
  device.spread = device.compute_spread;
  if (gpus > 1) {
    device.spread =
        combine(device.spread, nodes > 1 ? sync.many_nodes_spread : sync.one_node_spread);
  }
  return device;
}

int largest_batch_that_fits(const Job& job, const Gpu& gpu) {
  if (!job.profile.model) {
    return 0;
  }
  const ModelDescription& model = *job.profile.model;
  const auto memory_gib = [&](int batch) {
    return gpu_memory_gib(model, batch, job.profile.precision, job.calibration->memory);
  };
  const double batch = (gpu.memory_gib - memory_gib(0)) / (memory_gib(1) - memory_gib(0));
  return static_cast<int>(std::clamp(batch, 0.0, double{max_batch}));
}

} // namespace advisor
