#pragma once

// What each stage of a shipped loader costs on a dataset.

#include "advisor/perf/input/pipeline_cost.hpp"

namespace advisor {

// Of the mean image or clip, as that loader would read it.
SampleFeatures features_for(const InputFacts& facts, const DatasetSummary& dataset,
                            const LoaderDescription& loader, const NativeCalibration& native);

// Of a whole sample, which may hold several.
double sample_ms(const StageCost& stage, const SampleFeatures& one, const DatasetSummary& dataset);

// Of what a loader hands on for one of a sample's units.
double tensor_bytes_of(const InputFacts& facts, double bytes_per_value);

} // namespace advisor
