#include "advisor/dataset/token_guess.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

namespace advisor {
namespace {

constexpr std::size_t first_not_ascii = 0x80;

struct ByteClass {
  std::uint8_t first = 0;
  std::uint8_t last = 0;
  float tokens = 0;
};

// Tokens a character, by its first byte; later rows win. A space joins the word after it. These
// are least-squares fits to real tokenizers, and docs/reference/text.md has their errors.
constexpr auto byte_classes = std::to_array<ByteClass>({
    {'!', '~', 0.58F},
    {'\n', '\n', 1},
    {'0', '9', 1},
    {'A', 'Z', 0.25F},
    {'a', 'z', 0.25F},
    {0xC2, 0xEF, 0.73F}, // accented Latin, typographic marks, Chinese, Japanese and Korean
    {0xCA, 0xE0, 0.46F}, // Greek, Hebrew, Arabic, Thai and the scripts of India
    {0xD0, 0xD4, 0.32F}, // Cyrillic
    {0xF0, 0xF4, 2},     // emoji; assumed
});

constexpr std::array<float, 256> tokens_by_byte = [] {
  std::array<float, 256> table{};
  for (const ByteClass& each : byte_classes) {
    for (std::size_t byte = each.first; byte <= each.last; ++byte) {
      table.at(byte) = each.tokens;
    }
  }
  return table;
}();

// Small vocabularies spell other scripts out byte by byte, so those err far more, and upwards.
constexpr Spread ascii_spread = {0.13, 0.3};
constexpr Spread not_ascii_spread = {0.2, 1};

} // namespace

TokenGuess guess_tokens(std::string_view utf8) {
  const float* const table = tokens_by_byte.data();
  TokenGuess guess;
  for (const char c : utf8) {
    const auto byte = static_cast<std::uint8_t>(c);
    guess.tokens += table[byte];
    guess.not_ascii += byte >= first_not_ascii ? table[byte] : 0;
  }
  return guess;
}

Spread spread_of(const TokenGuess& total) {
  // The root, since a few accents mark a language whose plain letters are spelled out too.
  const double share = std::sqrt(total.not_ascii / std::max(total.tokens, 1.0));
  return {std::lerp(ascii_spread.below, not_ascii_spread.below, share),
          std::lerp(ascii_spread.above, not_ascii_spread.above, share)};
}

} // namespace advisor
