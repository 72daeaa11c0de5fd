#pragma once

#include "advisor/perf/step/gpu_step.hpp"

namespace advisor {

// The peak of one GPU's tensors, in bytes.
struct TensorBytes {
  double weights = 0; // with their 16-bit or gathered copies
  double gradients = 0;
  double optimizer = 0;
  double activations = 0; // kept for the backward pass
  double largest = 0;     // what one operator reads and writes; backward has copies of it in flight
};
TensorBytes tensor_bytes(const ModelDescription& model, const StepSetup& setup);

// As torch.cuda.max_memory_allocated counts.
double allocated_gib(const TensorBytes& bytes, const MemoryCalibration& calibration);

// The least in which it runs: that and the CUDA context.
double needed_gib(const ModelDescription& model, const StepSetup& setup,
                  const MemoryCalibration& calibration);

// Peak use as nvidia-smi would show it. The allocator's cache counts, as far as the GPU has room.
double gpu_memory_gib(const ModelDescription& model, const Gpu& gpu, const StepSetup& setup,
                      const MemoryCalibration& calibration);

// Those that get gradients: LoRA's adapters, or all that are not frozen.
double trained_parameters(const ModelDescription& model, const Training& training);

// Whether LoRA puts an adapter on it.
bool is_adapted(const Operator& op, bool model_has_blocks);
bool has_blocks(const ModelDescription& model);

// The trained weights and the optimizer's state.
double checkpoint_bytes(const ModelDescription& model, const Training& training);

} // namespace advisor
