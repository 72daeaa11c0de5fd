#pragma once

#include "listing.hpp"

namespace advisor {

// The tree's images, or its audio or video if those are what it mainly holds. The sample is empty
// if none is usable.
Dataset check_loose_files(Tree tree, const ScanLimits& limits);

} // namespace advisor
