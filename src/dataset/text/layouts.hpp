#pragma once

// The usual layouts of a row, and the sequences that trainers make of each.

#include "advisor/dataset/text_sample.hpp"
#include "row_splitter.hpp"

namespace advisor {

// Throws BadRow. A row that is only checked is left without requests, which take time to write.
enum class RowUse : std::uint8_t { checked, counted };
TextRow read_row(const RawRow& raw, RowUse use);

// Throws BadRow.
std::vector<std::string> keys_in(const RawRow& raw);

} // namespace advisor
