#pragma once

// A fit's errors and constants, as tables and for the calibration files.

#include "advisor/base/json.hpp"
#include "advisor/base/range.hpp"
#include "advisor/perf/calibration.hpp"

#include <string>
#include <vector>

namespace advisor::fit {

// Errors are log(measured / predicted).
Spread spread_of(const std::vector<double>& errors);

Spread spread_of(const std::vector<double>& errors, const std::vector<double>& weights,
                 double inside_share);

// Each prints a row of a table in docs/how-it-works/accuracy.md.
void report(const std::string& name, const std::vector<double>& errors);

void report_share(const std::string& name, const std::vector<bool>& hits);

bool is_inside(double error, Spread spread);
Json to_json(Spread spread);
double rounded(double value);

template <class Map> std::vector<std::string> keys_of(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) {
    keys.push_back(entry.first);
  }
  return keys;
}

template <class Part> Json constants_json(Part& part) {
  Json json = Json::object();
  visit_constants(part,
                  [&](const std::string& name, double& value) { json.set(name, rounded(value)); });
  return json;
}

} // namespace advisor::fit
