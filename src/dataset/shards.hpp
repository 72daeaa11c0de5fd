#pragma once

#include "tree_walk.hpp"

#include <optional>

namespace advisor {

// Reads the tree's record files. Empty if the tree is rather a folder of images.
std::optional<Dataset> read_shards(const Tree& tree, const ScanLimits& limits);

} // namespace advisor
