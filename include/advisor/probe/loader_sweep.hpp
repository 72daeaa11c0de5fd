#pragma once

#include "advisor/base/clock.hpp"
#include "advisor/probe/machine.hpp"
#include "advisor/workload/loader_probe.hpp"

namespace advisor {

// A Python function, or else a shell command that speaks the line protocol.
struct UserLoader {
  std::string python = "python3";
  std::string file;
  std::string function;
  bool counts_units = false; // those that its batches state, rather than their samples
  std::string command;
};

struct LoaderSweep {
  LoaderProbe probe;
  std::optional<double> total_samples; // if the loader says
};

// Times the loader at several worker counts, each in a fresh process. Throws a Failure if it
// raises, or if not even one count can be timed within the limit.
LoaderSweep sweep_loader(const UserLoader& loader, int batch_size, const LocalMachine& machine,
                         double time_limit_s, const Progress& progress);

} // namespace advisor
