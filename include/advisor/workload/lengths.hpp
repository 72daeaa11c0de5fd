#pragma once

// How long a job's sequences are, in tokens.

#include "advisor/base/range.hpp"

#include <vector>

namespace advisor {

struct Lengths {
  std::vector<double> parts; // the mean length of each of some equal shares, the shortest first
  double longest = 0;        // that memory must allow for
  Spread spread;             // of the true mean, about that of the parts
};

Lengths truncated(Lengths lengths, double most_tokens);

struct LengthMoments {
  double mean = 0;
  double mean_square = 0; // which attention follows
};

// Of the longest among this many sequences that are drawn at random, to which a batch is padded.
LengthMoments longest_of(const Lengths& lengths, int sequences);

inline double mean_length(const Lengths& lengths) { return longest_of(lengths, 1).mean; }

} // namespace advisor
