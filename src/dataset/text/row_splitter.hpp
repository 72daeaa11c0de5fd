#pragma once

// Finds where each row of a JSON file starts and ends, without parsing it.

#include "advisor/base/error.hpp"
#include "advisor/dataset/image.hpp"

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace advisor {

// A long book is a third of this.
inline constexpr std::size_t max_row_bytes = 16U << 20U;

// A fault at an offset into a file's content. Whoever knows the file turns that into a line.
class BadRow : public InputError {
public:
  BadRow(const Finding& problem, std::uint64_t offset) : InputError(problem), offset_(offset) {}
  [[nodiscard]] std::uint64_t offset() const { return offset_; }

private:
  std::uint64_t offset_;
};

// One row a line; the items of one array; or indented objects, one after another, as jq prints.
enum class Framing : std::uint8_t { lines, array, objects };

struct RawRow {
  std::string_view text; // with no space around it; good until the next row is asked for
  std::uint64_t offset = 0;
  std::uint64_t start = 0; // of its line, where rows are lines; otherwise its offset
};

// Follows the strings and brackets of one JSON value, which may come in pieces.
class BracketCounter {
public:
  // How much of `piece` the value takes, if it ends there.
  std::optional<std::size_t> feed(std::string_view piece);
  [[nodiscard]] int deepest() const { return deepest_; }

private:
  int depth_ = 0;
  int deepest_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

class RowSplitter {
public:
  // Replaces its argument with the next of the content, or with nothing at the end.
  using Source = std::function<void(Bytes&)>;

  // From the start of a file, whose first bytes tell the framing.
  explicit RowSplitter(Source source);
  // From the start of a row at `offset`.
  RowSplitter(Source source, Framing framing, std::uint64_t offset);

  // Empty at the end, and not to be called after that. Throws BadRow.
  std::optional<RawRow> next();

  [[nodiscard]] Framing framing() const { return framing_; }
  [[nodiscard]] std::uint64_t offset() const { return buffer_offset_ + at_; }

private:
  bool refill();
  bool holds(std::size_t bytes);
  std::optional<char> peek_past_space();
  bool enter_item();
  std::size_t row_length();
  [[nodiscard]] std::string_view unread() const { return std::string_view(buffer_).substr(at_); }

  Source source_;
  Bytes piece_;
  std::string buffer_;
  std::size_t at_ = 0;
  std::uint64_t buffer_offset_ = 0;
  std::uint64_t line_offset_ = 0;
  Framing framing_ = Framing::lines;
  bool after_item_ = false;
};

} // namespace advisor
