#pragma once

#include "augment_math.hpp"

#include <cuda_runtime_api.h>

namespace advisor::cuda {

// `jobs` and `tensors` are on the device.
void launch_augment(const AugmentJob* jobs, int count, int side, float* tensors,
                    cudaStream_t stream);

// Small, varied numbers, whether read as halves or as floats. Zeros would draw less power than
// training does, and so run at a higher clock.
void launch_fill(void* buffer, std::size_t bytes, cudaStream_t stream);

} // namespace advisor::cuda
