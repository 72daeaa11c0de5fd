#pragma once

// What could go wrong with a candidate, in words.

#include "advisor/evaluate/job.hpp"

namespace advisor {

std::vector<Finding> warnings_of(const Job& job, const Configuration& config,
                                     const std::optional<DeviceEstimate>& device);

} // namespace advisor
