#include "user_table.hpp"

#include "advisor/base/date.hpp"
#include "advisor/catalog/price_sheet.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace {

// With ordinary spaces, and empty where pandas, R, SQL or a spreadsheet has marked a gap.
CsvRow plain(CsvRow row) {
  constexpr auto gaps = std::to_array<std::string_view>(
      {"nan", "nat", "null", "none", "n/a", "#n/a", "<na>", "-", "\u2013", "\u2014"});
  for (auto& [heading, text] : row.cells) {
    for (const std::string_view space : {"\u00a0", "\u202f", "\u2009"}) {
      text = replaced(std::move(text), space, " ");
    }
    text = std::string(trim(text));
    // As a region, NA is North America.
    if (std::ranges::count(gaps, lower(text)) > 0 ||
        (fold(text) == "na" && fold(heading) != "region")) {
      text.clear();
    }
  }
  return row;
}

// Also without the marks that can only group thousands.
std::string without_currency(std::string_view cell) {
  std::string text = lower(cell);
  for (const std::string_view mark : {"us$", "usd", "$", "/hour", "/hr", "/h"}) {
    text = replaced(std::move(text), mark, " ");
  }
  text = std::string(trim(text));
  const auto first = text.find_first_of(" ,.");
  const auto second = text.find_first_not_of("0123456789", first + 1);
  if (first >= 1 && first <= 3 && std::min(second, text.size()) == first + 4 &&
      (text[first] == ' ' || (second != std::string::npos && text[second] != text[first] &&
                              (text[second] == '.' || text[second] == ',')))) {
    text.erase(first, 1);
  }
  return text;
}

// As in 1,006, which is a thousand times more in one country than in the next.
bool could_group_thousands(const std::string& number) {
  const auto comma = number.find(',');
  return comma != std::string::npos && comma >= 1 && comma <= 3 && number.size() == comma + 4 &&
         number.front() != '0' && number.find('.') == std::string::npos;
}

void check_prices_are_plain(const CsvRow& row, char separator) {
  if (const std::string currency = fold(cell(row, "currency"));
      !currency.empty() && currency != "usd") {
    throw InputError(Finding{"prices-not-in-usd"});
  }
  const auto on_demand = whole_number(cell(row, "on_demand_usd_h"));
  const auto spot = whole_number(cell(row, "spot_usd_h"));
  if (separator == ',' && on_demand && spot > on_demand) {
    throw InputError(
        {"price-split-by-comma", {{"on_demand", *on_demand}, {"spot", spot.value_or(0)}}});
  }
}

std::vector<std::string> unread_columns(const CsvTable& table, std::vector<std::string> known,
                                        const std::string& file) {
  known.insert(known.end(), {"spot_usd_h", "as_of"});
  std::vector<std::string> unread = table.headings;
  std::erase_if(unread, [&](const std::string& heading) {
    return fold(heading).empty() || fold(heading) == "currency" ||
           std::ranges::count(known, fold(heading), fold) > 0;
  });
  if (unread.empty()) {
    return {};
  }
  return {in_words({"unread-columns", {{"file", file}, {"unread", unread}, {"known", known}}})};
}

} // namespace

bool has_decimal_commas(const CsvTable& table) {
  return table.separator == ';' || std::ranges::any_of(table.rows, [](const CsvRow& typed) {
           const CsvRow row = plain(typed);
           return std::ranges::any_of(price_columns, [&](const auto& column) {
             const std::string number = without_currency(cell(row, column.second));
             return number.find(',') != std::string::npos && !could_group_thousands(number);
           });
         });
}

std::optional<double> parse_price(std::string_view text, bool decimal_commas) {
  std::string number = without_currency(text);
  if (number.empty() || number == "-") {
    return std::nullopt;
  }
  if (!decimal_commas && could_group_thousands(number)) {
    throw InputError({"ambiguous-price", {{"text", text}}});
  }
  std::ranges::replace(number, ',', '.');
  const double usd = decimal_number(number).value_or(-1);
  if ((usd < least_usd_h && usd != 0) || usd > most_usd_h) {
    throw InputError({"not-a-price", {{"text", text}}});
  }
  return usd > 0 ? std::optional(usd) : std::nullopt;
}

std::string date_in(const CsvRow& row) {
  const std::string_view text = cell(row, "as_of");
  std::string date = text.empty() ? "" : parse_date(text);
  if (days_between(today(), date) > 1) { // a day's grace for time zones
    throw InputError({"future-date", {{"date", date}}});
  }
  return date;
}

std::vector<std::string> for_each_row(const CsvTable& table,
                                      const std::vector<std::string>& columns,
                                      const std::string& file,
                                      const std::function<std::string(const CsvRow&)>& take) {
  constexpr std::size_t most_warnings = 20;
  std::vector<std::string> warnings = unread_columns(table, columns, file);
  for (const CsvRow& typed : table.rows) {
    const CsvRow row = plain(typed);
    if (std::ranges::all_of(row.cells, [](const auto& entry) { return entry.second.empty(); })) {
      continue;
    }
    try {
      check_prices_are_plain(row, table.separator);
      if (const std::string warning = take(row); !warning.empty()) {
        warnings.push_back(
            in_words({"about-line", {{"file", file}, {"line", row.line}, {"warning", warning}}}));
      }
    } catch (const InputError& error) {
      rethrow_in(fmt::format("{}, line {}", file, row.line), error);
    }
  }
  if (const std::size_t count = warnings.size(); count > most_warnings) {
    warnings.resize(most_warnings);
    warnings.push_back(in_words({"more-lines", {{"file", file}, {"more", count - most_warnings}}}));
  }
  if (table.rows.empty()) {
    warnings.push_back(in_words({"no-prices", {{"file", file}}}));
  }
  return warnings;
}

} // namespace advisor
