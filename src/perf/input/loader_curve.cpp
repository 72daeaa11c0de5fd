#include "advisor/perf/input/loader_curve.hpp"

#include "advisor/base/regression.hpp"
#include "advisor/base/statistics.hpp"
#include "advisor/perf/input/cpu_stage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

namespace advisor {
namespace {

constexpr double saturated = 0.85; // of the CPUs, or of one thread: it is then the limit
constexpr double least_gain = 1.1; // from more workers, below which the curve is flat
constexpr double least_ms = 1e-9;

double busy_threads(const LoaderRun& run) { return run.cpu_ms * run.samples_per_s / 1e3; }

// Whether the workers were free to go at their own pace. If the machine or the main process held
// them back, their idle time says nothing about the loader.
bool ran_freely(const LoaderRun& run, const LoaderProbe& probe) {
  return !run.throttled && busy_threads(run) < saturated * probe.vcpus &&
         run.main_ms * run.samples_per_s / 1e3 < saturated;
}

bool was_calm(const LoaderRun& run) {
  return !run.throttled && run.disturbance < notable_disturbance;
}

// A slowdown that lasted for one run has passed for the sweep, if another run escaped it.
std::vector<LoaderRun> calmest_runs(const LoaderProbe& probe) {
  std::vector<LoaderRun> runs = probe.runs;
  if (std::ranges::any_of(runs, was_calm)) {
    std::erase_if(runs, std::not_fn(was_calm));
  }
  return runs;
}

// As one thread with a core to itself would have it.
void fit_cpu_time(const LoaderProbe& probe, const HostCpu& cpu, PipelineCost& cost) {
  const double vcpus = std::max(probe.vcpus, 1.0);
  std::vector<double> worker_ms;
  std::vector<double> main_ms;
  for (const LoaderRun& run : calmest_runs(probe)) {
    const double threads = std::clamp(busy_threads(run), 1.0, vcpus);
    const double speed = cpu.speed * core_equivalents(threads, vcpus, cpu) / threads;
    worker_ms.push_back((run.cpu_ms - run.main_ms) * speed);
    main_ms.push_back(run.main_ms * speed);
  }
  cost.worker_ms = std::max(median(worker_ms), least_ms);
  cost.main_ms = median(main_ms);
}

// A worker's idle time a sample, against the number of other workers.
void fit_waiting(const LoaderProbe& probe, PipelineCost& cost) {
  const double best = std::ranges::max(probe.runs, {}, &LoaderRun::samples_per_s).samples_per_s;
  const auto near_best = [&](const LoaderRun& run) {
    return run.samples_per_s * least_gain > best;
  };
  const auto reaches_best = std::ranges::find_if(probe.runs, near_best);
  if (reaches_best->workers < probe.runs.back().workers && ran_freely(probe.runs.back(), probe)) {
    cost.ceiling_per_s = best; // more workers had room to help, and did not
  }
  std::vector<std::vector<double>> others;
  std::vector<double> idle_ms;
  for (const LoaderRun& run : probe.runs) {
    // One worker has nobody to compete with, so its idle time counts even on a one-CPU machine.
    const bool alone =
        run.workers == 1 && !run.throttled && run.main_ms * run.samples_per_s / 1e3 < saturated;
    const bool on_plateau = near_best(run) && cost.ceiling_per_s < unlimited;
    if (alone || (ran_freely(run, probe) && !on_plateau)) {
      const double sharing_ms = probe.vcpus < 2 ? run.main_ms : 0;
      others.push_back({run.workers - 1.0});
      idle_ms.push_back(std::max(0.0, 1e3 * run.workers / run.samples_per_s -
                                          (run.cpu_ms - run.main_ms) - sharing_ms));
    }
  }
  if (idle_ms.empty()) {
    return;
  }
  // A slope is multiplied by dozens of workers, so it must stand clear of the noise to be believed.
  const LinearFit line = fit_linear(others, idle_ms);
  const double cycle_ms = 1e3 * probe.runs.front().workers / probe.runs.front().samples_per_s;
  const bool contended = line.slopes[0] * others.back()[0] > (least_gain - 1) * cycle_ms;
  cost.wait_ms = contended ? std::max(line.intercept, 0.0) : median(idle_ms);
  cost.contention_ms = contended ? line.slopes[0] : 0;
}

void fit_memory(const LoaderProbe& probe, PipelineCost& cost) {
  const LoaderRun& fewest = probe.runs.front();
  const LoaderRun& most = probe.runs.back();
  for (const LoaderRun& run : probe.runs) {
    cost.worker_gib = std::max(cost.worker_gib, run.worker_gib.value_or(0));
  }
  if (!most.worker_gib && most.workers > fewest.workers) { // threads show only in the total
    cost.worker_gib =
        std::max(0.0, (most.memory_gib - fewest.memory_gib) / (most.workers - fewest.workers));
  }
  cost.main_gib = std::max(0.0, fewest.memory_gib - fewest.workers * cost.worker_gib);
  // The probe takes batches at once, but behind a busy GPU each process's queue fills.
  cost.queued_batches_per_worker = most.worker_gib ? 2 : 0;
}

} // namespace

HostCpu with_measured_sharing(HostCpu cpu, const LoaderProbe& probe) {
  const LoaderRun& alone = probe.runs.front();
  const LoaderRun& crowded = probe.runs.back();
  const bool seen = !crowded.throttled && was_calm(alone) == was_calm(crowded) &&
                    busy_threads(crowded) > saturated * probe.vcpus &&
                    busy_threads(alone) < saturated * probe.vcpus;
  if (seen) {
    cpu.threads_per_core = 2;
    cpu.second_thread_gain = std::clamp(2 * alone.cpu_ms / crowded.cpu_ms - 1, 0.0, 1.0);
  }
  return cpu;
}

PipelineCost fit_loader_curve(const LoaderProbe& probe, double second_thread_gain, double speed) {
  const LoaderRun& most = probe.runs.back();
  PipelineCost cost{.tensor_bytes = most.batch_bytes / most.batch_samples,
                    .measured_on = probe.cpu_model,
                    .basis = Basis::scaled,
                    .workers_measured = most.workers};
  const HostCpu reported{.speed = speed,
                         .threads_per_core = probe.threads_per_core,
                         .second_thread_gain = second_thread_gain};
  const Instance machine{.vcpus = probe.vcpus, .cpu = with_measured_sharing(reported, probe)};
  fit_cpu_time(probe, machine.cpu, cost);
  fit_waiting(probe, cost);
  fit_memory(probe, cost);

  // The range allows for the runs' own noise and for how far the curve misses them.
  Spread squares;
  const std::vector<LoaderRun> calm = calmest_runs(probe);
  for (const LoaderRun& run : calm) {
    const double miss =
        std::log(worker_rate(cost, machine, run.workers, 0, 1).samples_per_s / run.samples_per_s);
    const double noise = run.relative_error * run.relative_error;
    squares.below += miss * miss + noise;
    // Time that a held-back run lost may hide waits of the loader's own, but not a greater speed.
    squares.above += (run.throttled && miss > 0 ? 0 : miss * miss) + noise;
  }
  std::vector<std::string> counts(probe.runs.size());
  std::ranges::transform(probe.runs, counts.begin(),
                         [](const LoaderRun& run) { return std::to_string(run.workers); });
  const auto count = static_cast<double>(calm.size());
  cost.spread = {z_90 * std::sqrt(squares.below / count), z_90 * std::sqrt(squares.above / count)};
  cost.evidence = {"loader-timed", {{"counts", counts}}};
  return cost;
}

} // namespace advisor
