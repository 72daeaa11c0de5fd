// Fits the roofline's constants to published runs.

#include "roofline.hpp"

#include "advisor/perf/step/sync.hpp"
#include "solver.hpp"

#include <algorithm>
#include <cmath>

namespace advisor::fit {
namespace {

struct CodeBase {
  Correction factors;
  double step_overhead_s = 5e-4; // such as emptying the allocator's cache, or a scheduler's wrapper
};

// Physically plausible starting values, which hold where the data say nothing.
GpuCalibration prior_for(const std::vector<Run>& runs) {
  GpuCalibration prior;
  for (KernelCost& cost : prior.kernels) {
    cost = {.traffic = 3, .cycles = 0.2, .tensor_efficiency = 0.7, .fp32_efficiency = 0.7};
  }
  prior.kernels.at(static_cast<std::size_t>(OperatorKind::depthwise_conv)).fp32_efficiency = 0.2;
  for (const Software older : {Software::pytorch_1, Software::tensorflow_1}) {
    prior.software.at(static_cast<std::size_t>(older)) = {1.1, 1.1, 1.1};
  }
  for (const Run& run : runs) {
    prior.architectures[run.gpu->architecture] = {};
    if (!is_batch_12(run)) {
      (is_mixed(run.setup.settings.precision) ? prior.mixed_gpu_factors
                                              : prior.fp32_gpu_factors)[run.gpu->id] = 1;
    }
  }
  return prior;
}

double prior_width(const std::string& name) {
  if (name.starts_with("gpu.") || name == "peak_exponent") {
    return 0.08;
  }
  if (name.starts_with("architecture.") || name.starts_with("software.")) {
    return 0.2;
  }
  return name.ends_with("cycles") ? 1 : 0.5;
}

} // namespace

bool is_batch_12(const Run& run) { return run.source == "ryujaehun" || run.source == "arcca"; }

double measured_step_s(const Run& run, const SyncCalibration& sync) {
  const double step_s = run.setup.settings.batch / run.samples_per_s;
  return step_s -
         std::min(exposed_sync_seconds(run.sync_s, step_s, run.setup.gpus, sync), step_s / 2);
}

GpuCalibration fit_roofline(const std::vector<Run>& runs, const SyncCalibration& sync) {
  GpuCalibration calibration = prior_for(runs);
  std::vector<Unknown> unknowns;
  visit_constants(calibration, [&](const std::string& name, double& value) {
    unknowns.push_back({&value, prior_width(name)});
  });

  // Each code base is faster or slower in its own way. That is fitted, then left out of the answer,
  // which so stands for the middle of them.
  std::map<std::string, CodeBase> code_bases;
  std::map<std::pair<std::string, const Gpu*>, double> runs_alike;
  std::vector<const CodeBase*> factors;
  for (const Run& run : runs) {
    const std::string code = run.source + (run.model->input == InputKind::text ? " text" : "");
    const auto [entry, is_new] = code_bases.try_emplace(code);
    if (is_new) {
      unknowns.push_back({&entry->second.factors.device, 0.08});
      unknowns.push_back({&entry->second.factors.launch, 0.4});
      unknowns.push_back({&entry->second.step_overhead_s, 2});
    }
    factors.push_back(&entry->second);
    ++runs_alike[{run.source, run.gpu}];
  }
  // A thousand models on one card must not outvote every other card.
  std::vector<double> weights;
  weights.reserve(runs.size());
  for (const Run& run : runs) {
    weights.push_back(std::min(1.0, std::sqrt(8 / runs_alike[{run.source, run.gpu}])));
  }
  solve(unknowns, weights, [&](std::size_t i) {
    const StepTime time = step_time(*runs[i].model, *runs[i].gpu, runs[i].setup, calibration);
    const CodeBase& code = *factors[i];
    const double step_s = step_seconds(corrected(time, code.factors)) +
                          code.step_overhead_s / runs[i].setup.cpu_speed;
    return std::log(step_s / measured_step_s(runs[i], sync));
  });
  return calibration;
}

} // namespace advisor::fit
