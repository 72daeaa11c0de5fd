#include "advisor/perf/input/pipeline_cost.hpp"

#include "advisor/catalog/described.hpp"
#include "advisor/catalog/lookup.hpp"
#include "advisor/perf/input/loader_curve.hpp"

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
  cost.evidence = {"your-cpu-time", {{"ms", known.ms}}};
  cost.same_on_every_vcpu = known.cpu.empty();
  if (!known.cpu.empty()) {
    const HostCpu& cpu = resolve_cpu(catalog, known.cpu);
    cost.worker_ms *= cpu.speed;
    cost.measured_on = cpu.name;
    cost.evidence = {"your-core-time", {{"ms", known.ms}, {"cpu", cpu.name}}};
  }
}

void add_stages(PipelineCost& cost, const InputFacts& facts, const DatasetSummary& dataset,
                const LoaderDescription& loader, const NativeCalibration& native) {
  const SampleFeatures sample = features_of(facts, dataset, native);
  for (const StageCost& stage : loader.stages) {
    if (dataset.format != "arrays" || (stage.name != "read" && stage.name != "decode")) {
      cost.worker_ms += cost_ms(stage, sample);
      cost.handoff_ms += stage.name == "handoff" ? cost_ms(stage, sample) : 0;
    }
  }
  cost.main_ms = cost_ms(loader.main_process, sample);
  if (const auto& probe = facts.cpu_probe) {
    const double sampling = probe->relative_error * z_90 / 1.96;
    cost.worker_ms += probe->unpack_ms * native.reference_ms[NativeStage::decode] /
                      probe->reference_ms[NativeStage::decode];
    cost.measured_on = probe->cpu_model;
    cost.basis = cost.basis_there = Basis::scaled;
    cost.spread = combine(loader.spread, {sampling, sampling});
    cost.evidence = {"images-timed", {{"timings", probe->samples_timed}, {"loader", loader.name}}};
  } else {
    cost.spread = combine(loader.spread, native.spread);
    cost.evidence = {"mean-image", {{"loader", loader.name}, {"dataset", dataset.name}}};
  }
}

PipelineCost shipped_loader_cost(const InputFacts& facts, const Calibration& calibration) {
  const LoaderDescription& loader = find_loader(calibration.loaders, facts.loader);
  if (!facts.cpu_time && !facts.dataset) {
    throw InputError(Finding{"job-without-data"});
  }
  if (!facts.cpu_time && !facts.dataset->mean_pixels) {
    throw InputError({"pixels-unknown", {{"loader", loader.name}}});
  }
  return loader_cost(facts, loader, calibration.native);
}

} // namespace

SampleFeatures features_of(const InputFacts& facts, const DatasetSummary& dataset,
                           const NativeCalibration& native) {
  SampleFeatures sample{.bytes = image_bytes_per_sample(dataset),
                        .source_pixels = dataset.mean_pixels.value_or(0),
                        .output_pixels = std::pow(facts.input_size, 2)};
  sample.native_ms = native_times(sample, facts.cpu_probe, native);
  return sample;
}

PipelineCost loader_cost(const InputFacts& facts, const LoaderDescription& loader,
                         const NativeCalibration& native) {
  PipelineCost cost{.worker_gib = loader.worker_gib,
                    .queued_batches_per_worker = loader.queued_batches_per_worker};
  if (facts.dataset && facts.dataset->mean_pixels) {
    add_stages(cost, facts, *facts.dataset, loader, native);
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
  cost.evidence = {"corrected-by-run", {{"evidence", cost.evidence}}};
}

PipelineCost pipeline_cost(const InputFacts& facts, const Catalog& catalog,
                           const Calibration& calibration) {
  const auto& probe = facts.loader_probe;
  PipelineCost cost = probe
                          ? fit_loader_curve(*probe, slow_host_cpu(catalog).second_thread_gain,
                                             speed_from_reference(probe->reference_ms, calibration))
                          : shipped_loader_cost(facts, calibration);
  if (cost.tensor_bytes == 0) { // the model's own input
    const double size = facts.input_size;

    cost.tensor_bytes = (facts.is_text ? sizeof(std::int64_t) : 3 * sizeof(float) * size) * size /
                        facts.units_per_sample;
  }
  cost.spread_per_doubling = calibration.assumptions.spread_per_doubling_of_workers;
  cost.other_cpu_error = catalog.cpu_scaling_error;
  cost.unknown_cpu_error = catalog.unknown_cpu_error;
  if (facts.cpu_time) {
    use_known_time(cost, *facts.cpu_time, catalog, calibration.assumptions);
  }
  if (facts.corrections.cpu) {
    use_observed(cost, *facts.corrections.cpu, facts.corrections.cpu_workers,
                 calibration.assumptions);
  }
  return cost;
}

double speed_from_reference(const StageTimes& reference_ms, const Calibration& calibration) {
  // Decoding is the system library's code, so our own build flags do not colour it.
  return calibration.native.reference_ms[NativeStage::decode] / reference_ms[NativeStage::decode];
}

} // namespace advisor
