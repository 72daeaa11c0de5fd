#pragma once

// The rows of one file, from its start or from anywhere in it.

#include "../shard_stream.hpp"
#include "row_splitter.hpp"

#include <vector>

namespace advisor {

// What the start of a file tells of the rest.
struct TextFile {
  SampleRef source;
  bool compressed = false;
  Framing framing = Framing::lines;
  std::string layout;            // of its first row; empty if it has none
  std::vector<std::string> keys; // likewise
};

// Throws an InputError that names the file.
TextFile open_text_file(SampleRef source);

// PowerShell's `>` writes UTF-16.
void hold_as_utf8(SampleRef& source);

// The stream must outlive it.
RowSplitter rows_of(ShardStream& stream);

// Hands over each row that starts in [begin, end) of an uncompressed file, so that long and short
// rows are as likely to be met. Throws BadRow.
void read_rows_between(const TextFile& file, std::uint64_t begin, std::uint64_t end,
                       const std::function<void(const RawRow&)>& take);

// Runs `read`, and gives a fault in the file its name and line, for which it reads up to there.
void naming_faults(const SampleRef& source, const std::function<void()>& read);

} // namespace advisor
