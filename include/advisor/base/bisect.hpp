#pragma once

#include <cmath>

namespace advisor {

struct Bracket {
  double low = 0;
  double high = 0;
};

// Narrows to where `is_enough` turns true, until high is within `ratio` of low. It halves in logs,
// for brackets that span many powers of ten. An end that never moved shows that no turn was found.
template <class IsEnough> Bracket bisect(Bracket bracket, double ratio, IsEnough is_enough) {
  while (bracket.high > ratio * bracket.low) {
    const double middle = std::sqrt(bracket.low * bracket.high);
    (is_enough(middle) ? bracket.high : bracket.low) = middle;
  }
  return bracket;
}

} // namespace advisor
