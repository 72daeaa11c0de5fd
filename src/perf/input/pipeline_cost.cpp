#include "advisor/perf/input/pipeline_cost.hpp"

#include "advisor/catalog/described.hpp"
#include "advisor/catalog/lookup.hpp"
#include "advisor/perf/input/loader_curve.hpp"

#include <fmt/core.h>

#include <cmath>

namespace advisor {
namespace {

// The native pipeline's times as the reference CPU would have them, at the job's output size.
StageTimes native_times(const SampleFeatures& sample, const std::optional<CpuProbe>& probe,
                        const NativeCalibration& native) {
  StageTimes times;
  for (const NativeStage stage : native_stages) {
    times[stage] = cost_ms(native.stages[stage], sample);
    if (probe && stage != NativeStage::read) {
      SampleFeatures as_probed = sample;
      as_probed.output_pixels = std::pow(probe->output_size, 2);
      // Stage by stage, so that another compiler or libjpeg cancels out along with the CPU.
      times[stage] *= probe->stage_ms[stage] / cost_ms(native.stages[stage], as_probed) *
                      native.reference_ms[stage] / probe->reference_ms[stage];
    }
  }
  return times;
}

void use_known_time(PipelineCost& cost, const KnownCpuTime& known, const Catalog& catalog,
                    const Assumptions& assumptions) {
  cost.worker_ms = known.ms;
  cost.handoff_ms = cost.main_ms = cost.wait_ms = cost.contention_ms = 0;
  cost.ceiling_per_s = unlimited;
  cost.measured_on.clear();
  cost.spread_per_doubling = {};
  cost.basis = Basis::scaled;
  cost.spread = assumptions.known_rate_spread;
  cost.evidence = fmt::format("your {:g} ms a sample, taken to hold on any vCPU", known.ms);
  cost.same_on_every_vcpu = known.cpu.empty();
  if (!known.cpu.empty()) {
    const HostCpu& cpu = resolve_cpu(catalog, known.cpu);
    cost.worker_ms *= cpu.speed;
    cost.measured_on = cpu.name;
    cost.evidence = fmt::format("your {:g} ms a sample on one {} core", known.ms, cpu.name);
  }
}

void add_stages(PipelineCost& cost, const Profile& profile, const DatasetSummary& dataset,
                const LoaderDescription& loader, const NativeCalibration& native) {
  const SampleFeatures sample = features_of(profile, dataset, native);
  for (const StageCost& stage : loader.stages) {
    if (dataset.format != "arrays" || (stage.name != "read" && stage.name != "decode")) {
      cost.worker_ms += cost_ms(stage, sample);
      cost.handoff_ms += stage.name == "handoff" ? cost_ms(stage, sample) : 0;
    }
  }
  cost.main_ms = cost_ms(loader.main_process, sample);
  if (const auto& probe = profile.cpu_probe) {
    const double sampling = probe->relative_error * z_90 / 1.96;
    cost.worker_ms += probe->unpack_ms * native.reference_ms[NativeStage::decode] /
                      probe->reference_ms[NativeStage::decode];
    cost.measured_on = probe->cpu_model;
    cost.basis = cost.basis_there = Basis::scaled;
    cost.spread = combine(loader.spread, {sampling, sampling});
    cost.evidence = fmt::format("{} timings of your images, through {}'s fitted costs",
                                probe->samples_timed, loader.name);
  } else {
    cost.spread = combine(loader.spread, native.spread);
    cost.evidence = fmt::format("{}'s fitted costs on {}'s mean image", loader.name, dataset.name);
  }
}

PipelineCost shipped_loader_cost(const Profile& profile, const Calibration& calibration) {
  const LoaderDescription& loader = find_loader(calibration.loaders, profile.loader);
  if (!profile.cpu_time && !profile.dataset) {
    throw InputError("the job has no data. Give --data PATH to probe yours, --dataset NAME for a "
                     "shipped one, --loader FILE.py:FUNC "
                     "to time your own loader, or --loader synthetic for no input pipeline.");
  }
  if (!profile.cpu_time && !profile.dataset->mean_pixels) {
    throw InputError(fmt::format("the profile lacks dataset.mean_pixels, which the {} loader's "
                                 "cost depends on. Probe the data again.",
                                 loader.name));
  }
  return loader_cost(profile, loader, calibration.native);
}

} // namespace

SampleFeatures features_of(const Profile& profile, const DatasetSummary& dataset,
                           const NativeCalibration& native) {
  SampleFeatures sample{.bytes = image_bytes_per_sample(dataset),
                        .source_pixels = dataset.mean_pixels.value_or(0),
                        .output_pixels = std::pow(input_size_of(profile), 2)};
  sample.native_ms = native_times(sample, profile.cpu_probe, native);
  return sample;
}

PipelineCost loader_cost(const Profile& profile, const LoaderDescription& loader,
                         const NativeCalibration& native) {
  PipelineCost cost{.worker_gib = loader.worker_gib,
                    .queued_batches_per_worker = loader.queued_batches_per_worker};
  if (profile.dataset && profile.dataset->mean_pixels) {
    add_stages(cost, profile, *profile.dataset, loader, native);
  }
  return cost;
}

void use_observed(PipelineCost& cost, const Observed& observed, int workers,
                  const Assumptions& assumptions) {
  for (double* ms :
       {&cost.worker_ms, &cost.handoff_ms, &cost.main_ms, &cost.wait_ms, &cost.contention_ms}) {
    *ms /= observed.factor;
  }
  cost.ceiling_per_s *= observed.factor;
  cost.measured_on = observed.where;
  cost.basis_there = Basis::measured;
  cost.basis = Basis::scaled;
  cost.spread = assumptions.known_rate_spread;
  cost.workers_measured = workers;
  cost.evidence += ", corrected by a real run";
}

PipelineCost pipeline_cost(const Profile& profile, const Catalog& catalog,
                           const Calibration& calibration) {
  const auto& probe = profile.loader_probe;
  PipelineCost cost = probe
                          ? fit_loader_curve(*probe, slow_host_cpu(catalog).second_thread_gain,
                                             speed_from_reference(probe->reference_ms, calibration))
                          : shipped_loader_cost(profile, calibration);
  if (cost.tensor_bytes == 0) { // the model's own input
    const double size = input_size_of(profile);
    const bool text = profile.model && profile.model->input == InputKind::text;
    cost.tensor_bytes =
        (text ? sizeof(std::int64_t) : 3 * sizeof(float) * size) * size / units_per_sample(profile);
  }
  cost.spread_per_doubling = calibration.assumptions.spread_per_doubling_of_workers;
  if (profile.cpu_time) {
    use_known_time(cost, *profile.cpu_time, catalog, calibration.assumptions);
  }
  if (profile.corrections.cpu) {
    use_observed(cost, *profile.corrections.cpu, profile.corrections.cpu_workers,
                 calibration.assumptions);
  }
  return cost;
}

double speed_from_reference(const StageTimes& reference_ms, const Calibration& calibration) {
  // Decoding is the system library's code, so our own build flags do not colour it.
  return calibration.native.reference_ms[NativeStage::decode] / reference_ms[NativeStage::decode];
}

} // namespace advisor
