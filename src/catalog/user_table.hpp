#pragma once

// What the user's tables of prices and of machines have in common.

#include "advisor/base/csv.hpp"
#include "advisor/catalog/rental.hpp"

#include <functional>

namespace advisor {

inline constexpr std::array price_columns = {std::pair{Market::on_demand, "on_demand_usd_h"},
                                             std::pair{Market::spot, "spot_usd_h"}};

bool has_decimal_commas(const CsvTable& table);

// Empty for the ways in which people write "no price". Zero is one of them, and never free.
std::optional<double> parse_price(std::string_view text, bool decimal_commas);

// Of the optional column as_of.
std::string date_in(const CsvRow& row);

// `take` returns what to warn of, if anything. Its errors and warnings are given the file and line.
std::vector<std::string> for_each_row(const CsvTable& table,
                                      const std::vector<std::string>& columns,
                                      const std::string& file,
                                      const std::function<std::string(const CsvRow&)>& take);

} // namespace advisor
