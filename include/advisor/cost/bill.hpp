#pragma once

#include "advisor/catalog/configuration.hpp"

#include <optional>
#include <string>
#include <vector>

namespace advisor {

struct CostLine {
  std::string item;
  double quantity = 0;
  std::string unit;
  double unit_usd = 0;
  double usd = 0; // quantity times unit price
};

// Empty where the machine or a tier that it needs has no price in its region and market.
std::vector<CostLine> bill_lines(const Configuration& config, const Usage& usage,
                                 double boot_disk_gib);

// The sum of the same lines, without building them.
std::optional<double> bill_usd(const Configuration& config, const Usage& usage,
                               double boot_disk_gib);

} // namespace advisor
