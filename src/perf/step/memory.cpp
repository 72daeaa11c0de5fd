#include "advisor/perf/step/memory.hpp"

#include "advisor/base/units.hpp"

#include <algorithm>

namespace advisor {

TensorBytes tensor_bytes(const Step& step) {
  constexpr std::array by_role = {&TensorBytes::weights, &TensorBytes::gradients,
                                  &TensorBytes::optimizer, &TensorBytes::activations};
  TensorBytes bytes;
  for (const Tensor& tensor : step.tensors) {
    if (tensor.lifetime == Lifetime::one_kernel) {
      bytes.largest = std::max(bytes.largest, tensor.bytes);
    } else {
      bytes.*by_role.at(static_cast<std::size_t>(tensor.role)) += tensor.bytes;
    }
  }
  return bytes;
}

double allocated_gib(const TensorBytes& bytes, const MemoryCalibration& calibration) {
  return (bytes.weights + bytes.gradients + bytes.optimizer +
          bytes.activations * calibration.saved_factor +
          bytes.largest * calibration.transient_factor) /
         gib;
}

double needed_gib(const TensorBytes& bytes, const MemoryCalibration& calibration) {
  return calibration.context_gib + allocated_gib(bytes, calibration);
}

double gpu_memory_gib(const TensorBytes& bytes, const Gpu& gpu,
                      const MemoryCalibration& calibration) {
  const double needed = needed_gib(bytes, calibration);
  const double cache = bytes.largest * calibration.cached_transients +
                       bytes.activations * calibration.cached_activations +
                       bytes.gradients * calibration.cached_gradients;
  return std::max(needed, std::min(needed + cache / gib, gpu.memory_gib));
}

} // namespace advisor
