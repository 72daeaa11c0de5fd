#pragma once

#include "listing.hpp"

namespace advisor {

// Lists and sizes every file under `paths` without opening any. Follows links, enters each folder
// once, and ignores hidden names.
Listing walk_tree(const std::vector<std::string>& paths, const Roots& roots,
                  const ScanLimits& limits);

} // namespace advisor
