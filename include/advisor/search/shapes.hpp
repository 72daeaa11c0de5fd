#pragma once

#include "advisor/evaluate/job.hpp"

#include <array>
#include <vector>

namespace advisor {

// The steps of a sweep: so many vCPUs or workers a GPU, or so many nodes.
inline constexpr std::array swept_counts = {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64};

// A rule's custom shapes that could suit the job with this placement: every vCPU count until the
// GPUs are fed, with the RAM that its workers need, and with room for the dataset too.
std::vector<Instance> shapes_for(const Job& job, const Training& training, const Cloud& cloud,
                                 const ShapeRule& rule, Placement placement);

// The machine with more and fewer vCPUs, which nobody sells. Its RAM grows with them.
std::vector<Instance> with_other_vcpus(const Instance& instance);

} // namespace advisor
