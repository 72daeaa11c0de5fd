#pragma once

#include "advisor/advice/plan.hpp"

#include <string>
#include <vector>

namespace advisor {

struct Chart {
  std::string title;
  std::string caption;
  std::string svg;
};

// Those that the plan has the figures for.
std::vector<Chart> charts_of(const Plan& plan);

} // namespace advisor
