#pragma once

#include "listing.hpp"
#include "manifest_rows.hpp"

namespace advisor {

// Finds the files of these rows of `lists`, and checks them. Empty if none is there.
std::optional<Dataset> read_listed_files(const std::vector<SampleRef>& lists,
                                         const ManifestRows& rows, const ScanLimits& limits);

// Of a tree that holds the files of these rows.
Dataset check_listed_files(Tree tree, const ManifestRows& rows, ScanLimits limits);

// By the name of its column or of its folder.
bool is_mask(const std::string& column, const std::string& path);

[[noreturn]] void refuse_listed(const SampleRef& list, const ManifestRows& rows);

} // namespace advisor
