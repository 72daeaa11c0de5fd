#include "advisor/base/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace advisor {

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  const double place = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(values.at(below), values.at(std::min(below + 1, values.size() - 1)),
                   place - static_cast<double>(below));
}

double median(std::vector<double> values) { return quantile(std::move(values), 0.5); }

double relative_deviation(const std::vector<double>& values) {
  double sum = 0;
  double squares = 0;
  for (const double value : values) {
    sum += value;
    squares += value * value;
  }
  return std::sqrt(std::max(squares * static_cast<double>(values.size()) / sum / sum - 1, 0.0));
}

} // namespace advisor
