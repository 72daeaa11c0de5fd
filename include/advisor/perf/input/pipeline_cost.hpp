#pragma once

#include "advisor/catalog/catalog.hpp"
#include "advisor/perf/calibration.hpp"
#include "advisor/workload/corrections.hpp"
#include "advisor/workload/dataset_summary.hpp"
#include "advisor/workload/gpu_probe.hpp"
#include "advisor/workload/loader_probe.hpp"
#include "advisor/workload/measurements.hpp"

#include <string>

namespace advisor {

// What is known of a job's data and of its loader.
struct InputFacts {
  std::string loader;
  std::optional<DatasetSummary> dataset;
  std::optional<CpuProbe> cpu_probe;
  std::optional<MediaProbe> media_probe;
  std::optional<LoaderProbe> loader_probe;
  std::optional<GpuProbe> gpu_probe;
  std::optional<KnownCpuTime> cpu_time;
  Corrections corrections;
  int input_size = 0;
  bool is_text = false;
  double units_per_sample = 1;
};

// What one sample costs the input pipeline, on one core of the reference CPU.
struct PipelineCost {
  double worker_ms = 0;
  double handoff_ms = 0;            // the part of it that a loader without workers saves
  double main_ms = 0;               // in the training process
  double pin_ms = 0;                // there too, to copy it out of shared memory for a GPU
  double wait_ms = 0;               // a worker's own idle time, which no CPU shortens
  double contention_ms = 0;         // more of it for each other worker of the same loader
  double ceiling_per_s = unlimited; // of one loader, where more workers stopped helping
  double tensor_bytes = 0;
  double main_gib = 0;
  double worker_gib = 0; // of one worker, besides its queued batches
  double queued_batches_per_worker = 0;
  bool same_on_every_vcpu = false; // the user's own figure, with no CPU named
  std::string measured_on;         // the CPU on which it needs no scaling
  Basis basis_there = Basis::measured;
  Basis basis = Basis::estimated; // on any other
  Spread spread;
  int workers_measured = 1;
  Spread spread_per_doubling;   // of the workers, beyond those
  double other_cpu_error = 0;   // in natural logs, of scaling it to a CPU that is known
  double unknown_cpu_error = 0; // and to one that is not
  WorkerCalibration scaling;
  Finding evidence;
};

// From the best evidence that there is. Throws an InputError if there is none.
PipelineCost pipeline_cost(const InputFacts& facts, const Catalog& catalog,
                           const Calibration& calibration);

// Of a shipped loader on the data, if there is any.
PipelineCost loader_cost(const InputFacts& facts, const LoaderDescription& loader,
                         const NativeCalibration& native);

// Corrects it by a real run with this many workers a node.
void use_observed(PipelineCost& cost, const Observed& observed, int workers,
                  const Assumptions& assumptions);

// The speed, against the reference CPU, of the machine that timed the reference image.
double speed_from_reference(const StageTimes& reference_ms, const Calibration& calibration);

} // namespace advisor
