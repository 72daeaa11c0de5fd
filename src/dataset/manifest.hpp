#pragma once

// Files that list the samples by path.

#include "listing.hpp"

namespace advisor {

// What the tree's manifests list. Beside loose samples, only one that is named for training counts,
// and only where the folders do not tell the splits apart. Empty if there is none. Throws an
// InputError if what a named one lists is not there.
std::optional<Dataset> read_manifests(const Tree& tree, const Roots& roots,
                                      const ScanLimits& limits);

} // namespace advisor
