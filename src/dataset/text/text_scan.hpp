#pragma once

#include "advisor/dataset/text_sample.hpp"
#include "text_file.hpp"

namespace advisor {

struct TextScan {
  TextSample sample;
  double rows = 0;
  double rows_seen = 0;
  double seen_share = 1;    // of the files' bytes
  bool starts_only = false; // some file was read from its start, and not to its end
};

// Reads files whole where they fit in `limits.text_bytes`. Otherwise it reads windows spread evenly
// over the plain ones, and the start of each compressed one. `files_each` is how many files each of
// these stands for. Throws an InputError that names a bad row.
TextScan scan_text(const std::vector<TextFile>& files, double files_each, const ScanLimits& limits);

} // namespace advisor
