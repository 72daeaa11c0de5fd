#pragma once

#include "advisor/dataset/dataset.hpp"
#include "tree_walk.hpp"

namespace advisor {

// Checks the content of the tree's sampled files, and takes the rest to be like them.
Dataset check_image_folder(const Tree& tree, const ScanLimits& limits);

} // namespace advisor
