#pragma once

#include "advisor/base/process.hpp"
#include "advisor/probe/loader_sweep.hpp"

#include <deque>

namespace advisor {

struct RunLimits {
  double share_s = 0; // what this run may take, start-up included, if that gives enough cycles
  double end = 0;     // on the wall clock, whatever happens
};

struct RunResult {
  std::optional<LoaderRun> run;
  Finding why_not; // it ran out of time
  std::size_t batches = 0;
  double startup_s = 0;
  std::optional<double> total_samples;
  bool includes_restarts = false;
  bool crowded = false; // by other programs
};

// A loader that is running, and reports its batches in the line protocol.
struct RunningLoader {
  std::function<std::vector<std::string>(double timeout_s)> read_lines;
  std::function<std::vector<ProcessStatus>()> tree; // the process that receives the batches first
  std::function<bool()> has_ended;
};

// Until its rate is steady. Without a run, `why_not` is left to the caller.
RunResult time_batches(const RunningLoader& loader, int workers, RunLimits limits);

// Times these counts of workers in turn, and more while they help. Past `usual_s`, it stops once it
// has two.
LoaderSweep sweep_counts(std::deque<int> counts,
                         const std::function<RunResult(int workers, RunLimits)>& run,
                         int batch_size, const LocalMachine& machine, double usual_s,
                         double time_limit_s, const Progress& progress);

// Runs the loader once. Throws if it fails, with what it wrote to standard error.
RunResult run_loader(const UserLoader& loader, int workers, int batch_size, RunLimits limits);

} // namespace advisor
