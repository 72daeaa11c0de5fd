#pragma once

// Files that list the samples by path.

#include "listing.hpp"
#include "manifest_rows.hpp"

namespace advisor {

// What the tree's manifests list. Beside loose samples, only one that is named for training counts,
// and only where the folders do not tell the splits apart. Empty if there is none. Throws an
// InputError if what a named one lists is not there.
std::optional<Dataset> read_manifests(const Tree& tree, const Roots& roots,
                                      const ScanLimits& limits);

// Finds the files of these rows of `lists`, and checks them. Empty if none is there.
std::optional<Dataset> read_listed_files(const std::vector<SampleRef>& lists,
                                         const ManifestRows& rows, const ScanLimits& limits);

[[noreturn]] void refuse_listed(const SampleRef& list, const ManifestRows& rows);

} // namespace advisor
