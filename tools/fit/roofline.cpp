// Fits the roofline's constants to published runs.

#include "roofline.hpp"

#include "advisor/base/statistics.hpp"
#include "advisor/catalog/described.hpp"
#include "advisor/perf/step/sync.hpp"
#include "solver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace advisor::fit {
namespace {

struct CodeBase {
  Correction factors;
  double step_overhead_s = 5e-4; // such as emptying the allocator's cache, or a scheduler's wrapper
};

double prior_width(const std::string& name) {
  if (name.starts_with("gpu.") || name == "peak_exponent") {
    return 0.08;
  }
  if (name.starts_with("architecture.") || name.starts_with("software.")) {
    return 0.2;
  }
  if (name.ends_with("cycles") || name.ends_with("nhwc_slowdown")) {
    return 1;
  }
  // These follow from counting a kernel's passes over its tensors, or cannot be far below the peak.
  const bool is_known = name.ends_with(".traffic") || name.ends_with("nhwc_traffic") ||
                        name.ends_with("mixed_traffic") || name.ends_with("tensor_efficiency") ||
                        name.ends_with("optimizer_traffic") || name == "tf32_slowdown";
  return is_known ? 0.3 : 0.5;
}

// The tensors that its three passes read and write, over those of the forward pass, at 85% of the
// bandwidth. A batch norm, for one, moves three tensors forward and five backward, against two.
double counted_traffic(OperatorKind kind) {
  switch (kind) {
  case OperatorKind::batch_norm:
    return 4.5;
  case OperatorKind::layer_norm:
    return 4;
  case OperatorKind::activation:
  case OperatorKind::softmax:
  case OperatorKind::reduction:
    return 3;
  case OperatorKind::elementwise:
  case OperatorKind::copy:
  case OperatorKind::cast:
    return 2.4;
  default:
    return 3.5;
  }
}

// On a cloud, the GPU names the host. The others' hosts are not known.
double host_speed(const Published& run, const Catalog& catalog) {
  return run.cloud != nullptr
             ? std::ranges::find(run.cloud->instances, run.gpu->id, &Instance::gpu)->cpu.speed
             : usual_host_speed(catalog, *run.gpu);
}

Run run_of(const Published& published, double samples_per_s, const Inputs& inputs) {
  const auto step_of = [&](const ModelDescription& model) {
    Step step = lower(model, recipe_of(published), published.gpus);
    for (Kernel& kernel : step.kernels) {
      if (published.fp32_products && kernel.format == NumberFormat::tf32 &&
          !is_convolution(kernel.kind)) {
        kernel.format = NumberFormat::fp32;
      }
    }
    return step;
  };
  Run run{published, step_of(*published.model), step_of(as_other_model(*published.model))};
  const SyncCalibration& sync = inputs.calibration.sync;
  double bytes = 0; // of the all-reduce that would move as much
  for (const Collective& collective : run.step.collectives) {
    bytes += collective.bytes / (collective.kind == CollectiveKind::all_reduce ? 1 : 2);
  }
  const double sync_s =
      allreduce_seconds(bytes, {.gpus = 1.0 * run.gpus, .nvlink = true}, *run.gpu, 1, sync);
  const double step_s = run.step.recipe.batch_size.value_or(1) / samples_per_s;
  run.step_s = step_s - std::min(exposed_sync_seconds(sync_s, step_s, run.gpus, sync), step_s / 2);
  run.cpu_speed = host_speed(run, inputs.catalog);
  run.usual_cpu_speed = usual_host_speed(inputs.catalog, *run.gpu);
  return run;
}

} // namespace

std::vector<Run> gpu_runs(const Inputs& inputs) {
  std::map<std::string, std::pair<const Published*, std::vector<double>>> groups;
  for (const Published& run : inputs.table.runs) {
    const Recipe& recipe = recipe_of(run);
    const auto* rate = std::get_if<GpuRate>(&run.observation.seen);
    if (rate == nullptr || run.gpus != (recipe.sharding == Sharding::fsdp ? 8 : 1)) {
      continue;
    }
    // One architecture under several names counts once; a batch sweep once per power of four.
    const std::string key = fmt::format(
        "{} {} {} {} {} {} {} {} {}", run.source, run.model->parameters, forward_macs(*run.model),
        run.gpu->id, name_of(recipe.precision), name_of(recipe.layout), name_of(recipe.attention),
        recipe.compile, std::floor(std::log2(recipe.batch_size.value_or(1)) / 2));
    auto& [first, rates] = groups.try_emplace(key, &run, std::vector<double>{}).first->second;
    if (recipe_of(*first).batch_size == recipe.batch_size &&
        is_same_training(recipe_of(*first), recipe)) {
      rates.push_back(rate->samples_per_s);
    }
  }
  std::vector<Run> runs;
  runs.reserve(groups.size());
  for (const auto& [key, group] : groups) {
    runs.push_back(run_of(*group.first, median(group.second), inputs));
  }
  return runs;
}

GpuCalibration prior_for(const std::vector<const Run*>& runs) {
  GpuCalibration prior;
  for (std::size_t i = 0; i < operator_kind_count; ++i) {
    prior.kernels.at(i) = {.traffic = counted_traffic(static_cast<OperatorKind>(i)),
                           .cycles = 0.2,
                           .tensor_efficiency = 0.7,
                           .fp32_efficiency = 0.7};
  }
  prior.convolutions = {.transpose_traffic = 2,
                        .odd_groups_tensor_efficiency = 0.7,
                        .odd_groups_fp32_efficiency = 0.7,
                        .odd_groups_nhwc_slowdown = 4};
  prior.tf32_slowdown = 1.1;
  prior.unaligned_slowdown = 1.5;
  prior.own_error_share = 0.4;
  for (const Software older : {Software::pytorch_1, Software::tensorflow_1}) {
    prior.software.at(static_cast<std::size_t>(older)) = {1.1, 1.1, 1.1};
  }
  for (const Run* run : runs) {
    prior.architectures[run->gpu->architecture] = {};
    if (run->scored) {
      (is_16_bit(run->step.recipe.precision) ? prior.mixed_gpu_factors
                                             : prior.fp32_gpu_factors)[run->gpu->id] = 1;
    }
  }
  return prior;
}

void fit_roofline(const std::vector<const Run*>& runs, GpuCalibration& calibration) {
  std::vector<Unknown> unknowns;
  visit_constants(calibration, [&](const std::string& name, double& value) {
    unknowns.push_back({&value, prior_width(name)});
  });

  // Each code base is faster or slower in its own way. That is fitted, then left out of the answer,
  // which so stands for the middle of them.
  std::map<std::string, CodeBase> code_bases;
  std::map<std::pair<std::string, const Gpu*>, double> runs_alike;
  std::vector<const CodeBase*> factors;
  for (const Run* run : runs) {
    const std::string code = run->source + (run->model->input == InputKind::text ? " text" : "");
    const auto [entry, is_new] = code_bases.try_emplace(code);
    if (is_new) {
      unknowns.push_back({&entry->second.factors.device, 0.08});
      unknowns.push_back({&entry->second.factors.launch, 0.4});
      unknowns.push_back({&entry->second.step_overhead_s, 2});
    }
    factors.push_back(&entry->second);
    ++runs_alike[{run->source, run->gpu}];
  }
  // A thousand models on one card must not outvote every other card.
  std::vector<double> weights;
  weights.reserve(runs.size());
  for (const Run* run : runs) {
    weights.push_back(std::min(1.0, std::sqrt(8 / runs_alike[{run->source, run->gpu}])));
  }
  solve(unknowns, weights, [&](std::size_t i) {
    const Run& run = *runs[i];
    const StepTime time = on_host(step_time(run.as_other, *run.gpu, calibration), run.cpu_speed);
    const CodeBase& code = *factors[i];
    const double step_s =
        step_seconds(corrected(time, code.factors)) + code.step_overhead_s / run.cpu_speed;
    return std::log(step_s / run.step_s);
  });
}

} // namespace advisor::fit
