#include "text_file.hpp"

#include "../bytes.hpp"
#include "advisor/base/files.hpp"
#include "layouts.hpp"

#include <algorithm>

namespace advisor {
namespace {

constexpr std::uint64_t piece_bytes = 64U << 10U;
constexpr std::size_t max_utf16_bytes = 256U << 20U;
constexpr std::uint64_t key_lookahead = 256; // from a row's brace to the end of its first key

std::int64_t line_at(const SampleRef& source, std::uint64_t offset) {
  ShardStream stream(source);
  std::int64_t line = 1;
  for (Bytes piece; stream.append(std::min(piece_bytes, offset - stream.offset()), piece) > 0;
       piece.clear()) {
    line += std::ranges::count(as_chars(piece), '\n');
  }
  return line;
}

// `ahead` is what has been read already from `offset` on.
RowSplitter rows_from(const InputFile& input, Framing framing, std::uint64_t offset,
                      ByteView ahead) {
  const auto source = [&input, offset, ahead](Bytes& piece) mutable {
    if (ahead.empty()) {
      input.read(offset, piece_bytes, piece);
    } else {
      piece.assign(ahead.begin(), ahead.end());
      ahead = {};
    }
    offset += piece.size();
  };
  return {source, framing, offset};
}

// Inside an array, only their keys tell a row from an object within one. A string cannot hold a
// brace followed by a quoted key, since its quotes are escaped.
bool starts_row(const TextFile& file, const InputFile& input, std::uint64_t offset,
                const Bytes& window, std::size_t at) {
  const std::string_view head = as_chars(window).substr(at + 1, key_lookahead);
  const std::size_t quote = head.find_first_not_of(" \t\r\n");
  const auto is_known = [&](std::string_view key) {
    return std::ranges::find(file.keys, key) != file.keys.end();
  };
  if (quote == std::string_view::npos || head[quote] != '"' ||
      !is_known(head.substr(quote + 1, head.find('"', quote + 1) - quote - 1))) {
    return false;
  }
  try {
    RowSplitter rows = rows_from(input, Framing::objects, offset, ByteView(window).subspan(at));
    const std::optional<RawRow> row = rows.next();
    return row && read_row(*row, RowUse::checked).layout == file.layout &&
           2 * std::ranges::count_if(keys_in(*row), is_known) > std::ssize(file.keys);
  } catch (const BadRow&) {
    return false;
  }
}

} // namespace

void hold_as_utf8(SampleRef& source) {
  Bytes head;
  if (source.bucket == nullptr && source.held.empty()) {
    InputFile(source).read(0, 2, head);
  }
  if (has_at(head, 0, "\xFF\xFE") || has_at(head, 0, "\xFE\xFF")) {
    const std::string text = read_text(source.path, max_utf16_bytes) + "\n";
    source.held.assign(text.begin(), text.end());
    source.bytes = text.size();
  }
}

RowSplitter rows_of(ShardStream& stream) {
  return RowSplitter([&stream](Bytes& piece) {
    piece.clear();
    stream.append(piece_bytes, piece);
  });
}

TextFile open_text_file(SampleRef source) {
  TextFile file{.source = std::move(source)};
  naming_faults(file.source, [&] {
    hold_as_utf8(file.source);
    ShardStream stream(file.source);
    RowSplitter rows = rows_of(stream);
    file.compressed = stream.compressed();
    file.framing = rows.framing();
    if (const auto first = rows.next()) {
      file.layout = read_row(*first, RowUse::checked).layout;
      file.keys = keys_in(*first);
    }
  });
  return file;
}

void read_rows_between(const TextFile& file, std::uint64_t begin, std::uint64_t end,
                       const std::function<void(const RawRow&)>& take) {
  const InputFile input(file.source);
  const bool by_lines = file.framing == Framing::lines;
  // A line starts at `begin` if the byte before it ends another.
  const std::uint64_t from = by_lines && begin > 0 ? begin - 1 : begin;
  Bytes window;
  input.read(from, end - from + key_lookahead, window);
  const std::string_view text = as_chars(window).substr(0, end - from);
  std::size_t at = by_lines && begin == 0 ? 0 : text.find(by_lines ? '\n' : '{');
  while (!by_lines && at < text.size() && !starts_row(file, input, from + at, window, at)) {
    at = text.find('{', at + 1);
  }
  if (at >= text.size()) {
    return;
  }
  RowSplitter rows = rows_from(input, file.framing, from + at, ByteView(window).subspan(at));
  for (auto row = rows.next(); row && row->start < end; row = rows.next()) {
    take(*row);
  }
}

void naming_faults(const SampleRef& source, const std::function<void()>& read) {
  try {
    try {
      read();
    } catch (const BadRow& fault) {
      throw InputError({"bad-row",
                        {{"path", source.path},
                         {"line", line_at(source, fault.offset())},
                         {"problem", fault.finding()}},
                        "data"});
    }
  } catch (const BadSample& fault) {
    throw InputError(
        {"bad-text-file", {{"path", source.path}, {"problem", fault.finding()}}, "data"});
  }
}

} // namespace advisor
