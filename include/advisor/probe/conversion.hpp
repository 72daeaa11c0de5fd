#pragma once

#include "advisor/dataset/dataset.hpp"
#include "advisor/workload/measurements.hpp"

#include <optional>

namespace advisor {

// Shrinks and re-encodes some of the sample in memory, and times it before and after. Empty if no
// image is larger than training needs.
std::optional<ResizeProbe> probe_resizing(const Dataset& dataset, int output_size,
                                          const TimeUp& time_up);

} // namespace advisor
