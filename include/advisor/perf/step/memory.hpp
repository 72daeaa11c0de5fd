#pragma once

#include "advisor/catalog/hardware.hpp"
#include "advisor/perf/calibration.hpp"
#include "advisor/perf/step/step.hpp"

namespace advisor {

// One GPU's tensors, in bytes.
struct TensorBytes {
  double weights = 0; // with their 16-bit or gathered copies
  double gradients = 0;
  double optimizer = 0;
  double activations = 0; // kept for the backward pass
  double largest = 0;     // what one operator reads and writes; backward has copies of it in flight
  double on_host = 0;
};
TensorBytes tensor_bytes(const Step& step);

using ByRole = std::array<double, 4>; // in the order of TensorRole

// The peak of one GPU, in GiB. The first two together are what torch.cuda.max_memory_reserved
// counts.
struct GpuMemory {
  double allocated = 0; // as torch.cuda.max_memory_allocated counts
  double cached = 0;    // freed, but held by the allocator while the GPU has room
  double needed = 0;    // the least in which it runs: the first, and the CUDA context
  double margin = 0;    // what it may need besides, at the end of its range
  ByRole by_role{};     // what `allocated` is made of, at the moment of the peak
};

// `z` says how far up its range the margin reaches.
GpuMemory gpu_memory(const Step& step, const MemoryCalibration& calibration, double z = z_90);

// What must fit: the peak at the high end of its range, without the allocator's cache, which is
// given up on demand.
inline double needed_gib(const GpuMemory& memory, bool has_run) {
  return memory.needed + (has_run ? 0 : memory.margin);
}

// As nvidia-smi would show it.
double shown_gib(const GpuMemory& memory, const Gpu& gpu);

} // namespace advisor
