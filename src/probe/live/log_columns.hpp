#pragma once

// Which column of a GPU log holds what.

#include "advisor/base/finding.hpp"

namespace advisor::live {

using Cells = std::vector<std::string>;

// At commas, semicolons or tabs, or else at spaces. Without quotes, and without dmon's leading #.
Cells cells_of(std::string_view text);

// Without any unit after it. Empty for "[N/A]", "-" and the like.
std::optional<double> reading_in(std::string_view cell);

struct LogColumns {
  std::size_t count = 0;
  std::size_t utilization = 0;
  std::optional<std::size_t> gpu; // its index, or else its UUID, bus or serial number
  std::optional<std::size_t> name;
  std::optional<std::size_t> time;
  std::optional<std::size_t> memory_used;
  std::optional<std::size_t> memory_total;
};

// Empty unless one of the headings is the utilization's.
std::optional<LogColumns> columns_named(const Cells& headings);

// Whether they are nvidia-smi's, with or without that one.
bool are_headings(const Cells& cells);

// From the rows of a log without a header. Empty where several columns could be the utilization.
std::optional<LogColumns> columns_guessed(const std::vector<Cells>& rows);

} // namespace advisor::live
