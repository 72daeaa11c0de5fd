#pragma once

// What each of a candidate's figures rests on.

#include "advisor/evaluate/candidate.hpp"

namespace advisor {

struct Scenarios {
  Prediction slow;
  Prediction mid;
  Prediction fast;
};

Finding source_of(const GpuAnchor& anchor);

// Of several nodes, where a real run has shown how fast they exchange gradients.
bool was_exchange_observed(const std::optional<GpuWork>& work, const Configuration& config);

std::vector<StageReport> report_stages(const Input& input, const Assumptions& assumptions,
                                       const Configuration& config,
                                       const std::optional<DeviceEstimate>& device,
                                       bool exchange_observed, const Scenarios& scenarios);

// Blanks in the catalog that the configuration rests on. The data `is_located` if the user said
// where it lies.
std::vector<Finding> assumptions_of(const Input& input, const Configuration& config,
                                    bool is_located);

// Whether its helpers offer more than those of any run that the user recorded.
bool extrapolates_helpers(const Input& input, const Configuration& config);

} // namespace advisor
