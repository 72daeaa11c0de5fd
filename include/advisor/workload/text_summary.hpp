#pragma once

// What is known of a dataset of text, whose samples are rows.

#include "advisor/base/json.hpp"
#include "advisor/workload/lengths.hpp"

#include <cstdint>
#include <string>

namespace advisor {

inline constexpr std::size_t max_length_parts = 512;

struct TextSummary {
  std::string layout;         // of most rows, such as "messages"
  bool paired = false;        // a row is two sequences: the chosen answer and the rejected one
  std::string tokenizer;      // empty where none was used
  bool from_bytes = false;    // the lengths are a guess, for want of a tokenizer
  std::int64_t rows_read = 0; // that the lengths rest on
  Spread rows_spread;         // of the count of rows
  Lengths lengths;            // of one sequence, before truncation
};

// In this many rows, before truncation.
Range tokens_in(const TextSummary& text, std::int64_t rows);

// What cutting each sequence at a length takes away, as shares of the whole.
struct TruncationLoss {
  double sequences = 0; // that are cut
  double tokens = 0;
};
TruncationLoss loss_at(const Lengths& lengths, double most_tokens);

TextSummary read_text_summary(const JsonView& json);
Json to_json(const TextSummary& text, std::int64_t rows);

} // namespace advisor
