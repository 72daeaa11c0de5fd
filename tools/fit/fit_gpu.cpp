// Fits the roofline to one-GPU runs, and scores it on runs that the fit did not see.

#include "runs.hpp"
#include "solver.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace advisor::fit {
namespace {

// Mostly host overhead, without an optimizer: they inform the fit but are not scored.
bool is_batch_12(const Run& run) { return run.source == "ryujaehun" || run.source == "arcca"; }

bool is_scored(const Run& run) { return is_data_centre(*run.gpu) && !is_batch_12(run); }

struct Software {
  double device_factor = 1;
  double launch_factor = 1;
  double step_overhead_s = 5e-4; // such as emptying the allocator's cache, or a scheduler's wrapper
};

double log_error(const Run& run, StepTime time, double overhead_s = 0) {
  return std::log(run.samples_per_s * (step_seconds(time) + overhead_s) / run.setup.batch);
}

// Physically plausible starting values, which hold where the data say nothing.
GpuCalibration prior_for(const std::vector<Run>& runs) {
  GpuCalibration prior;
  for (KernelCost& cost : prior.kernels) {
    cost = {.traffic = 3, .cycles = 0.2, .tensor_efficiency = 0.7, .fp32_efficiency = 0.7};
  }
  prior.kernels.at(static_cast<std::size_t>(OperatorKind::depthwise_conv)).fp32_efficiency = 0.2;
  for (const Run& run : runs) {
    prior.architectures[run.gpu->architecture] = {};
    if (!is_batch_12(run)) {
      (is_mixed(run.setup.precision) ? prior.mixed_gpu_factors
                                     : prior.fp32_gpu_factors)[run.gpu->id] = 1;
    }
  }
  return prior;
}

double prior_width(const std::string& name) {
  if (name.starts_with("gpu.") || name == "peak_exponent") {
    return 0.08;
  }
  if (name.starts_with("architecture.")) {
    return 0.2;
  }
  return name.ends_with("cycles") ? 1 : 0.5;
}

GpuCalibration fit_to(const std::vector<Run>& runs) {
  GpuCalibration calibration = prior_for(runs);
  std::vector<Unknown> unknowns;
  visit_constants(calibration, [&](const std::string& name, double& value) {
    unknowns.push_back({&value, prior_width(name)});
  });

  // Each code base is faster or slower in its own way. That is fitted, then left out of the answer,
  // which so stands for the middle of them.
  std::map<std::string, Software> software;
  std::map<std::pair<std::string, const Gpu*>, double> runs_alike;
  std::vector<const Software*> factors;
  for (const Run& run : runs) {
    const std::string code = run.source + (run.family == "bert" ? " text" : "");
    const auto [entry, is_new] = software.try_emplace(code);
    if (is_new) {
      unknowns.push_back({&entry->second.device_factor, 0.08});
      unknowns.push_back({&entry->second.launch_factor, 0.4});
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
    const Software& code = *factors[i];
    return log_error(runs[i],
                     {time.device_s * code.device_factor, time.launch_s * code.launch_factor},
                     code.step_overhead_s / runs[i].setup.cpu_speed);
  });
  return calibration;
}

// Each run's error under a fit that saw nothing of its group.
template <class GroupOf>
std::vector<double> held_out_errors(const std::vector<Run>& runs, GroupOf group_of) {
  std::vector<double> errors(runs.size(), std::nan(""));
  std::set<std::string> groups;
  for (const Run& run : runs) {
    if (is_scored(run)) {
      groups.insert(group_of(run));
    }
  }
  for (const std::string& group : groups) {
    std::vector<Run> rest = runs;
    std::erase_if(rest, [&](const Run& run) { return group_of(run) == group; });
    const GpuCalibration calibration = fit_to(rest);
    for (std::size_t i = 0; i < runs.size(); ++i) {
      const Run& run = runs[i];
      if (group_of(run) == group) {
        errors[i] = log_error(run, step_time(*run.model, *run.gpu, run.setup, calibration));
      }
    }
  }
  return errors;
}

// Forms and memory sizes of one chip are one GPU here: leaving in a twin would be looking it up.
std::string chip_of(const Run& run) {
  const std::string chip = run.gpu->id.substr(0, run.gpu->id.find('-'));
  static const std::map<std::string, std::string> twins = {
      {"t4g", "t4"}, {"h200", "h100"}, {"gh200", "h100"}};
  return twins.contains(chip) ? twins.at(chip) : chip;
}

// Lambda's benchmarks are NVIDIA's examples.
std::string code_base_of(const Run& run) {
  return run.source.starts_with("lambda") ? "nvidia-dle" : run.source;
}

std::vector<double> scored(const std::vector<Run>& runs, const std::vector<double>& errors,
                           const std::string& source = "") {
  std::vector<double> kept;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (is_scored(runs[i]) && (source.empty() || runs[i].source == source)) {
      kept.push_back(errors[i]);
    }
  }
  return kept;
}

// Predicting a run from the same job on a GPU of another architecture.
std::vector<double> anchored_errors(const std::vector<Run>& runs,
                                    const std::vector<double>& errors) {
  std::vector<double> differences;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    for (std::size_t j = 0; j < runs.size(); ++j) {
      const Run& a = runs[i];
      const Run& b = runs[j];
      if (is_scored(a) && is_scored(b) && a.model == b.model && a.setup.layout == b.setup.layout &&
          a.setup.precision == b.setup.precision && a.gpu->architecture != b.gpu->architecture) {
        differences.push_back(errors[i] - errors[j]);
      }
    }
  }
  return differences;
}

// The range is for image models in PyTorch, which is what ships, on one side of the line between
// kernel-bound and launch-bound.
std::vector<double> in_regime(const std::vector<Run>& runs, const std::vector<double>& errors,
                              const GpuCalibration& calibration, bool launch_bound) {
  std::vector<double> kept;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const Run& run = runs[i];
    if (is_scored(run) && run.source != "tf-benchmarks" && run.family != "bert" &&
        (launch_share(step_time(*run.model, *run.gpu, run.setup, calibration)) > 0.5) ==
            launch_bound) {
      kept.push_back(errors[i]);
    }
  }
  return kept;
}

template <class Map> Json keys_of(const Map& map) {
  return Json::array(map, [](const auto& entry) { return Json(entry.first); });
}

} // namespace

Json fit_gpu(Inputs& inputs) {
  const std::vector<Run> runs = one_gpu_runs(inputs);
  GpuCalibration calibration = fit_to(runs);
  const auto by_family = held_out_errors(runs, [](const Run& run) { return run.family; });
  const auto by_chip = held_out_errors(runs, chip_of);
  const auto anchored = anchored_errors(runs, by_chip);
  std::vector<Json> validation = {
      report("GPU step, model family held out", scored(runs, by_family)),
      report("GPU step, GPU held out", scored(runs, by_chip)),
      report("GPU step, from a rate on another GPU", anchored)};
  std::set<std::string> sources;
  for (const Run& run : runs) {
    if (is_scored(run) && sources.insert(run.source).second) {
      validation.push_back(
          report("GPU step, GPU held out: " + run.source, scored(runs, by_chip, run.source)));
    }
  }

  // Every shipped model's family is in the fit. What is new about a user's job is its code.
  const auto by_code = held_out_errors(runs, code_base_of);
  const auto kernel_bound = in_regime(runs, by_code, calibration, false);
  const auto launch_bound = in_regime(runs, by_code, calibration, true);
  validation.push_back(report("GPU step, code base held out", scored(runs, by_code)));
  validation.push_back(report("The same, PyTorch image models, kernel-bound", kernel_bound));
  validation.push_back(report("The same, PyTorch image models, launch-bound", launch_bound));
  const Spread estimated = spread_of(kernel_bound);
  const Spread unseen = spread_of(in_regime(runs, by_chip, calibration, false));
  // A GPU without data runs unseen code too, so its range is never the narrower.
  const Spread assumed{std::max(estimated.below, unseen.below),
                       std::max(estimated.above, unseen.above)};
  return Json::object({{"runs", static_cast<std::int64_t>(runs.size())},
                       {"validation", validation},
                       {"estimated_spread", to_json(estimated)},
                       {"assumed_spread", to_json(assumed)},
                       {"launch_spread", to_json(spread_of(launch_bound))},
                       {"scaled_spread", to_json(spread_of(anchored))},
                       {"measured_in_fp32", keys_of(calibration.fp32_gpu_factors)},
                       {"measured_in_mixed", keys_of(calibration.mixed_gpu_factors)},
                       {"architectures", keys_of(calibration.architectures)},

                       {"constants", constants_json(calibration)}});
}

} // namespace advisor::fit
