#include "advisor/perf/step/anchor.hpp"

#include "advisor/catalog/described.hpp"
#include "advisor/catalog/lookup.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr double kernels_an_operator = 6; // forward, two backward, and the update of its weights
// Of a stand-in's step, in what does not grow with the batch. More would promise much of a larger
// one.
constexpr double most_fixed_share = 0.08;

const Observation* usable_trace(const Observations& observations) {
  const auto found = std::ranges::find_if(observations, shows<TraceSummary>);
  return found != observations.end() && has_gpu_steps(std::get<TraceSummary>(found->seen))
             ? &*found
             : nullptr;
}

const Gpu& gpu_of(const Observation& observation, const Catalog& catalog) {
  const auto* trace = std::get_if<TraceSummary>(&observation.seen);
  if (trace == nullptr) {
    return resolve_gpu(catalog, observation.machine);
  }
  if (const Gpu* gpu = match_device(catalog, trace->gpu, trace->gpu_memory_gib)) {
    return *gpu;
  }
  throw InputError({"trace-gpu-unknown", {{"gpu", trace->gpu}}, "trace-gpu"});
}

const Circumstances& made_with(const Observation& observation) {
  if (const auto* trace = std::get_if<TraceSummary>(&observation.seen);
      trace != nullptr && !trace->batch) {
    throw InputError({"trace-batch-unknown", {}, "batch-size"});
  }
  return observation.circumstances.value(); // NOLINT(bugprone-unchecked-optional-access): settled
}

GpuAnchor rate_anchor(const Observation& rate, const ModelDescription& model,
                      double units_per_sample, const Catalog& catalog,
                      const Calibration& calibration) {
  const Gpu& gpu = gpu_of(rate, catalog);
  constexpr int node_gpus = 8; // a sharded job is taken to have divided its updates among as many
  const Recipe& recipe = made_with(rate).recipe;
  const Step step =
      lower(model, recipe, recipe.sharding == Sharding::ddp ? 1 : node_gpus * replica_gpus(recipe));
  const double cpu_speed = usual_host_speed(catalog, gpu);
  const double samples_per_s = std::get<GpuRate>(rate.seen).samples_per_s / units_per_sample;
  return {&gpu,
          Source::rate,
          step.recipe,
          correction_for(step, gpu, cpu_speed, samples_per_s, calibration.gpu),
          Basis::measured,
          calibration.assumptions.known_rate_spread,
          cpu_speed};
}

GpuAnchor trace_anchor(const Observation& observation, ModelDescription model,
                       const Catalog& catalog, const Calibration& calibration) {
  const auto& trace = std::get<TraceSummary>(observation.seen);
  const int own_size = model.input_size;
  if (trace.image_side && model.input == InputKind::image && !model.fixed_input_size) {
    const int side = std::max(*trace.image_side, model.min_input_size);
    model = rescaled(std::move(model), side);
  }
  GpuAnchor anchor{&gpu_of(observation, catalog), Source::trace};
  const Step step = lower(model, made_with(observation).recipe, trace.ranks);
  anchor.recipe = step.recipe;
  anchor.cpu_speed = usual_host_speed(catalog, *anchor.gpu);
  anchor.host_timed = is_host_bound(trace);
  const StepTime estimate =
      on_host(step_time(step, *anchor.gpu, calibration.gpu), anchor.cpu_speed);
  const double seconds_per_ms = 1e-3 / trace.batches_per_step;
  const double step_ms = unhindered_step_ms(trace);
  const double step_s = step_ms * seconds_per_ms;
  constexpr double most_of_step = 0.85; // for the part that was not the limit
  StepTime seen;
  if (anchor.host_timed) {
    seen.device_s = std::min(trace.compute_ms * seconds_per_ms, most_of_step * step_s);
    seen.launch_s = other_part_seconds(step_s, seen.device_s);
  } else { // the trace shows only that the host kept up, so the estimate stands unless it is higher
    seen.launch_s =
        std::min({estimate.launch_s, trace.host_ms * seconds_per_ms, most_of_step * step_s});
    seen.device_s = other_part_seconds(step_s, seen.launch_s);
  }
  anchor.correction = {seen.device_s / estimate.device_s, seen.launch_s / estimate.launch_s};
  // The profiler's overhead is not known well, so the range spans what it leaves open.
  const double slowest_ms = std::max(step_ms, trace.host_ms);
  const double fastest_ms = std::clamp(trace.least_host_ms, trace.compute_ms, step_ms);
  anchor.spread = combine(calibration.assumptions.known_rate_spread,
                          {std::log(slowest_ms / step_ms), std::log(step_ms / fastest_ms)});
  if (model.input_size != own_size) { // larger images are more work a step, as a larger batch is
    anchor.basis = Basis::scaled;
    anchor.spread = combine(anchor.spread, calibration.gpu.batch_spread);
  }
  return anchor;
}

// The operators that were timed take their measured time, and the others follow the bandwidth.
std::optional<GpuAnchor> probe_anchor(const Observation& observation, const ModelDescription& model,
                                      const Catalog& catalog, const Calibration& calibration) {
  const auto& probe = std::get<GpuProbe>(observation.seen);
  const Gpu* gpu = match_device(catalog, probe.gpu, probe.gpu_memory_gib);
  if (gpu == nullptr || probe.input_size != model.input_size) {
    return std::nullopt;
  }
  const Step step = lower(model, made_with(observation).recipe);
  const std::vector<double> estimates =
      operator_seconds(step, model.operators.size(), *gpu, calibration.gpu);
  const double whole_s = step_time(step, *gpu, calibration.gpu).device_s;
  double measured_s = 0;
  double rest_s = whole_s;
  for (const OperatorTime& time : probe.operators) {
    if (const auto index = static_cast<std::size_t>(time.index); index < estimates.size()) {
      measured_s += model.operators[index].count * time.ms / 1e3;
      rest_s -= estimates[index];
    }
  }
  if (measured_s == 0) {
    return std::nullopt;
  }
  if (probe.copies) {
    rest_s *= calibration.assumptions.usual_bandwidth_share * gpu->memory_gb_s /
              probe.copies->memory_gb_s;
  }
  // It times kernels and not the user's code, which is what the estimate's range is wide for.
  return GpuAnchor{gpu,
                   Source::probe,
                   step.recipe,
                   {.device = (measured_s + std::max(rest_s, 0.0)) / whole_s},
                   Basis::scaled,
                   calibration.gpu.estimated_spread,
                   usual_host_speed(catalog, *gpu)};
}

} // namespace

Correction correction_for(const Step& step, const Gpu& gpu, double cpu_speed, double samples_per_s,
                          const GpuCalibration& calibration) {
  StepTime time = step_time(step, gpu, calibration);
  time.launch_s += collective_launch_seconds(step, calibration);
  const double estimate_s = step_seconds(on_host(time, cpu_speed));
  const double ratio =
      step.sequences.samples / replica_gpus(step.recipe) / samples_per_s / estimate_s;
  return {ratio, ratio};
}

// A measurement differs from the estimate for two reasons: the job's code, which goes with it, and
// our error on that kind of GPU, which does not. The second is small, so a large difference is
// nearly all the code's.
Correction carried_to(const Gpu& to, const Gpu& from, Correction correction,
                      const GpuCalibration& calibration) {
  constexpr double usual_log_error = 0.1;
  const auto shrunk = [&](double ratio) {
    return ratio / std::exp(std::clamp(calibration.own_error_share * std::log(ratio),
                                       -usual_log_error, usual_log_error));
  };
  return to.architecture == from.architecture
             ? correction
             : Correction{shrunk(correction.device), shrunk(correction.launch)};
}

std::optional<ModelDescription> stand_in_model(const Observations& observations,
                                               double units_per_sample, const Catalog& catalog,
                                               const Calibration& calibration) {
  const Observation* seen = usable_trace(observations);
  if (const auto rate = std::ranges::find_if(observations, shows<GpuRate>);
      seen == nullptr && rate != observations.end()) {
    seen = &*rate;
  }
  if (seen == nullptr) {
    return std::nullopt;
  }
  const auto* trace = std::get_if<TraceSummary>(&seen->seen);
  const Gpu& gpu = gpu_of(*seen, catalog);
  const Circumstances& made = made_with(*seen);
  if (trace != nullptr && trace->image_side && trace->image_side != made.input_size) {
    throw InputError({"trace-of-another-size", {{"side", trace->image_side}}, "input-size"});
  }
  const int batch = made.recipe.batch_size.value_or(1);
  const Recipe recipe{
      .batch_size = batch, .precision = made.recipe.precision, .layout = made.recipe.layout};
  const double step_s =
      trace != nullptr ? trace->compute_ms / 1e3 / trace->batches_per_step
                       : batch * units_per_sample / std::get<GpuRate>(seen->seen).samples_per_s;
  const double matrix_share = trace != nullptr ? trace->matrix_ms / trace->compute_ms : 0.5;
  const double operators =
      trace != nullptr ? trace->kernels / trace->batches_per_step / kernels_an_operator : 2;
  const int count = static_cast<int>(
      std::clamp(std::min(operators, most_fixed_share * step_s * 1e6 /
                                         std::max(calibration.gpu.kernel_floor_us, 1.0)) /
                     2,
                 1.0, 1e6));
  constexpr int usual_gpus = 8;
  constexpr std::int64_t side = 1024; // of a middling weight matrix
  ModelDescription model{
      .name = in_words({"unnamed-model"}),
      .input = InputKind::other,
      .input_size = made.input_size,
      .parameters = 1,
      .batch_per_gpu = batch,
      .max_global_batch = static_cast<int>(std::min<double>(
          1.0 * batch * std::max(usual_gpus, trace != nullptr ? trace->ranks : 1), 1e9)),
      .operators = {{.kind = OperatorKind::matmul,
                     .count = count,
                     .weight_shape = {side, side},
                     .macs = side * side,
                     .bytes_fp32 = 8 * side,
                     .bytes_mixed = 4 * side},
                    {.kind = OperatorKind::elementwise,
                     .count = count,
                     .bytes_fp32 = 2e6,
                     .bytes_mixed = 1e6}}};
  // Time is nearly in proportion to work, so repeated scaling settles.
  for (int round = 0; round < 30; ++round) {
    const std::vector<double> seconds =
        operator_seconds(lower(model, recipe), model.operators.size(), gpu, calibration.gpu);
    for (std::size_t i = 0; i < seconds.size(); ++i) {
      const double share = std::max(i == 0 ? matrix_share : 1 - matrix_share, 0.01);
      const double scale = std::max(share * step_s / seconds[i], 0.5);
      Operator& op = model.operators[i];
      op.macs *= scale;
      op.bytes_fp32 *= scale;
      op.bytes_mixed *= scale;
    }
  }
  return model;
}

std::vector<GpuAnchor> anchors_of(const Observations& observations, const ModelDescription& model,
                                  double units_per_sample, const Catalog& catalog,
                                  const Calibration& calibration) {
  std::vector<GpuAnchor> anchors;
  for (const Observation& observation : observations) {
    if (shows<GpuRate>(observation)) {
      anchors.push_back(rate_anchor(observation, model, units_per_sample, catalog, calibration));
    }
  }
  // The latest wins where two recipes come to the same, as when one spells out a default.
  std::ranges::reverse(anchors);
  if (const Observation* trace = usable_trace(observations)) {
    anchors.push_back(trace_anchor(*trace, model, catalog, calibration));
  }
  if (const auto probe = std::ranges::find_if(observations, shows<GpuProbe>);
      anchors.empty() && probe != observations.end()) {
    if (const auto anchor = probe_anchor(*probe, model, catalog, calibration)) {
      anchors.push_back(*anchor);
    }
  }
  return anchors;
}

} // namespace advisor
