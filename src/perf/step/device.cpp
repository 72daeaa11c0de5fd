#include "advisor/perf/step/device.hpp"

#include "advisor/perf/step/memory.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

Recipe at_batch(Recipe recipe, int batch) {
  recipe.batch_size = batch;
  return recipe;
}

// A measurement is of one GPU's steps, however many of them make an update.
Recipe of_one_step(Recipe recipe) {
  recipe.global_batch.reset();
  return recipe;
}

// The one on this GPU, or else on the one most like it; and of those, the one whose recipe is.
const GpuAnchor* nearest_anchor(const GpuWork& work, const Gpu& gpu, const Recipe& recipe) {
  const auto nearest = std::ranges::min_element(work.anchors, {}, [&](const GpuAnchor& anchor) {
    return std::tuple(
        anchor.gpu != &gpu, std::abs(std::log(anchor.gpu->memory_gb_s / gpu.memory_gb_s)),
        !is_same_training(anchor.recipe, recipe), at_batch(anchor.recipe, 1) != at_batch(recipe, 1),
        std::abs(
            std::log(1.0 * anchor.recipe.batch_size.value_or(1) / recipe.batch_size.value_or(1))));
  });
  return nearest == work.anchors.end() ? nullptr : &*nearest;
}

void rest_on_roofline(const GpuWork& work, const Recipe& recipe, const GpuCalibration& calibration,
                      GpuEstimate& estimate) {
  // No constant is fitted to a run with LoRA.
  const bool known =
      gpu_factor(calibration, estimate.gpu->id, is_16_bit(recipe.precision)) && recipe.lora == 0;
  estimate.basis = known ? Basis::estimated : Basis::assumed;
  estimate.compute_spread =
      combine(calibration.estimated_spread, known ? Spread{} : calibration.unseen_gpu_spread);
  estimate.compute_spread.below += std::log1p(work.uncosted_share);
}

void rest_on_anchor(const GpuWork& work, const GpuAnchor& anchor, const Recipe& recipe,
                    const GpuCalibration& calibration, GpuEstimate& estimate) {
  const bool only_batch_differs =
      anchor.gpu == estimate.gpu && at_batch(anchor.recipe, 1) == at_batch(recipe, 1);
  const bool same = only_batch_differs && anchor.recipe == recipe;
  estimate.basis = same ? anchor.basis : Basis::scaled;
  Spread carried = only_batch_differs ? calibration.batch_spread : calibration.scaled_spread;
  if (work.guessed_parameters) { // its operators are a guess, which adds an estimate's own error
    carried = combine(carried, calibration.estimated_spread);
  }
  if (!only_batch_differs &&
      !gpu_factor(calibration, estimate.gpu->id, is_16_bit(recipe.precision))) {
    carried = combine(carried, calibration.unseen_gpu_spread);
  }
  estimate.compute_spread = same ? anchor.spread : combine(anchor.spread, carried);
  estimate.time = corrected(estimate.time, anchor.correction);
}

// A run that was measured on this GPU, at this batch or a larger one, leaves no doubt to allow for.
double with_margin_gib(const GpuWork& work, const Step& step, const TensorBytes& bytes,
                       const Gpu& gpu, const MemoryCalibration& calibration) {
  const Recipe& recipe = step.recipe;
  const bool has_run = recipe.sharding != Sharding::fsdp &&
                       std::ranges::any_of(work.anchors, [&](const GpuAnchor& anchor) {
                         return anchor.gpu == &gpu && anchor.basis == Basis::measured &&
                                is_same_training(anchor.recipe, recipe) &&
                                anchor.recipe.precision == recipe.precision &&
                                anchor.recipe.batch_size >= recipe.batch_size;
                       });
  return needed_gib(bytes, calibration) *
         factor_at(calibration.spread, has_run ? 0 : work.memory_z);
}

// Empty if a stated global batch does not divide over this many GPUs.
std::optional<Batching> batching_for(const GpuWork& work, const Recipe& recipe, const Gpu& gpu,
                                     int gpus, const MemoryCalibration& calibration) {
  const int usual = recipe.batch_size.value_or(work.model.batch_per_gpu);
  if (!recipe.global_batch) {
    return Batching{usual, 1, usual};
  }
  const int share = *recipe.global_batch / gpus;
  if (*recipe.global_batch % gpus != 0 || (recipe.batch_size && share % usual != 0)) {
    return std::nullopt;
  }
  int batch = std::min(share, usual);
  while (share % batch != 0) {
    --batch;
  }
  // A share such as 13 has no divisor near a customary 12 but itself.
  for (int larger = usual + 1; 2 * batch <= usual && larger <= std::min(share, 2 * usual);
       ++larger) {
    if (share % larger == 0 && !work.guessed_parameters &&
        most_needed_gib(work, at_batch(recipe, larger), gpu, gpus, calibration) <= gpu.memory_gib) {
      batch = larger;
    }
  }
  return Batching{batch, share / batch, share};
}

} // namespace

bool can_run(const Gpu& gpu, const Recipe& recipe) {
  // bf16 came with tf32.
  return formats_of(recipe.precision).products != NumberFormat::bf16 || gpu.tf32_tflops;
}

double most_needed_gib(const GpuWork& work, const Recipe& recipe, const Gpu& gpu, int gpus,
                       const MemoryCalibration& calibration) {
  const Step step = lower(work.model, recipe, gpus);
  return with_margin_gib(work, step, tensor_bytes(step), gpu, calibration);
}

GpuEstimate estimate_gpu(const GpuWork& work, const Recipe& recipe, const Gpu& gpu, int gpus,
                         const Calibration& calibration) {
  const auto batching = batching_for(work, recipe, gpu, gpus, calibration.memory);
  const int usual = recipe.batch_size.value_or(work.model.batch_per_gpu);
  GpuEstimate estimate{.gpu = &gpu,
                       .batching = batching.value_or(Batching{usual, 1, usual}),
                       .batch_divides = batching.has_value()};
  const Recipe chosen =
      at_batch(batching ? recipe : of_one_step(recipe), estimate.batching.per_gpu);
  const Step step = lower(work.model, chosen, gpus);
  estimate.time = step_time(step, gpu, calibration.gpu);
  estimate.anchor = nearest_anchor(work, gpu, of_one_step(step.recipe));
  if (estimate.anchor != nullptr) {
    rest_on_anchor(work, *estimate.anchor, of_one_step(step.recipe), calibration.gpu, estimate);
  } else {
    rest_on_roofline(work, recipe, calibration.gpu, estimate);
  }
  if (work.guessed_parameters) {
    Recipe whole = step.recipe;
    whole.lora = 0; // they are those that are trained
    estimate.exchange = exchange_of(lower({.parameters = *work.guessed_parameters}, whole, gpus));
    return estimate;
  }
  const TensorBytes bytes = tensor_bytes(step);
  estimate.exchange = exchange_of(step);
  estimate.needed_gib = with_margin_gib(work, step, bytes, gpu, calibration.memory);
  estimate.memory_gib = gpu_memory_gib(bytes, gpu, calibration.memory);
  return estimate;
}

std::vector<GpuBound> bound_gpus(const GpuWork& work, const Recipe& recipe,
                                 const std::vector<Gpu>& gpus, const Calibration& calibration) {
  std::vector<GpuBound> bounds(gpus.size());
  if (recipe.global_batch && !recipe.batch_size) { // their number would choose the batch
    return bounds;
  }
  // Other ranks can take over the update, and a sharded model's state; never the kernels.
  Step step = lower(work.model, of_one_step(recipe));
  step.update_bytes = 0;
  TensorBytes bytes = tensor_bytes(step);
  if (recipe.sharding != Sharding::ddp) {
    bytes = {.activations = bytes.activations, .largest = bytes.largest};
  }
  const double units = step.recipe.batch_size.value_or(1) * work.units_per_sample;
  std::ranges::transform(gpus, bounds.begin(), [&](const Gpu& gpu) {
    if (!work.guessed_parameters &&
        with_margin_gib(work, step, bytes, gpu, calibration.memory) > gpu.memory_gib) {
      return GpuBound{.could_fit = false};
    }
    const GpuAnchor* anchor = nearest_anchor(work, gpu, step.recipe);
    return GpuBound{units / step_time(step, gpu, calibration.gpu).device_s /
                    (anchor != nullptr ? anchor->correction.device : 1)};
  });
  return bounds;
}

DeviceEstimate on_machines(const GpuWork& work, const GpuEstimate& each, const Instance& instance,
                           int nodes, double cpu_speed, const SyncCalibration& sync) {
  DeviceEstimate device{each};
  if (const GpuAnchor* anchor = each.anchor) {
    // The measurement's host is only a guess, so it must not change the answer on the same GPU.
    cpu_speed = anchor->gpu == each.gpu ? anchor->cpu_speed
                : anchor->host_timed    ? std::min(cpu_speed, anchor->cpu_speed)
                                        : cpu_speed;
  }
  const StepTime time = on_host(each.time, cpu_speed);
  const double step_s = step_seconds(time);
  const double gpus = instance.gpus * nodes;
  const Exchange& exchange = each.exchange;
  const Observed* observed =
      nodes > 1 ? observed_on(work.exchange_factors, instance.name) : nullptr;
  const double allreduce_s = allreduce_seconds(exchange.bytes, instance, *each.gpu, nodes, sync) /
                             (observed != nullptr ? observed->factor : 1);
  const double steps = each.batching.accumulation;
  const double samples = gpus * each.batching.per_update * work.units_per_sample;
  device.compute_per_s = samples / (steps * step_s);
  device.sync_per_s = gpus > 1 ? samples / (exchange.per_update * allreduce_s) : unlimited;
  const auto combined_per_s = [&](double exchange_s) {
    return samples / (steps * step_s +
                      exchange.per_update * exposed_sync_seconds(exchange_s, step_s, gpus, sync));
  };
  device.combined_per_s = combined_per_s(allreduce_s);
  device.busy_s_per_sample = steps * time.device_s / samples;
  device.launch_bound = time.launch_s > time.device_s;
  device.spread = each.compute_spread;
  if (observed != nullptr) {
    device.spread = combine(device.spread, sync.one_node_spread);
  } else if (gpus > 1) {
    device.spread =
        combine(device.spread, nodes > 1 ? sync.many_nodes_spread : sync.one_node_spread);
    // TCP's rate is fitted on one cluster, and a tuned one may fill its link.
    SyncCalibration tuned = sync;
    tuned.tcp_gb_s = unlimited;
    const double best_per_s =
        combined_per_s(allreduce_seconds(exchange.bytes, instance, *each.gpu, nodes, tuned));
    device.spread.above =
        std::max(device.spread.above, std::log(best_per_s / device.combined_per_s));
  }
  return device;
}

} // namespace advisor
