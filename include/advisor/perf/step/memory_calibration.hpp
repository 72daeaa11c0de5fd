#pragma once

#include "advisor/base/range.hpp"
#include "advisor/perf/constants.hpp"

namespace advisor {

struct LanguageMemory {
  // In fp32, at the loss's peak. The first is not fitted: PyTorch holds the log-probabilities,
  // their gradient and that of the logits.
  PerStack<double> logit_copies = {3, 2, 2, 1};
  double transient_factor = 1;
  double cached_activations = 0; // what the allocator holds beside them
  double cached_gathered = 0;    // and beside the blocks that FSDP gathers
  double margin = 0;         // of the activations, that must be free too for it to be taken to fit
  double sharded_margin = 0; // the same of short-lived ones under FSDP, which frees them late
};

struct MemoryCalibration {
  double context_gib = 0;
  double all_kernels_gib = 0; // more, under older software, whose CUDA loads unused kernels too
  // What the allocator reserves beyond the tensors of the forward pass, as shares of these three.
  double cached_transients = 0;  // the largest operator's tensors
  double cached_activations = 0; // those that are kept for the backward pass
  double cached_gradients = 0;   // with the optimizer's temporaries
  double margin = 0;             // of the tensors, that must be free too for it to be taken to fit
  Spread spread;                 // of the peak that nvidia-smi shows
  LanguageMemory language;
};

void visit_constants(MemoryCalibration& calibration, const ConstantVisitor& visit);
void visit_constants(LanguageMemory& memory, const ConstantVisitor& visit);

} // namespace advisor
