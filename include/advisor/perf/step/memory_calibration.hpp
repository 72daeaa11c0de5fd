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
  double sharded_margin = 0; // the same under FSDP, whose streams free memory late
};

struct MemoryCalibration {
  double context_gib = 0;
  double saved_factor = 1;       // allocator overhead on saved activations
  double transient_factor = 0;   // copies of the largest operator's tensors
  double cached_transients = 0;  // more of them, freed but held by the allocator
  double cached_activations = 0; // what it cannot reuse for another size
  double cached_gradients = 0;   // the same for the optimizer's temporaries
  Spread spread;
  LanguageMemory language;
};

void visit_constants(MemoryCalibration& calibration, const ConstantVisitor& visit);
void visit_constants(LanguageMemory& memory, const ConstantVisitor& visit);

} // namespace advisor
