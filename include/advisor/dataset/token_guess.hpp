#pragma once

#include "advisor/base/range.hpp"

#include <string_view>

namespace advisor {

// What tokenizers usually make of some text, told from its bytes.
struct TokenGuess {
  double tokens = 0;
  double not_ascii = 0; // the part of them over which tokenizers differ most

  void add(const TokenGuess& other, double weight = 1) {
    tokens += weight * other.tokens;
    not_ascii += weight * other.not_ascii;
  }
};

TokenGuess guess_tokens(std::string_view utf8);

// How far a real tokenizer may lie from the guess for a whole dataset.
Spread spread_of(const TokenGuess& total);

} // namespace advisor
