#pragma once

#include "advisor/perf/step/step.hpp"

namespace advisor {

// A description has what eager autograd saved on the meta device. This makes it what a GPU keeps
// under the recipe. It comes before the rewrites.
void correct_kept_tensors(Step& step, const ModelDescription& model);

// Those that can be the peak, whatever the size of the gradients. It comes after the rewrites.
std::vector<BackwardMoment> backward_moments(const Step& step, const ModelDescription& model);

} // namespace advisor
