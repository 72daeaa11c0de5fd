#pragma once

// What the GPU probes found. One that failed is absent, and a warning says why.

#include "advisor/workload/recipe.hpp"

#include <optional>
#include <string>
#include <vector>

namespace advisor {

// All of a recipe that the probes depend on.
struct StepSettings {
  int batch = 1;
  Precision precision = Precision::amp;
  Layout layout = Layout::nchw;
};

struct OperatorTime {
  int index = 0; // among the model's operators
  double ms = 0; // forward and backward, of one batch
};

struct CopyRates {
  double memory_gb_s = 0; // read and written
  double pinned_gb_s = 0; // host to device
  double pageable_gb_s = 0;
};

// Times are for one image.
struct GpuDecode {
  std::string backend;        // "hardware", "gpu-hybrid" or "default"
  double decodable_share = 0; // of the images; the others are left to the CPU
  double samples_per_s = 0;
  double kernel_ms = 0;
  double host_cpu_ms = 0;
  double augment_ms = 0;
};

// Decoding and augmenting beside the model's operators.
struct GpuSharing {
  double samples_per_s = 0;
  double slowdown = 1;      // of the operators meanwhile
  double ms_per_sample = 0; // that an image takes from them
  double memory_gib = 0;
};

struct GpuProbe {
  std::string gpu; // as the driver names it
  double gpu_memory_gib = 0;
  std::string timer; // "cupti", or "events" where CUPTI could not be had
  StepSettings settings;
  int input_size = 0;
  std::vector<OperatorTime> operators;
  std::optional<CopyRates> copies;
  std::optional<GpuDecode> decode;
  std::optional<GpuSharing> sharing;
  std::vector<Finding> warnings;
};

StepSettings read_step_settings(const JsonView& json);
GpuProbe read_gpu_probe(const JsonView& json);
Json to_json(const GpuProbe& probe);

} // namespace advisor
