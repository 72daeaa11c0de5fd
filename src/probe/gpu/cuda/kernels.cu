#include "kernels.hpp"

namespace advisor::cuda {
namespace {

constexpr int threads = 256;

__global__ void augment(const AugmentJob* jobs, int side, float* tensors) {
  const int pixel = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (pixel < side * side) {
    augment_pixel(jobs[blockIdx.y], side, pixel % side, pixel / side,
                  tensors + std::size_t{3} * side * side * blockIdx.y);
  }
}

__global__ void fill(std::uint16_t* values, std::size_t count) {
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count;
       i += gridDim.x * blockDim.x) {
    const std::uint32_t mixed = static_cast<std::uint32_t>(i) * 2654435761U >> 16U;
    values[i] = static_cast<std::uint16_t>((mixed & 0x83FFU) | 0x2C00U); // any sign and mantissa
  }
}

} // namespace

void launch_augment(const AugmentJob* jobs, int count, int side, float* tensors,
                    cudaStream_t stream) {
  augment<<<dim3((side * side + threads - 1) / threads, count), threads, 0, stream>>>(jobs, side,
                                                                                      tensors);
}

void launch_fill(void* buffer, std::size_t bytes, cudaStream_t stream) {
  fill<<<1024, threads, 0, stream>>>(static_cast<std::uint16_t*>(buffer), bytes / 2);
}

} // namespace advisor::cuda
