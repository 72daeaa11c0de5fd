#pragma once

// Which warnings a person must see, and in what order.

#include "advisor/advice/plan.hpp"

namespace advisor {

enum class Gravity : std::uint8_t {
  note,     // what a figure rests on
  minor,    // a flag with no effect, or a default that is usually right
  misleads, // the time or the bill may be far off
  stops     // the job may not start, or not finish
};

struct GradedWarning {
  std::string text;
  Gravity gravity = Gravity::misleads;
};

inline bool is_grave(const GradedWarning& warning) { return warning.gravity >= Gravity::misleads; }

// With those of the answer for a cluster. Each comes once, and the gravest first.
std::vector<GradedWarning> graded_warnings(const Plan& plan);

} // namespace advisor
