#include "advisor/workload/lengths.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {

Lengths truncated(Lengths lengths, double most_tokens) {
  for (double& part : lengths.parts) {
    part = std::min(part, most_tokens);
  }
  lengths.longest = std::min(lengths.longest, most_tokens);
  return lengths;
}

LengthMoments longest_of(const Lengths& lengths, int sequences) {
  LengthMoments moments;
  double shares = 0;
  double all_shorter = 0; // the chance that every one of them lies in an earlier part
  for (const double part : lengths.parts) {
    const double none_longer =
        std::pow(++shares / static_cast<double>(lengths.parts.size()), sequences);
    moments.mean += (none_longer - all_shorter) * part;
    moments.mean_square += (none_longer - all_shorter) * part * part;
    all_shorter = none_longer;
  }
  return moments;
}

} // namespace advisor
