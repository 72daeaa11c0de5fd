#include "row_splitter.hpp"

#include <algorithm>

namespace advisor {
namespace {

constexpr std::string_view json_space = " \t\r\n";
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

} // namespace

std::optional<std::size_t> BracketCounter::feed(std::string_view piece) {
  const char* const bytes = piece.data();
  for (std::size_t i = 0, size = piece.size(); i < size; ++i) {
    const char c = bytes[i];
    if (in_string_) {
      in_string_ = escaped_ || c != '"';
      escaped_ = !escaped_ && c == '\\';
    } else if (c == '"') {
      in_string_ = true;
    } else if (c == '{' || c == '[') {
      deepest_ = std::max(deepest_, ++depth_);
    } else if ((c == '}' || c == ']') && --depth_ <= 0) {
      return i + 1;
    }
  }
  return std::nullopt;
}

RowSplitter::RowSplitter(Source source, Framing framing, std::uint64_t offset)
    : source_(std::move(source)), buffer_offset_(offset), line_offset_(offset), framing_(framing) {}

RowSplitter::RowSplitter(Source source) : source_(std::move(source)) {
  const std::optional<char> first = peek_past_space();
  if (first == '[') {
    framing_ = Framing::array;
    ++at_;
  } else if (first == '{' && holds(2) && (unread()[1] == '\n' || unread()[1] == '\r')) {
    framing_ = Framing::objects;
  }
}

bool RowSplitter::refill() {
  buffer_.erase(0, at_);
  buffer_offset_ += at_;
  at_ = 0;
  source_(piece_);
  buffer_.append(reinterpret_cast<const char*>(piece_.data()), piece_.size());
  return !piece_.empty();
}

bool RowSplitter::holds(std::size_t bytes) {
  while (unread().size() < bytes) {
    if (!refill()) {
      return false;
    }
  }
  return true;
}

// Files that were joined with `cat` have byte order marks between their rows too.
std::optional<char> RowSplitter::peek_past_space() {
  while (holds(1)) {
    const char c = buffer_[at_];
    if (c == byte_order_mark.front() && holds(byte_order_mark.size()) &&
        unread().starts_with(byte_order_mark)) {
      at_ += byte_order_mark.size();
    } else if (json_space.find(c) != std::string_view::npos) {
      ++at_;
      line_offset_ = c == '\n' ? offset() : line_offset_;
    } else {
      return c;
    }
  }
  return std::nullopt;
}

// Moves to the array's next item. False at its end.
bool RowSplitter::enter_item() {
  std::optional<char> mark = peek_past_space();
  if (mark == ']') {
    ++at_;
    if (peek_past_space()) {
      throw BadRow(Finding{"text-after-array"}, offset());
    }
    return false;
  }
  if (mark && after_item_) {
    if (mark != ',') {
      throw BadRow(Finding{"rows-without-comma"}, offset());
    }
    ++at_;
    mark = peek_past_space();
    if (mark == ']') {
      throw BadRow(Finding{"comma-after-rows"}, offset());
    }
  }
  if (!mark) {
    throw BadRow(Finding{"array-cut-short"}, offset());
  }
  after_item_ = true;
  return true;
}

// The buffer never grows much past the longest row that is allowed.
std::size_t RowSplitter::row_length() {
  BracketCounter brackets;
  for (std::size_t length = 0;;) {
    const std::string_view fresh = unread().substr(length);
    const std::size_t end = framing_ == Framing::lines
                                ? fresh.find('\n')
                                : brackets.feed(fresh).value_or(std::string_view::npos);
    length += std::min(end, fresh.size());
    if (length > max_row_bytes) {
      throw BadRow({"row-too-long", {{"most", max_row_bytes}}}, offset());
    }
    if (end != std::string_view::npos || !refill()) {
      return length;
    }
  }
}

std::optional<RawRow> RowSplitter::next() {
  if (framing_ == Framing::array ? !enter_item() : !peek_past_space()) {
    return std::nullopt;
  }
  if (framing_ != Framing::lines && buffer_[at_] != '{') {
    throw BadRow(Finding{"row-is-no-object"}, offset());
  }
  const std::size_t length = row_length();
  const std::string_view text = unread().substr(0, length);
  const RawRow row{text.substr(0, text.find_last_not_of(json_space) + 1), offset(),
                   framing_ == Framing::lines ? line_offset_ : offset()};
  at_ += length;
  return row;
}

} // namespace advisor
