#pragma once

#include "advisor/probe/loader_sweep.hpp"

namespace advisor {

struct RunLimits {
  double share_s = 0; // what this run may take, start-up included, if that gives enough cycles
  double end = 0;     // on the wall clock, whatever happens
};

struct RunResult {
  std::optional<LoaderRun> run;
  Finding why_not; // it ran out of time
  double startup_s = 0;
  std::optional<double> total_samples;
  bool includes_restarts = false;
  bool crowded = false; // by other programs
};

// Runs the loader once. Throws if it fails, with what it wrote to standard error.
RunResult run_loader(const UserLoader& loader, int workers, int batch_size, RunLimits limits);

} // namespace advisor
