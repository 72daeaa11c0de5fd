#pragma once

#include "advisor/base/range.hpp"
#include "advisor/workload/dataset_summary.hpp"
#include "advisor/workload/media.hpp"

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
  double seconds = 0;   // these three of sound
  double source_values = 0;
  double resampled_values = 0;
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
  double ms_per_second = 0;
  double ms_per_million_values = 0;
  double ms_per_million_resampled = 0;
};

struct LoaderDescription {
  std::string name;
  std::string source;
  std::vector<StageCost> stages; // in the workers; "handoff" is passing a batch on
  StageCost main_process;
  double worker_gib = 0;                // besides queued batches
  double queued_batches_per_worker = 0; // zero where the workers are threads
  Spread spread;                        // of the rate, from held-out runs
  SampleKind takes = SampleKind::image;
  bool uses_sndfile = false;          // rather than FFmpeg
  double bytes_per_value = 4;         // one, where the GPU makes floats of the pixels
  std::vector<std::string> usual_for; // layouts and formats; with none, it must be asked for
};

double cost_ms(const StageCost& stage, const SampleFeatures& sample);

// The one that such data is usually read with.
const LoaderDescription& usual_loader(const std::vector<LoaderDescription>& loaders,
                                      const DatasetSummary& dataset);

// Throws an InputError with suggestions.
const LoaderDescription& find_loader(const std::vector<LoaderDescription>& loaders,
                                     const std::string& name);

StageCost read_stage_cost(const JsonView& json);
LoaderDescription read_loader(const JsonView& json);
Spread read_spread(const JsonView& json);

} // namespace advisor
