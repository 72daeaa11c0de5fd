#pragma once

#include "advisor/base/json.hpp"
#include "advisor/base/range.hpp"
#include "advisor/perf/calibration.hpp"

#include <functional>
#include <string>
#include <vector>

namespace advisor::fit {

// A positive constant. Its starting value is its prior, and `prior_width` says how far, in natural
// logs, it may cheaply stray.
struct Unknown {
  double* value = nullptr;
  double prior_width = 1;
};

// Minimizes a robust loss of `log_error(i)` over the rows, by Levenberg-Marquardt. `log_error` is
// called from several threads at once.
void solve(const std::vector<Unknown>& unknowns, const std::vector<double>& row_weights,
           const std::function<double(std::size_t)>& log_error);

// Errors are log(measured / predicted).
Spread spread_of(const std::vector<double>& errors);

// Prints a table row, and returns it for the calibration file.
Json report(const std::string& name, const std::vector<double>& errors);

Json report_share(const std::string& name, const std::vector<bool>& hits);

bool is_inside(double error, Spread spread);
Json to_json(Spread spread);
double rounded(double value);

template <class Part> Json constants_json(Part& part) {
  Json json = Json::object();
  visit_constants(part,
                  [&](const std::string& name, double& value) { json.set(name, rounded(value)); });
  return json;
}

} // namespace advisor::fit
