#pragma once

#include "listing.hpp"

#include <optional>

namespace advisor {

// Reads the tree's record files. Empty if the tree is rather a folder of images.
std::optional<Dataset> read_shards(const Tree& tree, const ScanLimits& limits);

// Names it as skipped, warns of it, and takes its records out of the sample.
void leave_out_shard(Dataset& dataset, const std::string& path, const std::string& problem);

} // namespace advisor
