#pragma once

// Rows of text that stand for a whole dataset, ready to be counted in tokens.

#include "advisor/base/range.hpp"
#include "advisor/dataset/token_guess.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace advisor {

// One that the model would be given.
struct TextSequence {
  std::string request;   // a line for helpers/count_tokens.py; empty for token ids
  TokenGuess guess;      // exact for token ids
  double sent_share = 1; // of its text that is in `request`, which is cut if very long
};

struct TextRow {
  std::string layout;
  std::uint64_t bytes = 0;             // in the file
  std::vector<TextSequence> sequences; // one, or the chosen and the rejected
  bool has_media = false;              // images or sound, which are not counted
};

// Rows of about the same size in bytes. Sampling each size apart keeps a few long rows from
// deciding the mean by chance.
struct TextStratum {
  double rows = 0; // in the whole dataset
  std::int64_t rows_seen = 0;
  std::uint64_t most_bytes = 0;
  std::vector<TextRow> sample; // even, and never empty
};

struct TextSample {
  std::vector<TextStratum> strata;
  std::vector<TextRow> longest; // of all that were seen
  double unseen_growth = 1;     // how much longer a row that was not seen may be
  Spread rows_spread;           // of the count of rows, where only a part was seen
  Spread bytes_spread;          // of their total size, likewise
};

} // namespace advisor
