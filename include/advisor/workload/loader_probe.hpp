#pragma once

#include "advisor/workload/measurements.hpp"

namespace advisor {

// The user's own loader at one worker count, in its steady state. A sample is whatever it counts.
struct LoaderRun {
  int workers = 0;
  double samples_per_s = 0;
  double relative_error = 0; // of that rate: one standard error
  double cpu_ms = 0;         // a sample, over the whole process tree
  double main_ms = 0;        // the part of it in the process or thread that receives the batches
  double read_bytes = 0;     // a sample
  double batch_samples = 0;
  std::optional<double> batch_items; // the model's samples among them, if the loader says
  double batch_bytes = 0;            // zero if the loader does not say
  double memory_gib = 0;             // of the whole tree, with shared pages counted once
  std::optional<double> worker_gib;  // private to one worker, where workers are processes
  bool memory_growing = false;
  bool throttled = false; // by a CPU quota, or by other programs
  double disturbance = 0;
};

struct LoaderProbe {
  std::string cpu_model;
  double vcpus = 0;
  int threads_per_core = 1;
  StageTimes reference_ms;
  int batch_size = 0;
  std::vector<LoaderRun> runs; // at least one, by rising worker count
  std::vector<Finding> warnings;
  double disturbance = 0; // of the calmest run, and of the reference
};

LoaderProbe read_loader_probe(const JsonView& json);
Json to_json(const LoaderProbe& probe);

} // namespace advisor
