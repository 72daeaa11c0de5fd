#pragma once

// What could go wrong with a candidate, in words.

#include "advisor/evaluate/candidate.hpp"

namespace advisor {

std::vector<std::string> warnings_of(const Job& job, const Configuration& config,
                                     const std::optional<DeviceEstimate>& device);

} // namespace advisor
