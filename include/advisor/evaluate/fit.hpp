#pragma once

#include "advisor/evaluate/prediction.hpp"
#include "advisor/search/request.hpp"

namespace advisor {

// The first constraint that a configuration breaks, and by what factor.
struct Violation {
  Constraint constraint = Constraint::none;
  double excess = 1;
};

double global_batch_on(const Job& job, double gpus);

// Whether the job can run there at all: first what storage and workers do not change, then the
// rest.
Violation check_device_fit(const Job& job, const Configuration& config,
                           const std::optional<DeviceEstimate>& device, double max_global_batch);
Violation check_host_fit(const Job& job, const Configuration& config,
                         const std::optional<DeviceEstimate>& device);

// With a remedy. Empty if it fits.
std::string explain_misfit(const Job& job, const Configuration& config,
                           const std::optional<DeviceEstimate>& device);

} // namespace advisor
