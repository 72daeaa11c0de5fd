#pragma once

#include "advisor/perf/step/step.hpp"

namespace advisor {

// The recipe must have its batch size.
Sequences sequences_of(const ModelDescription& model, const Recipe& recipe);

} // namespace advisor
