#pragma once

// Parquet and Arrow, which helpers/read_tables.py reads with pyarrow.

#include "listing.hpp"

namespace advisor {

enum class TableUse : bool { counted, sampled };

// Empty unless the tree is mostly tables. Throws an InputError.
std::optional<Dataset> read_tables(const Tree& tree, const Roots& roots, const ScanLimits& limits,
                                   TableUse use);

} // namespace advisor
