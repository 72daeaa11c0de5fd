#pragma once

#include "listing.hpp"
#include "manifest_rows.hpp"

namespace advisor {

// What a list in an archive names. Only a sample of the members is known, so the rows give the
// counts, and that sample stands for their files. Empty if none of those is in it.
std::optional<Dataset> count_listed_members(Tree tree, const SampleRef& list,
                                            const ManifestRows& rows, const ScanLimits& limits);

} // namespace advisor
