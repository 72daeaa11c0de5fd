#pragma once

#include "advisor/perf/configuration.hpp"
#include "advisor/perf/input/preprocessing.hpp"

namespace advisor {

// Per node, a RAM disk included and the page cache not: while it trains, and at its peak, which can
// be while the weights are loaded.
double training_memory_gib(const Input& input, const Assumptions& assumptions,
                           const Configuration& config,
                           const std::optional<DeviceEstimate>& device);
double host_memory_gib(const Input& input, const Assumptions& assumptions,
                       const Configuration& config, const std::optional<DeviceEstimate>& device);

// Of that, what the workers' queued batches take.
double shared_memory_gib(const Input& input, const Configuration& config,
                         const std::optional<DeviceEstimate>& device);

} // namespace advisor
