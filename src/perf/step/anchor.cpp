#include "advisor/perf/step/anchor.hpp"

#include "advisor/catalog/described.hpp"
#include "advisor/catalog/lookup.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr double kernels_an_operator = 6; // forward, two backward, and the update of its weights
// Of a stand-in's step, in what does not grow with the batch. More would promise much of a larger
// one.
constexpr double most_fixed_share = 0.08;

const TraceSummary* usable_trace(const Profile& profile) {
  return profile.trace && has_gpu_steps(*profile.trace) ? &*profile.trace : nullptr;
}

const Gpu& gpu_of(const TraceSummary& trace, const Catalog& catalog) {
  const Gpu* gpu = match_device(catalog, trace.gpu, trace.gpu_memory_gib);
  if (gpu == nullptr) {
    throw InputError(
        trace.gpu.empty()
            ? "the trace does not name its GPU. Give --trace-gpu ID."
            : fmt::format(
                  "the trace's GPU, {}, is not in the catalog. Give --trace-gpu with the one "
                  "most like it in `advisor catalog list gpus`.",
                  trace.gpu));
  }
  return *gpu;
}

StepSettings settings_of(const TraceSummary& trace, const Profile& profile) {
  if (!trace.batch) {
    throw InputError("the trace does not show its batch size. Give --batch-size N, as it was on "
                     "each GPU when the trace was made.");
  }
  return {*trace.batch, trace.precision.value_or(profile.precision), trace.layout};
}

GpuAnchor trace_anchor(const TraceSummary& trace, ModelDescription model, const Profile& profile,
                       const Catalog& catalog, const Calibration& calibration) {
  const int own_size = model.input_size;
  if (trace.image_side && model.input == InputKind::image && !model.fixed_input_size) {
    const int side = std::max(*trace.image_side, model.min_input_size);
    model = rescaled(std::move(model), side);
  }
  GpuAnchor anchor{&gpu_of(trace, catalog), "your trace", settings_of(trace, profile)};
  anchor.cpu_speed = usual_host_speed(catalog, *anchor.gpu);
  anchor.host_timed = is_host_bound(trace);
  const StepSetup setup{.settings = anchor.settings,
                        .training = profile.training,
                        .cpu_speed = anchor.cpu_speed,
                        .gpus = trace.ranks};
  const StepTime estimate = step_time(model, *anchor.gpu, setup, calibration.gpu);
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
std::optional<GpuAnchor> probe_anchor(const GpuProbe& probe, const ModelDescription& model,
                                      const Catalog& catalog, const Calibration& calibration) {
  const Gpu* gpu = match_device(catalog, probe.gpu, probe.gpu_memory_gib);
  if (gpu == nullptr || probe.input_size != model.input_size) {
    return std::nullopt;
  }
  const StepSetup setup{probe.settings};
  const std::vector<double> estimates = operator_seconds(model, *gpu, setup, calibration.gpu);
  const double whole_s = step_time(model, *gpu, setup, calibration.gpu).device_s;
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
                   "the GPU probe",
                   probe.settings,
                   {.device = (measured_s + std::max(rest_s, 0.0)) / whole_s},
                   Basis::scaled,
                   calibration.gpu.estimated_spread,
                   usual_host_speed(catalog, *gpu)};
}

} // namespace

std::optional<ModelDescription> stand_in_model(const Profile& profile, const Catalog& catalog,
                                               const Calibration& calibration) {
  const TraceSummary* trace = usable_trace(profile);
  if (trace == nullptr && profile.gpu_rates.empty()) {
    return std::nullopt;
  }
  if (trace != nullptr && trace->image_side && trace->image_side != input_size_of(profile)) {
    throw InputError(fmt::format(
        "the trace is of images of {} pixels. Give --model to scale it to another size.",
        *trace->image_side));
  }
  const Gpu& gpu =
      trace != nullptr ? gpu_of(*trace, catalog) : resolve_gpu(catalog, profile.gpu_rates[0].gpu);
  const StepSetup setup{trace != nullptr
                            ? settings_of(*trace, profile)
                            : profile.gpu_rates[0].settings.value_or(settings_of(profile))};
  const double step_s = trace != nullptr ? trace->compute_ms / 1e3 / trace->batches_per_step
                                         : setup.settings.batch * units_per_sample(profile) /
                                               profile.gpu_rates[0].samples_per_s;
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
      .name = "an unnamed model",
      .input = InputKind::other,
      .input_size = input_size_of(profile),
      .parameters = 1,
      .batch_per_gpu = setup.settings.batch,
      .max_global_batch = static_cast<int>(std::min<double>(
          1.0 * setup.settings.batch * std::max(usual_gpus, trace != nullptr ? trace->ranks : 1),
          1e9)),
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
    const std::vector<double> seconds = operator_seconds(model, gpu, setup, calibration.gpu);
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

std::vector<GpuAnchor> anchors_of(const Profile& profile, const Catalog& catalog,
                                  const Calibration& calibration) {
  std::vector<GpuAnchor> anchors;
  if (!profile.model) {
    return anchors;
  }
  const ModelDescription model = as_trained(*profile.model, profile.training);
  for (const KnownGpuRate& rate : profile.gpu_rates) {
    const Gpu& gpu = resolve_gpu(catalog, rate.gpu);
    const StepSettings settings = rate.settings.value_or(settings_of(profile));
    const double cpu_speed = usual_host_speed(catalog, gpu);
    const StepTime estimate =
        step_time(model, gpu, {settings, profile.training, cpu_speed}, calibration.gpu);
    anchors.push_back(
        {&gpu, "your rate", settings,
         correction_for(estimate, settings.batch * units_per_sample(profile) / rate.samples_per_s),
         Basis::measured, calibration.assumptions.known_rate_spread, cpu_speed});
  }
  if (const TraceSummary* trace = usable_trace(profile)) {
    anchors.push_back(trace_anchor(*trace, model, profile, catalog, calibration));
  }
  if (anchors.empty() && profile.gpu_probe) {
    if (const auto anchor =
            probe_anchor(*profile.gpu_probe, *profile.model, catalog, calibration)) {
      anchors.push_back(*anchor);
    }
  }
  return anchors;
}

} // namespace advisor
