#include "advisor/perf/input/input.hpp"

#include "advisor/perf/input/remote.hpp"

#include <algorithm>
#include <limits>

namespace advisor {
namespace {

// What a lasting slowdown of the probed machine adds, where the cost still rests on that probe.
double disturbance_of(const InputFacts& facts) {
  if (facts.cpu_time || facts.corrections.cpu) {
    return 0;
  }
  return facts.loader_probe  ? facts.loader_probe->disturbance
         : facts.media_probe ? facts.media_probe->disturbance
         : facts.cpu_probe   ? facts.cpu_probe->disturbance
                             : 0;
}

PipelineCost with_scaling(PipelineCost cost, const InputFacts& facts,
                          const WorkerCalibration& scaling) {
  cost.scaling = scaling;
  // A bare rate says nothing of the main process's share, or of threads within a worker. Those of a
  // stock loader and of a timed one are known.
  if (!facts.corrections.cpu || facts.loader_probe || facts.cpu_time) {
    cost.scaling.spread_per_doubling = {};
  }
  if (cost.basis == Basis::estimated) {
    cost.spread = combine(cost.spread, scaling.untimed_spread);
  }
  const double disturbance = disturbance_of(facts);
  cost.spread = combine(cost.spread, {disturbance, disturbance});
  if (disturbance >= notable_disturbance) {
    cost.evidence = {"timed-while-busy", {{"evidence", cost.evidence}}};
  }
  return cost;
}

} // namespace

Input input_of(const InputFacts& facts, const Catalog& catalog, const Calibration& calibration) {
  const PipelineCost pipeline =
      with_scaling(pipeline_cost(facts, catalog, calibration), facts, calibration.workers);
  Input input{.pipeline = pipeline,
              .offload = offload_of(facts, pipeline, catalog, calibration),
              .remote = remote_of(pipeline, facts.corrections.remote, catalog, calibration),
              .dataset = facts.dataset,
              .fetch_factors = facts.corrections.fetch,
              .units_per_sample = facts.units_per_sample};
  if (auto& offload = input.offload) {
    for (PipelineCost* part : {&offload->decoding, &offload->entropy, &offload->reading}) {
      part->scaling = calibration.workers;
      part->scaling.spread_per_doubling = {};
    }
  }
  if (facts.dataset && is_loose_files(*facts.dataset)) {
    input.as_records = packed(*facts.dataset);
  }
  return input;
}

std::optional<Finding> why_not_placed(const Input& input, Placement placement) {
  if (placement != Placement::cpu && !input.pipeline) {
    return Finding{"input-is-synthetic"};
  }
  if (is_on_gpu(placement) && !input.offload) {
    return Finding{"image-size-unknown"};
  }
  if (placement == Placement::gpu_decode && input.offload && input.offload->jpeg_share == 0) {
    return Finding{"not-jpeg"};
  }
  return std::nullopt;
}

std::optional<std::int64_t> max_worker_processes(const Input& input, Placement placement) {
  const bool processes =
      input.pipeline && input.pipeline->queued_batches_per_worker > 0 && !is_on_gpu(placement);
  return input.dataset && processes ? max_readers(*input.dataset) : std::nullopt;
}

int max_useful_workers(const Input& input, Placement placement, int nodes) {
  constexpr std::int64_t most = std::numeric_limits<int>::max();
  return static_cast<int>(std::clamp<std::int64_t>(
      max_worker_processes(input, placement).value_or(most) / nodes, 1, most));
}

double worker_memory_gib(const Input& input, const PipelineCost& cost, int batch) {
  return cost.worker_gib +
         cost.queued_batches_per_worker * batch * input.units_per_sample * cost.tensor_bytes / gib;
}

const DatasetSummary* data_read_by(const Input& input, DataFormat format) {
  const auto& dataset = converts(input, format) ? input.as_records : input.dataset;
  return dataset ? &*dataset : nullptr;
}

bool converts(const Input& input, DataFormat format) {
  return format == DataFormat::records && input.as_records;
}

} // namespace advisor
