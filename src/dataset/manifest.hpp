#pragma once

// Files that list the samples by path.

#include "listing.hpp"

namespace advisor {

// What the tree's manifests list. Beside loose samples, only one that is named for training counts,
// and only where the folders do not tell the splits apart. Empty if there is none. Throws an
// InputError if what a named one lists is not there.
std::optional<Dataset> read_manifests(const Tree& tree, const Roots& roots,
                                      const ScanLimits& limits);

// The same for what an archive holds, whose files cannot be looked up.
std::optional<Dataset> read_archived_manifests(const Tree& tree, const Roots& roots,
                                               const ScanLimits& limits);

// Each fold has held-out lists of its own.
void keep_lists_of_fold(const std::string& fold, Tree& held_out);

bool may_be_manifest(std::string_view path);

} // namespace advisor
