#pragma once

// What preprocessing takes from the GPUs, and what it leaves to their hosts.

#include "advisor/perf/input/input.hpp"
#include "advisor/perf/step/device.hpp"

namespace advisor {

// The same estimate of this many GPUs, once they take on what `placement` gives them.
std::optional<DeviceEstimate> placed(const Input& input, std::optional<DeviceEstimate> device,
                                     Placement placement, double gpus);

// Of one GPU's buffers. Zero unless the placement is on the GPU.
double preprocessing_gib(const Input& input, Placement placement, int batch);

// What a node's own CPUs do for each sample. Null for synthetic input.
const PipelineCost* host_pipeline(const Input& input, Placement placement,
                                  const std::optional<DeviceEstimate>& device);

} // namespace advisor
