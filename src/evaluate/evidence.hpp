#pragma once

// Says in words what a candidate's figures rest on.

#include "advisor/evaluate/candidate.hpp"

namespace advisor {

struct Scenarios {
  Prediction slow;
  Prediction mid;
  Prediction fast;
};

std::vector<StageReport> report_stages(const Job& job, const Configuration& config,
                                       const std::optional<DeviceEstimate>& device,
                                       const Scenarios& scenarios);

std::vector<std::string> assumptions_of(const Job& job, const Configuration& config);

// Whether its helpers offer more than those of any recorded run did.
bool extrapolates_helpers(const Job& job, const Configuration& config);

} // namespace advisor
