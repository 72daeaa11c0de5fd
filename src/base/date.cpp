#include "advisor/base/date.hpp"

#include "advisor/base/error.hpp"
#include "advisor/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <chrono>
#include <ctime>

namespace advisor {
namespace {

using Day = std::chrono::year_month_day;

std::optional<Day> day_of(std::int64_t year, std::int64_t month, std::int64_t day) {
  if (year < 1970 || year > 2999 || month > 12 || day > 31) {
    return std::nullopt;
  }
  const Day result{std::chrono::year(static_cast<int>(year)),
                   std::chrono::month(static_cast<unsigned>(month)),
                   std::chrono::day(static_cast<unsigned>(day))};
  return result.ok() ? std::optional(result) : std::nullopt;
}

// The runs of letters and of digits, up to a time of day.
std::vector<std::string> words_of(std::string_view text) {
  const auto kind = [](unsigned char c) {
    return std::isdigit(c) != 0 ? 1 : std::isalpha(c) != 0 ? 2 : 0;
  };
  std::vector<std::string> words;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == ':' && !words.empty()) {
      words.pop_back();
      break;
    }
    if (kind(text[i]) != 0 && (i == 0 || kind(text[i - 1]) != kind(text[i]))) {
      words.emplace_back();
    }
    if (kind(text[i]) != 0) {
      words.back() += lower(text.substr(i, 1));
    }
  }
  return words;
}

// 23 Nov 2026, Monday, November 23rd, 2026, and a spreadsheet's 23-Nov-26.
std::optional<Day> with_named_month(std::string_view text) {
  constexpr auto months = std::to_array<std::string_view>(
      {"january", "february", "march", "april", "may", "june", "july", "august", "september",
       "october", "november", "december"});
  std::vector<std::int64_t> named;
  std::vector<std::int64_t> numbers;
  for (const std::string& word : words_of(text)) {
    const auto* month = std::ranges::find_if(
        months, [&](std::string_view name) { return word.size() >= 3 && name.starts_with(word); });
    if (month != months.end()) {
      named.push_back(month - months.begin() + 1);
    } else if (const auto number = whole_number(word)) {
      numbers.push_back(*number);
    }
  }
  if (named.size() != 1 || numbers.size() != 2) {
    return std::nullopt;
  }
  const auto [day, year] =
      numbers[0] > 31 ? std::pair(numbers[1], numbers[0]) : std::pair(numbers[0], numbers[1]);
  return day_of(year < 100 ? 2000 + year : year, named[0], day);
}

// Every day that the text can mean.
std::vector<Day> readings(std::string_view text) {
  if (const auto day = with_named_month(text)) {
    return {*day};
  }
  text = trim(text);
  text = text.substr(0, text.find_first_of("T "));
  if (const auto packed = whole_number(text); packed && text.size() == 8) { // 20261123
    const auto day = day_of(*packed / 10000, *packed / 100 % 100, *packed % 100);
    return day ? std::vector{*day} : std::vector<Day>();
  }
  const auto at = text.find_first_of("-/.");
  const char separator = at == std::string_view::npos ? '-' : text[at];
  const std::vector<std::string> parts = split(text, separator);
  if (parts.size() != 3) {
    return {};
  }
  std::array<std::int64_t, 3> n{};
  std::ranges::transform(parts, n.begin(),
                         [](const std::string& part) { return whole_number(part).value_or(0); });
  std::vector<Day> days;
  for (const auto& day : {day_of(n[0], n[1], n[2]), day_of(n[2], n[1], n[0]),
                          separator == '.' ? std::nullopt : day_of(n[2], n[0], n[1])}) {
    if (day && std::ranges::count(days, *day) == 0) {
      days.push_back(*day);
    }
  }
  return days;
}

std::string written(const Day& day) {
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(day.year()),
                     static_cast<unsigned>(day.month()), static_cast<unsigned>(day.day()));
}

} // namespace

std::string today() { return date_of(std::time(nullptr)); }

std::string date_of(std::int64_t unix_seconds) {
  constexpr std::int64_t last_second = 32'503'679'999; // of the year 2999
  const std::chrono::sys_seconds time(
      std::chrono::seconds(std::clamp<std::int64_t>(unix_seconds, 0, last_second)));
  return written(std::chrono::floor<std::chrono::days>(time));
}

std::string parse_date(std::string_view text) {
  const std::vector<Day> days = readings(text);
  if (days.size() != 1) {
    throw InputError({"not-a-day", {{"text", text}, {"ambiguous", !days.empty()}}});
  }
  return written(days.front());
}

std::optional<int> days_between(std::string_view earlier, std::string_view later) {
  const std::vector<Day> from = readings(earlier);
  const std::vector<Day> to = readings(later);
  if (from.size() != 1 || to.size() != 1) {
    return std::nullopt;
  }
  return static_cast<int>((std::chrono::sys_days(to[0]) - std::chrono::sys_days(from[0])).count());
}

} // namespace advisor
