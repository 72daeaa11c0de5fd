#pragma once

// The ways to buy a machine, and the terms of each.

#include "advisor/base/units.hpp"

#include <array>
#include <cstdint>
#include <string_view>

namespace advisor {

// `flex` waits in a queue and then runs unbroken. `block` is booked and paid for beforehand.
enum class Market : std::uint8_t { on_demand, spot, flex, block };
constexpr auto spellings(Market /*tag*/) {
  return std::to_array<std::string_view>({"on-demand", "spot", "flex", "block"});
}
inline constexpr std::array all_markets = {Market::on_demand, Market::spot, Market::flex,
                                           Market::block};

struct Terms {
  double unit_hours = 0; // time is billed in whole ones; zero where it is by the second
  double weeks_after_hours = unlimited; // past this, in whole weeks
  bool is_unit_assumed = false;
  bool is_prepaid = false;     // so it must be booked for as long as the job could take
  double ends_early_hours = 0; // of what is paid for, the end that cannot be used
  double longest_hours = unlimited;
  double least_wait_hours = 0; // before the machines start
  double most_wait_hours = 0;
};

// The share of the price that is paid in each quarter of a month that a machine runs.
using SustainedUse = std::array<double, 4>;

} // namespace advisor
