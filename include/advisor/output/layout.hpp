#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace advisor {

inline constexpr std::size_t terminal_columns = 100;

// Wraps to the terminal. `lead` starts the first line, and later ones are indented as far.
std::string paragraph(std::string_view text, std::string_view lead = "");

inline constexpr std::size_t label_width = 14;

// A paragraph under a short label; nothing for empty text.
std::string labelled(std::string_view label, std::string_view text);

struct Column {
  std::string heading;
  bool right_aligned = false;
  int dispensable = 0; // while the table is too wide, the highest above zero is left out
};

std::string table(const std::vector<Column>& columns,
                  const std::vector<std::vector<std::string>>& rows);

} // namespace advisor
