#pragma once

// What preprocessing takes from one GPU.

#include "advisor/perf/step/device.hpp"

namespace advisor {

// Both are of a placement on the GPU.
GpuPreprocessing preprocessing_on(const Job& job, const Offload& offload, const Gpu& gpu,
                                  Placement placement);

double preprocessing_gib(const Offload& offload, Placement placement, int batch);

} // namespace advisor
