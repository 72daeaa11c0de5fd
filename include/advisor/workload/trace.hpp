#pragma once

#include "advisor/workload/recipe.hpp"

#include <optional>
#include <string>
#include <vector>

namespace advisor {

// A real training run, from the PyTorch profiler or from CUPTI. Times are means over its steps.
struct TraceSummary {
  std::string recorder; // "pytorch-profiler" or "cupti"
  std::string gpu;      // as the driver names it; empty if the trace does not say
  double gpu_memory_gib = 0;
  int steps = 0;
  int ranks = 1;
  double step_ms = 0;
  double kernel_ms = 0;  // in which any kernel ran
  double compute_ms = 0; // in which one ran that is not NCCL's, since those also wait
  double matrix_ms = 0;  // the part of that in convolutions and matrix products
  double nccl_ms = 0;
  double copy_ms = 0;
  double idle_ms = 0;
  double longest_gap_ms = 0;
  std::optional<double> loader_wait_ms;
  double kernels = 0;
  // The host's time to issue a step, less its waits and the profiler's overhead; and the least that
  // this can be, were the overhead at its worst.
  double host_ms = 0;
  double least_host_ms = 0;
  std::optional<double> gradient_bytes; // all-reduced
  std::optional<int> batch;
  double batches_per_step = 1;
  std::optional<int> image_side;
  std::optional<Precision> precision;
  Layout layout = Layout::nchw;
  std::int64_t dropped_records = 0;
  std::vector<Finding> warnings;
};

// Whether it shows steps with GPU work in them.
bool has_gpu_steps(const TraceSummary& trace);

// True where the host would hold the GPU back even with no profiler and no loader.
bool is_host_bound(const TraceSummary& trace);

// With no input stall, no profiler and no other rank to wait for.
double unhindered_step_ms(const TraceSummary& trace);

// Kernels' names show only what products run in, so `stated` holds where it agrees with them.
Precision precision_shown(const TraceSummary& trace, Precision stated);

TraceSummary read_trace_summary(const JsonView& json);
Json to_json(const TraceSummary& trace);

} // namespace advisor
