#include "advisor/probe/loader_sweep.hpp"

#include "advisor/base/clock.hpp"
#include "advisor/base/plural.hpp"
#include "advisor/probe/reference.hpp"
#include "loader_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>

namespace advisor {
namespace {

constexpr int max_workers = 64;
constexpr int reference_runs = 40;
constexpr double reference_share = 0.03; // of the time limit, each time that it is run
constexpr double least_run_s = 1.2;      // beyond start-up

// The two ends first: if time runs out, they say the most.
std::deque<int> counts_to_try(const UserLoader& loader, const LocalMachine& machine) {
  if (!loader.command.empty() && loader.command.find("{workers}") == std::string::npos) {
    return {1};
  }
  const int most = std::max(2, thread_counts(machine).back());
  std::deque<int> counts = {1, most};
  for (int count = most / 2; count > 1; count /= 2) {
    counts.push_back(count);
  }
  return counts;
}

// Workers that leave the CPUs idle are waiting for something, and more of them may still help.
bool wants_more_workers(const std::vector<LoaderRun>& runs, double vcpus) {
  const LoaderRun& most = runs.back();
  const bool idle_cpus = most.cpu_ms * most.samples_per_s / 1e3 < 0.7 * vcpus;
  return runs.size() > 1 && idle_cpus && most.workers < max_workers &&
         most.samples_per_s > 1.1 * runs[runs.size() - 2].samples_per_s;
}

void add_sweep_warnings(LoaderSweep& sweep, bool includes_restarts) {
  const std::vector<LoaderRun>& runs = sweep.probe.runs;
  if (runs.size() == 1 && sweep.probe.warnings.empty()) { // or else one has said why
    sweep.probe.warnings.push_back({"one-worker-count", {}, "loader"});
  }
  if (std::ranges::any_of(runs, &LoaderRun::memory_growing)) {
    sweep.probe.warnings.push_back({"loader-memory-growing", {}, "loader"});
  }
  const LoaderRun& run = runs.back();
  if (run.batch_items &&
      std::abs(std::log(*run.batch_items / sweep.probe.batch_size)) > std::log(1.5)) {
    sweep.probe.warnings.push_back(
        {"odd-batch-count",
         {{"items", *run.batch_items}, {"batch_size", sweep.probe.batch_size}},
         "loader"});
  }
  if (includes_restarts) {
    sweep.probe.warnings.push_back({"loader-restarts", {}, "loader"});
  }
}

// On a slow CPU, all of its runs would use up a short limit before the loader had started.
void run_reference(ReferenceTimer& reference, double time_limit_s) {
  reference.run_until(after_seconds(reference_share * time_limit_s), reference_runs);
}

} // namespace

LoaderSweep sweep_counts(std::deque<int> counts,
                         const std::function<RunResult(int workers, RunLimits)>& run,
                         int batch_size, const LocalMachine& machine, double usual_s,
                         double time_limit_s, const Progress& progress) {
  const double usual_end = wall_seconds() + usual_s;
  const double end = wall_seconds() + time_limit_s;
  LoaderSweep sweep{{.cpu_model = machine.cpu_model,
                     .vcpus = usable_vcpus(machine),
                     .threads_per_core = threads_per_core(machine),
                     .batch_size = batch_size}};
  std::vector<LoaderRun>& runs = sweep.probe.runs;
  ReferenceTimer reference;
  run_reference(reference, usual_s);
  double startup_s = 0;
  bool includes_restarts = false;
  bool crowded = false;
  while (!counts.empty()) {
    const int workers = counts.front();
    const double left_s = usual_end - wall_seconds();
    if (!runs.empty() && end - wall_seconds() < startup_s + least_run_s) {
      sweep.probe.warnings.push_back({"sweep-timed-out", {{"workers", workers}}, "time-limit"});
      break;
    }
    if (runs.size() > 1 && left_s < least_run_s) {
      break;
    }
    progress(in_words({"running-loader", {{"workers", workers}}}));
    const RunResult result =
        run(workers, {0.85 * left_s / static_cast<double>(counts.size()), end});
    counts.pop_front();
    if (!result.run && runs.empty()) {
      throw Failure(result.why_not);
    }
    if (!result.run) {
      sweep.probe.warnings.push_back(result.why_not);
      break;
    }
    run_reference(reference, usual_s);
    startup_s = result.startup_s;
    includes_restarts = includes_restarts || result.includes_restarts;
    crowded = crowded || result.crowded;
    sweep.total_samples = result.total_samples;
    runs.insert(std::ranges::upper_bound(runs, workers, {}, &LoaderRun::workers), *result.run);
    if (counts.empty() && wants_more_workers(runs, sweep.probe.vcpus)) {
      counts.push_back(2 * runs.back().workers);
    }
  }
  const UsualTimes usual = usual_times(reference.runs());
  sweep.probe.reference_ms = usual.ms;
  sweep.probe.disturbance =
      std::max(usual.disturbance, std::ranges::min(runs, {}, &LoaderRun::disturbance).disturbance);
  add_sweep_warnings(sweep, includes_restarts);
  if (crowded) {
    sweep.probe.warnings.push_back({"cpus-crowded"});
  }
  return sweep;
}

LoaderSweep sweep_loader(const UserLoader& loader, int batch_size, const LocalMachine& machine,
                         double time_limit_s, const Progress& progress) {
  LoaderSweep sweep = sweep_counts(
      counts_to_try(loader, machine),
      [&](int workers, RunLimits limits) {
        return run_loader(loader, workers, batch_size, limits);
      },
      batch_size, machine, time_limit_s, time_limit_s, progress);
  if (const LoaderRun& run = sweep.probe.runs.back();
      loader.counts_units && run.batch_items == run.batch_samples) {
    sweep.probe.warnings.push_back({"one-unit-a-sample", {}, "unit"});
  }
  return sweep;
}

} // namespace advisor
