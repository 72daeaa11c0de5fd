#pragma once

#include "advisor/perf/prediction.hpp"
#include "advisor/search/request.hpp"

namespace advisor {

// The first constraint that a configuration breaks, and by what factor.
struct Violation {
  Constraint constraint = Constraint::none;
  double excess = 1;
};

// Whether the job can run there at all.
Violation check_fit(const Job& job, const Configuration& config,
                    const std::optional<DeviceEstimate>& device);

// With a remedy. Empty if it fits.
std::string explain_misfit(const Job& job, const Configuration& config,
                           const std::optional<DeviceEstimate>& device);

} // namespace advisor
