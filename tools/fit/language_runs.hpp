#pragma once

// The published language runs, ready to be predicted as the program would.

#include "advisor/perf/step/device.hpp"

#include <filesystem>

namespace advisor::fit {

struct LanguageRun {
  std::string id;
  std::string source;
  std::string family; // of sources that are held out together
  GpuWork work;       // it counts tokens
  Lowered steps;
  Batching batching;
  Gpu gpu;
  Instance host;
  int nodes = 1;
  double share_of_peak = 0;
  std::optional<double> tokens_per_gpu_s;
  std::optional<double> allocated_gib;
  std::optional<double> reserved_gib;
  std::optional<double> device_gib;
  bool labelled = false;   // its source says which of those three it gives
  std::optional<bool> ran; // unset where its source says too little of its set-up to judge by
};

std::vector<LanguageRun> read_language_runs(const std::filesystem::path& folder,
                                            const Catalog& catalog);

// `code` stands for what is particular to the run's software.
DeviceEstimate estimate_of(const LanguageRun& run, const Calibration& calibration,
                           Correction code = {});

double tokens_per_gpu_s(const LanguageRun& run, const DeviceEstimate& device);

// PyTorch's counter leaves out the CUDA context, which nvidia-smi shows.
double reserved_gib(const DeviceEstimate& device, const Calibration& calibration);

} // namespace advisor::fit
