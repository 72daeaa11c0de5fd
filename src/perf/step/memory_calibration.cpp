#include "advisor/perf/step/memory_calibration.hpp"

#include <fmt/format.h>

namespace advisor {

void visit_constants(MemoryCalibration& calibration, const ConstantVisitor& visit) {
  visit("context_gib", calibration.context_gib);
  visit("all_kernels_gib", calibration.all_kernels_gib);
  visit("cached_transients", calibration.cached_transients);
  visit("cached_activations", calibration.cached_activations);
  visit("cached_gradients", calibration.cached_gradients);
  visit("margin", calibration.margin);
}

void visit_constants(LanguageMemory& memory, const ConstantVisitor& visit) {
  for (std::size_t i = 1; i < memory.logit_copies.size(); ++i) {
    visit(fmt::format("logit_copies.{}", name_of(static_cast<Stack>(i))),
          memory.logit_copies.at(i));
  }
  visit("transient_factor", memory.transient_factor);
  visit("cached_activations", memory.cached_activations);
  visit("cached_gathered", memory.cached_gathered);
  visit("margin", memory.margin);
  visit("sharded_margin", memory.sharded_margin);
}

} // namespace advisor
