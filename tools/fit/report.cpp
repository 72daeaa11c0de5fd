#include "report.hpp"

#include "advisor/base/statistics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace advisor::fit {

Spread spread_of(const std::vector<double>& errors) {
  return {std::max(0.0, -quantile(errors, 0.1)), std::max(0.0, quantile(errors, 0.9))};
}

Spread spread_of(const std::vector<double>& errors, const std::vector<double>& weights,
                 double inside_share) {
  std::vector<std::pair<double, double>> rows; // each error with its weight
  std::ranges::transform(errors, weights, std::back_inserter(rows),
                         [](double error, double weight) { return std::pair(error, weight); });
  std::ranges::sort(rows);
  const auto at = [&](double share) {
    double left = share * std::accumulate(weights.begin(), weights.end(), 0.0);
    return std::ranges::find_if(rows, [&](const auto& row) { return (left -= row.second) <= 0; })
        ->first;
  };
  return {std::max(0.0, -at((1 - inside_share) / 2)), std::max(0.0, at((1 + inside_share) / 2))};
}

void report(const std::string& name, const std::vector<double>& errors) {
  std::vector<double> relative;
  relative.reserve(errors.size());
  for (const double error : errors) {
    relative.push_back(std::abs(std::expm1(-error)));
  }
  const double middle = median(relative);
  const double p90 = quantile(relative, 0.9);
  fmt::print("| {} | {} | {:.1f}% / {:.1f}% | {:+.1f}% |\n", name, errors.size(), 100 * middle,
             100 * p90, 100 * std::expm1(-median(errors)));
}

bool is_inside(double error, Spread spread) {
  return error >= -spread.below && error <= spread.above;
}

void report_share(const std::string& name, const std::vector<bool>& hits) {
  const double share =
      static_cast<double>(std::ranges::count(hits, true)) / static_cast<double>(hits.size());
  fmt::print("| {} | {} | {:.0f}% of them | |\n", name, hits.size(), 100 * share);
}

Json to_json(Spread spread) {
  return Json::object({{"below", rounded(spread.below)}, {"above", rounded(spread.above)}});
}

double rounded(double value) { return std::stod(fmt::format("{:.4g}", value)); }

} // namespace advisor::fit
