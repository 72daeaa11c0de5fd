#pragma once

// The rows of a file that lists images, audio or video: CSV and its kin, JSON Lines, or COCO's
// JSON.

#include "advisor/dataset/dataset.hpp"

namespace advisor {

struct ManifestRow {
  std::vector<std::pair<std::string, std::string>> paths; // each with its column
  double start_s = 0;
  double length_s = 0;       // zero unless it is a segment
  std::uint64_t content = 0; // a hash of all its cells
  std::size_t list = 0;      // that it is from, where there are several
};

struct ManifestRows {
  std::vector<ManifestRow> sample; // even, and in random but repeatable order
  double rows = 0;
  double held_out_rows = 0; // by a column that names the split
  bool complete = true;
  std::string layout;
};

// Empty if its first rows name no such file, or are chats. A path is told by its extension, so no
// header is needed. Throws an InputError that names the file.
std::optional<ManifestRows> read_manifest_rows(SampleRef file, const TimeUp& stop);

// Of one line of JSON. It has no paths if that is no such row.
ManifestRow manifest_row_in(std::string_view json);

} // namespace advisor
