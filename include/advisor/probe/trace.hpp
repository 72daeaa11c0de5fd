#pragma once

#include "advisor/base/clock.hpp"
#include "advisor/workload/trace.hpp"

#include <filesystem>
#include <string>

namespace advisor {

// A PyTorch profiler trace, gzip or plain, read as a stream. Throws an InputError if it is none.
TraceSummary read_profiler_trace(const std::filesystem::path& path, const Progress& progress);

struct TrainCommand {
  std::string command; // for the shell
  std::string python;  // whose CUDA libraries may serve
  double time_limit_s = 0;
  bool unprotected = false; // its writes are real
};

// Runs it with the CUPTI library injected until its steps are steady, and then stops it. Throws a
// Failure if it shows none.
TraceSummary trace_command(const TrainCommand& train, const Progress& progress);

} // namespace advisor
