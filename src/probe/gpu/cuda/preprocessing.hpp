#pragma once

#include "advisor/probe/gpu_request.hpp"
#include "advisor/workload/gpu_probe.hpp"
#include "device.hpp"

namespace advisor::cuda {

// Fills in `decode`; and `sharing`, if there is a `load` to run beside, on `load_stream`.
void probe_preprocessing(const GpuRequest& request, const Timer& timer, const Launch& load,
                         cudaStream_t load_stream, double seconds, GpuProbe& probe);

} // namespace advisor::cuda
