#include "advisor/perf/step/device.hpp"

#include "advisor/base/units.hpp"
#include "sequences.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

Recipe at_batch(Recipe recipe, int batch) {
  recipe.batch_size = batch;
  recipe.accumulation = 1;
  return recipe;
}

// A measurement is of one GPU's steps, however many of them make an update.
Recipe of_one_step(Recipe recipe) {
  recipe.global_batch.reset();
  recipe.accumulation = 1;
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

// Published runs show these for language models alone.
bool uses_language_techniques(const Recipe& recipe) {
  return recipe.lora > 0 || fuses_kernels(recipe) || !recipe.offload.empty() ||
         replica_gpus(recipe) > 1 || formats_of(recipe.precision).fp8_layers;
}

bool has_language_runs(const Recipe& recipe) {
  return is_16_bit(recipe.precision) && recipe.quantize != Quantization::int8 &&
         recipe.objective == TrainingGoal::sft &&
         (fuses_kernels(recipe) || !formats_of(recipe.precision).fp8_layers);
}

// What a GPU or a recipe without published runs adds to the range.
Spread unseen_spread(const Passes& passes, const GpuCalibration& calibration) {
  const Gpu& gpu = *passes.gpu;
  const bool language = passes.step->is_language;
  const bool has_kin = calibration.architectures.contains(gpu.architecture) ||
                       (language && calibration.language.products.contains(gpu.architecture));
  if (is_amd(gpu)) {
    return (language ? calibration.amd_language : calibration.amd_images).spread;
  }
  return has_kin ? calibration.unseen_gpu_spread : calibration.unseen_architecture_spread;
}

void rest_on_roofline(const GpuWork& work, const GpuCalibration& calibration, Passes& passes) {
  const Recipe& recipe = passes.step->recipe;
  const bool language = passes.step->is_language;
  const bool known =
      gpu_factor(calibration, passes.gpu->id, is_16_bit(recipe.precision)) &&
      (language ? has_language_runs(recipe) &&
                      calibration.language.products.contains(passes.gpu->architecture)
                : !uses_language_techniques(recipe));
  passes.basis = known ? Basis::estimated : Basis::assumed;
  passes.spread =
      combine(language ? calibration.language.one_node_spread : calibration.estimated_spread,
              known ? Spread{} : unseen_spread(passes, calibration));
  passes.spread.below += std::log1p(work.uncosted_share);
  if (const auto& lengths = work.model.lengths) { // longer samples come more slowly
    passes.spread = combine(passes.spread, {lengths->spread.above, lengths->spread.below});
  }
}

void rest_on_anchor(const GpuWork& work, const GpuAnchor& anchor, const Recipe& recipe,
                    const GpuCalibration& calibration, Passes& passes) {
  const bool only_batch_differs =
      anchor.gpu == passes.gpu && at_batch(anchor.recipe, 1) == at_batch(recipe, 1);
  const bool same = only_batch_differs && of_one_step(anchor.recipe) == recipe;
  passes.basis = same ? anchor.basis : Basis::scaled;
  Spread carried = only_batch_differs ? calibration.batch_spread : calibration.scaled_spread;
  if (work.guessed_parameters) { // its operators are a guess, which adds an estimate's own error
    carried = combine(carried, calibration.estimated_spread);
  }
  if (!only_batch_differs &&
      !gpu_factor(calibration, passes.gpu->id, is_16_bit(recipe.precision))) {
    carried = combine(carried, anchor.gpu == passes.gpu ? calibration.unseen_gpu_spread
                                                        : unseen_spread(passes, calibration));
  }
  passes.spread = same ? anchor.spread : combine(anchor.spread, carried);
  // The errors of published language runs go with their code, and a trace times the host itself.
  passes.correction = passes.step->is_language || anchor.host_timed
                          ? anchor.correction
                          : carried_to(*passes.gpu, *anchor.gpu, anchor.correction, calibration);
  passes.time = corrected(passes.time, passes.correction);
  passes.update_s_a_byte *= passes.correction.device;
}

// A run that was measured on this GPU, at this batch or a larger one, leaves no doubt to allow for.
bool has_run(const GpuWork& work, const Recipe& recipe, const Gpu& gpu) {
  return recipe.sharding == Sharding::ddp &&
         std::ranges::any_of(work.anchors, [&](const GpuAnchor& anchor) {
           return anchor.gpu == &gpu && anchor.basis == Basis::measured &&
                  is_same_training(anchor.recipe, recipe) &&
                  anchor.recipe.precision == recipe.precision &&
                  anchor.recipe.batch_size >= recipe.batch_size;
         });
}

// One update of the optimizer.
struct Update {
  StepTime pass; // with its share of the optimizer's kernels
  double units = 0;
  double compute_s = 0;
  Waits waits;
};

Update update_of(const GpuWork& work, const Passes& passes, const Step& step,
                 const Machines& machines, const Calibration& calibration) {
  double cpu_speed = machines.cpu_speed;
  Links links = machines.links;
  double host_s = step.host_update_bytes * links.gpus_per_node /
                  (calibration.gpu.language.host_update_gb_s * 1e9 * machines.host_share);
  if (const GpuAnchor* anchor = passes.anchor) {
    // The measurement's host is only a guess, so it must not change the answer on the same GPU.
    cpu_speed = anchor->gpu == passes.gpu ? anchor->cpu_speed
                : anchor->host_timed      ? std::min(cpu_speed, anchor->cpu_speed)
                                          : cpu_speed;
    if (anchor->recipe.offload == step.recipe.offload) { // it holds the waits for the host already
      host_s = 0;
      links.host_gb_s = unlimited;
    }
  }
  const double count = step.ranks.accumulation;
  StepTime pass = passes.time;
  pass.launch_s += collective_launch_seconds(step, calibration.gpu) * passes.correction.launch;
  pass = on_host(pass, cpu_speed);
  pass.device_s += step.update_bytes * passes.update_s_a_byte / count;
  const double pass_s = step_seconds(pass);
  Waits waits = waits_of(step, pass_s, links, calibration.sync,
                         machines.exchange_speedup > 0 ? machines.exchange_speedup : 1);
  waits = {waits.busy_s + host_s, waits.exposed_s + host_s};
  const int replicas = step.ranks.all / replica_gpus(step.recipe);
  // Replicas wait for the one with the longest batch. Between two meetings, passes even that out.
  if (const double multiple = slowest_multiple(step.sequences, replicas); multiple > 1) {
    const double lag_s =
        step_seconds({pass.device_s + (multiple - 1) * passes.time.device_s, pass.launch_s}) -
        pass_s;
    waits.exposed_s += lag_s * (step.recipe.sharding > Sharding::zero1 ? count : std::sqrt(count));
  }
  return {pass, replicas * count * step.sequences.samples * work.units_per_sample, count * pass_s,
          waits};
}

Spread spread_with_exchanges(const Passes& passes, const Machines& machines,
                             const Calibration& calibration) {
  const Links& links = machines.links;
  if (links.gpus_per_node * links.nodes == 1) {
    return passes.spread;
  }
  const bool far = links.nodes > 1 && machines.exchange_speedup == 0;
  if (!passes.step->is_language || passes.anchor != nullptr) {
    return combine(passes.spread,
                   far ? calibration.sync.many_nodes_spread : calibration.sync.one_node_spread);
  }
  // The language ranges are of whole runs, so only what the one has beyond the other is added.
  const LanguageKernels& fitted = calibration.gpu.language;
  const auto beyond = [&](double Spread::* side) {
    return std::sqrt(std::max(std::pow(fitted.many_nodes_spread.*side, 2) -
                                  std::pow(fitted.one_node_spread.*side, 2),
                              0.0));
  };
  // None of their runs is known to have used TCP.
  const Spread added = !far         ? Spread{}
                       : links.rdma ? Spread{beyond(&Spread::below), beyond(&Spread::above)}
                                    : calibration.sync.many_nodes_spread;
  return combine(passes.spread, added);
}

} // namespace

bool can_run(const Gpu& gpu, const Recipe& recipe) {
  const PrecisionRow& formats = formats_of(recipe.precision);
  // bf16 came with tf32. Triton and LLM.int8 need tensor cores.
  const bool needs_tensor_cores =
      fuses_kernels(recipe) || recipe.fused_loss || recipe.quantize == Quantization::int8;
  return (formats.products != NumberFormat::bf16 || gpu.tf32_tflops) &&
         (!formats.fp8_layers || has_fp8(gpu)) && (!needs_tensor_cores || gpu.fp16_tflops);
}

Lowered lowered(const GpuWork& work, const Recipe& recipe) {
  Step whole = lower_passes(work.model, recipe);
  Step small = condensed(whole);
  if (work.guessed_parameters) { // they are those that are trained
    small.weights = {Weights{.trained = *work.guessed_parameters}};
  }
  return {std::move(whole), std::move(small)};
}

Passes passes_on(const GpuWork& work, const Lowered& steps, const Gpu& gpu,
                 const GpuCalibration& calibration) {
  const Recipe recipe = of_one_step(steps.whole.recipe);
  Passes passes{.gpu = &gpu,
                .step = &steps.condensed,
                .time = step_time(steps.whole, gpu, calibration),
                .update_s_a_byte =
                    work.guessed_parameters ? 0 : update_seconds_a_byte(recipe, gpu, calibration),
                .anchor = nearest_anchor(work, gpu, recipe),
                .has_run = has_run(work, recipe, gpu)};
  if (passes.anchor != nullptr) {
    rest_on_anchor(work, *passes.anchor, recipe, calibration, passes);
  } else {
    rest_on_roofline(work, calibration, passes);
  }
  return passes;
}

double most_per_gpu_s(const GpuWork& work, const Passes& passes) {
  return passes.step->sequences.samples * work.units_per_sample / passes.time.device_s /
         replica_gpus(passes.step->recipe);
}

GpuBound bound_of(const GpuWork& work, const Passes& passes, const MemoryCalibration& calibration) {
  // Other ranks can take over a sharded model's state; never the activations.
  Step step = *passes.step;
  if (step.recipe.sharding == Sharding::ddp) {
    add_state(step, {replica_gpus(step.recipe)});
  }
  return {most_per_gpu_s(work, passes),
          work.guessed_parameters || needed_gib(gpu_memory(step, calibration, work.memory_z),
                                                passes.has_run) <= passes.gpu->memory_gib};
}

Machines machines_of(const GpuWork& work, const Instance& instance, const Gpu& gpu, int nodes,
                     double cpu_speed, const SyncCalibration& sync) {
  constexpr double saturating_vcpus = 32; // beyond which an optimizer waits for memory
  const Observed* observed =
      nodes > 1 ? observed_on(work.exchange_factors, instance.name) : nullptr;
  const Links links = links_of(instance, gpu, nodes, sync);
  return {links, cpu_speed, std::clamp(instance.vcpus, 1.0, saturating_vcpus) / saturating_vcpus,
          observed != nullptr ? observed->factor : 0,
          links.rdma || nodes == 1 ? links.between_gb_s : instance.network_gbps / 8};
}

double combined_per_s(const GpuWork& work, const Passes& passes, const Step& step,
                      const Machines& machines, const Calibration& calibration) {
  const Update update = update_of(work, passes, step, machines, calibration);
  return update.units / (update.compute_s + update.waits.exposed_s);
}

DeviceEstimate on_machines(const GpuWork& work, const Passes& passes, const Batching& batching,
                           const Machines& machines, const Calibration& calibration) {
  Step step = *passes.step;
  add_state(step, ranks_of(step.recipe, batching, machines.links.gpus_per_node));
  const auto [pass, units, compute_s, waits] = update_of(work, passes, step, machines, calibration);
  DeviceEstimate device{.gpu = passes.gpu,
                        .batching = batching,
                        .basis = passes.basis,
                        .anchor = passes.anchor,
                        .compute_spread = passes.spread,
                        .compute_per_s = units / compute_s,
                        .sync_per_s = waits.busy_s > 0 ? units / waits.busy_s : unlimited,
                        .combined_per_s = units / (compute_s + waits.exposed_s),
                        .busy_s_per_sample = batching.accumulation * pass.device_s / units,
                        .launch_bound = pass.launch_s > pass.device_s,
                        .spread = spread_with_exchanges(passes, machines, calibration)};
  if (machines.exchange_speedup == 0 && machines.best_between_gb_s > machines.links.between_gb_s) {
    // TCP's rate is fitted on one cluster, and a tuned one may fill its link.
    Machines tuned = machines;
    tuned.links.between_gb_s = machines.best_between_gb_s;
    device.spread.above = std::max(
        device.spread.above,
        std::log(combined_per_s(work, passes, step, tuned, calibration) / device.combined_per_s));
  }
  if (!work.guessed_parameters) {
    const GpuMemory memory = gpu_memory(step, calibration.memory, work.memory_z);
    device.memory_gib = shown_gib(memory, *passes.gpu);
    device.allocated_gib = memory.allocated;
    device.allocated_gib_by_role = memory.by_role;
    device.needed_gib = needed_gib(memory, passes.has_run);
    device.offloaded_gib = tensor_bytes(step).on_host / gib;
  }
  return device;
}

DeviceEstimate estimate_on(const GpuWork& work, const Recipe& recipe, const Gpu& gpu,
                           const Machines& machines, const Calibration& calibration) {
  const Links& links = machines.links;
  const Batching batching =
      batching_for(work, recipe, gpu, {links.gpus_per_node * links.nodes, links.gpus_per_node},
                   calibration.memory);
  const Lowered steps = lowered(work, at_batch(recipe, batching.micro));
  return on_machines(work, passes_on(work, steps, gpu, calibration.gpu), batching, machines,
                     calibration);
}

} // namespace advisor
