#pragma once

#include "advisor/perf/step/step.hpp"

namespace advisor {

// Whether its convolutions get channels-last tensors, which the recipe need not have asked for.
bool runs_channels_last(const Step& step);

} // namespace advisor
