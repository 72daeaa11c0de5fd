#pragma once

#include <vector>

namespace advisor {

struct LinearFit {
  double intercept = 0;
  std::vector<double> slopes; // zero for a feature that does not vary
  double residual_sd = 0;
};

// Least squares of `values` on `features`, which has one row a value.
LinearFit fit_linear(const std::vector<std::vector<double>>& features,
                     const std::vector<double>& values);

double value_at(const LinearFit& fit, const std::vector<double>& features);

} // namespace advisor
