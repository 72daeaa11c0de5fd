#pragma once

#include "../listing.hpp"

namespace advisor {

// The tree's JSON and JSON Lines files as a dataset; nothing if it has no row. `roots` are the
// paths as they were named. Throws an InputError for a bad row.
std::optional<Dataset> read_text_dataset(const Tree& tree, const std::vector<std::string>& roots,
                                         const ScanLimits& limits);

} // namespace advisor
