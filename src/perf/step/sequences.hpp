#pragma once

#include "advisor/perf/step/step.hpp"

namespace advisor {

// The recipe must have its batch size.
Sequences sequences_of(const ModelDescription& model, const Recipe& recipe);

// How many times longer than an average one the longest of the replicas' micro-batches is.
double slowest_multiple(const Sequences& sequences, int replicas);

} // namespace advisor
