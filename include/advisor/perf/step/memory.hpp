#pragma once

#include "advisor/catalog/hardware.hpp"
#include "advisor/perf/calibration.hpp"
#include "advisor/perf/step/step.hpp"

namespace advisor {

// The peak of one GPU's tensors, in bytes.
struct TensorBytes {
  double weights = 0; // with their 16-bit or gathered copies
  double gradients = 0;
  double optimizer = 0;
  double activations = 0; // kept for the backward pass
  double largest = 0;     // what one operator reads and writes; backward has copies of it in flight
};
TensorBytes tensor_bytes(const Step& step);

// As torch.cuda.max_memory_allocated counts.
double allocated_gib(const TensorBytes& bytes, const MemoryCalibration& calibration);

// The least in which it runs: that and the CUDA context.
double needed_gib(const TensorBytes& bytes, const MemoryCalibration& calibration);

// Peak use as nvidia-smi would show it. The allocator's cache counts, as far as the GPU has room.
double gpu_memory_gib(const TensorBytes& bytes, const Gpu& gpu,
                      const MemoryCalibration& calibration);

} // namespace advisor
