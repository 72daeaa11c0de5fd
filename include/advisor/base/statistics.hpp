#pragma once

#include <vector>

namespace advisor {

// Interpolates between neighbours. `values` must not be empty.
double quantile(std::vector<double> values, double share);
double median(std::vector<double> values);

// The standard deviation over the mean. `values` must have a positive sum.
double relative_deviation(const std::vector<double>& values);

} // namespace advisor
