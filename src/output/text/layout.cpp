#include "advisor/output/layout.hpp"

#include "advisor/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace advisor {
namespace {

constexpr std::size_t gap = 2;

// Where to end a line that has `room`: at a space, or else between two UTF-8 characters.
std::size_t line_end(std::string_view text, std::size_t room) {
  if (text.size() <= room) {
    return text.size();
  }
  if (const auto space = text.rfind(' ', room); space != std::string_view::npos && space > 0) {
    return space;
  }
  while (room > 1 && (static_cast<unsigned char>(text[room]) & 0xC0U) == 0x80U) {
    --room;
  }
  return room;
}

} // namespace

std::string paragraph(std::string_view text, std::string_view lead) {
  std::string flat = printable(text);
  std::ranges::replace(flat, '\n', '?');
  std::string result;
  for (std::string_view rest = trim(flat); !rest.empty();) {
    const std::size_t end = line_end(rest, terminal_columns - lead.size());
    result +=
        fmt::format("{:<{}}{}\n", result.empty() ? lead : "", lead.size(), rest.substr(0, end));
    rest = trim(rest.substr(end));
  }
  return result;
}

std::string labelled(std::string_view label, std::string_view text) {
  return paragraph(text, fmt::format("{:<{}}", label, label_width));
}

std::string table(const std::vector<Column>& columns,
                  const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::vector<std::string>> lines(1);
  std::vector<std::size_t> widths;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    lines.front().push_back(columns[i].heading);
    widths.push_back(columns[i].heading.size());
    for (const auto& row : rows) {
      widths[i] = std::max(widths[i], row.at(i).size());
    }
  }
  lines.insert(lines.end(), rows.begin(), rows.end());

  std::vector<std::size_t> shown(columns.size());
  std::iota(shown.begin(), shown.end(), 0);
  const auto total_width = [&] {
    return std::accumulate(shown.begin(), shown.end(), gap * (shown.size() - 1),
                           [&](std::size_t sum, std::size_t i) { return sum + widths[i]; });
  };
  while (total_width() > terminal_columns) {
    const auto next =
        std::ranges::max_element(shown, {}, [&](std::size_t i) { return columns[i].dispensable; });
    if (columns[*next].dispensable == 0) {
      break;
    }
    shown.erase(next);
  }

  std::string text;
  for (const auto& cells : lines) {
    std::string line;
    for (const std::size_t i : shown) {
      line += columns[i].right_aligned ? fmt::format("{:>{}}", cells[i], widths[i])
                                       : fmt::format("{:<{}}", cells[i], widths[i]);
      line.append(gap, ' ');
    }
    text += printable(line.substr(0, line.find_last_not_of(' ') + 1)) + "\n";
  }
  return text;
}

} // namespace advisor
