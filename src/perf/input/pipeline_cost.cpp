#include "advisor/perf/input/pipeline_cost.hpp"

#include "advisor/base/units.hpp"
#include "advisor/catalog/described.hpp"
#include "advisor/catalog/lookup.hpp"
#include "advisor/perf/input/loader_curve.hpp"
#include "advisor/perf/input/stage_costs.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

void use_known_time(PipelineCost& cost, const KnownCpuTime& known, const Catalog& catalog,
                    const Assumptions& assumptions) {
  cost.worker_ms = known.ms;
  cost.handoff_ms = cost.main_ms = cost.pin_ms = cost.wait_ms = cost.contention_ms = 0;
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
  const SampleFeatures sample = features_for(facts, dataset, loader, native);
  for (const StageCost& stage : loader.stages) {
    cost.worker_ms += sample_ms(stage, sample, dataset);
    cost.handoff_ms += stage.name == "handoff" ? sample_ms(stage, sample, dataset) : 0;
  }
  cost.main_ms = sample_ms(loader.main_process, sample, dataset);
  const auto use_probe = [&](const auto& probe) {
    const double sampling = probe.relative_error * z_90 / 1.96;
    cost.worker_ms += probe.unpack_ms * native.reference_ms[NativeStage::decode] /
                      probe.reference_ms[NativeStage::decode];
    cost.measured_on = probe.cpu_model;
    cost.basis = cost.basis_there = Basis::scaled;
    cost.spread = combine(loader.spread, {sampling, sampling});
  };
  if (const auto& clips = facts.media_probe) {
    use_probe(*clips);
    cost.evidence = {
        "clips-timed",
        {{"timings", clips->samples_timed}, {"kind", loader.takes}, {"loader", loader.name}}};
  } else if (const auto& probe = facts.cpu_probe) {
    use_probe(*probe);
    cost.evidence = {"images-timed", {{"timings", probe->samples_timed}, {"loader", loader.name}}};
  } else {
    cost.spread = combine(loader.spread, native.spread);
    cost.evidence = {"mean-image", {{"loader", loader.name}, {"dataset", dataset.name}}};
  }
}

void check_loader_suits(const InputFacts& facts, const DatasetSummary& dataset,
                        const LoaderDescription& loader,
                        const std::vector<LoaderDescription>& loaders) {
  const SampleKind kind = kind_of_samples(dataset);
  if (loader.takes != kind) {
    std::vector<std::string> suitable;
    for (const LoaderDescription& other : loaders) {
      if (other.takes == kind) {
        suitable.push_back(other.name);
      }
    }
    throw InputError({"loader-for-other-data",
                      {{"loader", loader.name},
                       {"takes", loader.takes},
                       {"dataset", dataset.name},
                       {"kind", kind},
                       {"suitable", suitable}},
                      "loader"});
  }
  if (dataset.media && !facts.media_probe) {
    throw InputError({"media-not-timed", {{"kind", kind}}, "data"});
  }
  if (!dataset.media && !dataset.mean_pixels) {
    throw InputError({"pixels-unknown", {{"loader", loader.name}}});
  }
}

PipelineCost shipped_loader_cost(const InputFacts& facts, const Calibration& calibration) {
  const LoaderDescription& loader = find_loader(calibration.loaders, facts.loader);
  if (!facts.cpu_time && !facts.dataset) {
    throw InputError(Finding{"job-without-data"});
  }
  if (!facts.cpu_time) {
    check_loader_suits(facts, *facts.dataset, loader, calibration.loaders);
  }
  return loader_cost(facts, loader, calibration.native);
}

} // namespace

PipelineCost loader_cost(const InputFacts& facts, const LoaderDescription& loader,
                         const NativeCalibration& native) {
  PipelineCost cost{.tensor_bytes = tensor_bytes_of(facts, loader.bytes_per_value),
                    .worker_gib = loader.worker_gib,
                    .queued_batches_per_worker = loader.queued_batches_per_worker};
  if (facts.dataset && (facts.dataset->mean_pixels || facts.media_probe)) {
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
  cost.pin_ms /= std::max(observed.factor, 1.0); // slower code does not slow a copy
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
    cost.tensor_bytes = tensor_bytes_of(facts, sizeof(float));
  }
  // Threads need no shared memory, and a loader that was timed beside a GPU pinned as it liked.
  if (cost.queued_batches_per_worker > 0 && !(probe && facts.gpu_probe)) {
    cost.pin_ms = calibration.workers.pin_ms_per_mib * cost.tensor_bytes / mib;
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
