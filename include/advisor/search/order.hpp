#pragma once

#include "advisor/search/request.hpp"

#include <tuple>

namespace advisor {

struct Outcome {
  double samples_per_s = 0;
  double hours = 0; // zero where the job's length is not known, and `usd` is then an hour's
  double usd = 0;   // zero where it has no price
};

// Of one configuration; or, as a bound, what none of a set of them can beat in any figure.
struct Standing {
  Violation violation;
  Outcome mid;
};

struct Setup {
  Configuration config;
  Standing standing;
  Outcome tested;          // at the target's confidence
  double cpu_headroom = 1; // below one if slow workers could hold back a fast GPU
};

// The lower the better: the one that gets past more constraints, then the nearer, then by the
// objective. It never improves as a figure worsens, so that a bound's score is a bound too.
using Score = std::tuple<int, double, double, double>;
Score score_of(const Standing& standing, const Target& target);

// The same among the set-ups of one instance type, except that a trace of speed is not worth any
// price: a bill twice as high must save 3.5% of the time.
Score thrifty_score_of(Standing standing, const Target& target);

// A strict order among set-ups of equal score: the plainer first, then by name.
bool breaks_tie(const Setup& a, const Setup& b);

bool ranks_before(const Setup& a, const Setup& b, const Target& target);

} // namespace advisor
