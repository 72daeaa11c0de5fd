#pragma once

#include <vector>

namespace advisor {

// Interpolates between neighbours. `values` must not be empty.
double quantile(std::vector<double> values, double share);
double median(std::vector<double> values);

} // namespace advisor
