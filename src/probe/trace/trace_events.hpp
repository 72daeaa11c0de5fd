#pragma once

// The Chrome trace format, an event at a time.

#include "advisor/base/clock.hpp"

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace advisor {

struct TraceEvent {
  std::string phase;
  std::string category;
  std::string name;
  std::string thread;
  double start_us = 0;
  double duration_us = 0;
  int device = -1;
  bool has_stack = false;
  std::vector<std::vector<double>> input_shapes;
  std::string first_input_type;
};

struct TraceDevice {
  int id = 0;
  std::string name;
  double memory_bytes = 0;
};

struct TraceHeader {
  std::vector<TraceDevice> devices;
  int ranks = 1;
};

// Throws an InputError if the file is unreadable, damaged or no trace.
TraceHeader read_trace_events(const std::filesystem::path& path, const Progress& progress,
                              const std::function<void(const TraceEvent&)>& take);

} // namespace advisor
