#pragma once

#include "advisor/base/range.hpp"
#include "advisor/workload/measurements.hpp"

#include <optional>
#include <string>
#include <vector>

namespace advisor {

// What a stage's cost depends on, as means over the dataset.
struct SampleFeatures {
  double bytes = 0;
  double source_pixels = 0;
  double output_pixels = 0;
  StageTimes native_ms; // on the reference CPU
};

// CPU time of one stage on the reference CPU, as a sum of terms.
struct StageCost {
  std::string name;
  double fixed_ms = 0;
  double ms_per_mib = 0;
  double ms_per_source_megapixel = 0;
  double ms_per_output_megapixel = 0;
  double ms_per_mixed_megapixel = 0; // the geometric mean of the two: a resize's first pass
  std::optional<NativeStage> native_stage;
  double ms_per_native_ms = 0;
};

struct LoaderDescription {
  std::string name;
  std::string source;
  std::vector<StageCost> stages; // in the workers; "handoff" is passing a batch on
  StageCost main_process;
  double worker_gib = 0;                // besides queued batches
  double queued_batches_per_worker = 0; // zero where the workers are threads
  Spread spread;                        // of the rate, from held-out runs
};

double cost_ms(const StageCost& stage, const SampleFeatures& sample);

// Throws an InputError with suggestions.
const LoaderDescription& find_loader(const std::vector<LoaderDescription>& loaders,
                                     const std::string& name);

StageCost read_stage_cost(const JsonView& json);
LoaderDescription read_loader(const JsonView& json);
Spread read_spread(const JsonView& json);

} // namespace advisor
