#pragma once

#include "listing.hpp"

namespace advisor {

// Checks the content of the tree's sampled files, and takes the rest to be like them.
Dataset check_image_folder(const Tree& tree, const ScanLimits& limits);

// Says why the count is no more than an estimate, if it is.
void add_count_warning(const Tree& tree, Dataset& dataset);

} // namespace advisor
