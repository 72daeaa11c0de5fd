#include "advisor/base/units.hpp"

#include "advisor/base/error.hpp"
#include "advisor/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <map>
#include <optional>

namespace advisor {
namespace {

constexpr double largest_amount = 1e16;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Takes a number off the front. A comma counts only between groups of three digits, so that
// "1,5" is refused rather than read as 15.
std::optional<double> take_number(std::string_view& text) {
  if (text.empty() || (!is_digit(text[0]) && text[0] != '.')) {
    return std::nullopt;
  }
  auto whole = std::min(text.find_first_not_of("0123456789"), text.size());
  std::string digits(text.substr(0, whole));
  const bool may_group = whole >= 1 && whole <= 3 && text[0] != '0';
  while (may_group && text.size() >= whole + 4 && (text[whole] == ',' || text[whole] == '_') &&
         std::ranges::all_of(text.substr(whole + 1, 3), is_digit) &&
         (text.size() == whole + 4 || !is_digit(text[whole + 4]))) {
    digits += text.substr(whole + 1, 3);
    whole += 4;
  }
  const std::size_t separators = whole - digits.size();
  digits += text.substr(whole);
  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc{}) {
    return std::nullopt;
  }
  text = trim(text.substr(static_cast<std::size_t>(end - digits.data()) + separators));
  return value;
}

std::optional<double> plain_number(std::string_view text) {
  text = trim(text);
  const auto value = take_number(text);
  return text.empty() ? value : std::nullopt;
}

bool is_word(std::string_view text) {
  return !text.empty() && text[0] >= 'a' && text[0] <= 'z' &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz-_ ") == std::string_view::npos;
}

std::optional<double> scaled_number(std::string_view text) {
  static const std::map<std::string_view, double> scales = {{"", 1},    {"k", 1e3}, {"m", 1e6},
                                                            {"b", 1e9}, {"g", 1e9}, {"t", 1e12}};
  const auto value = take_number(text);
  const auto scale = scales.find(text);
  if (!value || scale == scales.end() || *value * scale->second > largest_amount) {
    return std::nullopt;
  }
  return *value * scale->second;
}

double positive_or_throw(std::optional<double> value, std::string_view text, std::string_view flag,
                         std::string_view examples, double most = 1e15) {
  if (value > most) {
    throw InputError(
        {"above-limit", {{"input", flag}, {"text", text}, {"most", most}}, std::string(flag)});
  }
  if (!value || *value < 1e-9) {
    throw InputError({"not-positive",
                      {{"input", flag}, {"text", text}, {"examples", examples}},
                      std::string(flag)});
  }
  return *value;
}

std::string without(std::string_view text, std::string_view prefix, std::string_view suffix) {
  const std::string lowered = lower(trim(text));
  std::string_view rest = lowered;
  rest.remove_prefix(rest.starts_with(prefix) ? prefix.size() : 0);
  rest.remove_suffix(rest.ends_with(suffix) ? suffix.size() : 0);
  return std::string(trim(rest));
}

const std::map<std::string, double>& time_units() {
  static const std::map<std::string, double> units = {
      {"ms", 1e-3},    {"s", 1},         {"sec", 1},       {"secs", 1},     {"second", 1},
      {"seconds", 1},  {"m", 60},        {"min", 60},      {"mins", 60},    {"minute", 60},
      {"minutes", 60}, {"h", 3600},      {"hr", 3600},     {"hrs", 3600},   {"hour", 3600},
      {"hours", 3600}, {"d", 86400},     {"day", 86400},   {"days", 86400}, {"w", 604800},
      {"wk", 604800},  {"week", 604800}, {"weeks", 604800}};
  return units;
}

[[noreturn]] void refuse_duration(std::string_view text, std::string_view flag,
                                  std::optional<double> value, std::string_view unit) {
  std::vector<std::string> near =
      near_matches(unit, {"seconds", "minutes", "hours", "days", "weeks"});
  near.resize(value && !unit.empty() && !near.empty() ? 1 : 0);
  throw InputError({"not-a-duration",
                    {{"input", flag},
                     {"text", text},
                     {"value", value},
                     {"bare", value && unit.empty()},
                     {"near", near}},
                    std::string(flag)});
}

} // namespace

double parse_seconds(std::string_view text, std::string_view flag) {
  const std::string lowered = lower(trim(text));
  std::string_view rest = lowered;
  double seconds = 0;
  while (!rest.empty()) {
    const auto value = take_number(rest);
    const auto unit = rest.substr(0, rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
    const auto known = time_units().find(std::string(unit));
    if (!value || known == time_units().end()) {
      refuse_duration(text, flag, unit.size() == rest.size() ? value : std::nullopt, unit);
    }
    seconds += *value * known->second;
    rest = trim(rest.substr(unit.size()));
  }
  constexpr double century_s = 3.2e9;
  if (seconds <= 0 || seconds > century_s) {
    refuse_duration(text, flag, std::nullopt, "");
  }
  return seconds;
}

double parse_amount(std::string_view text, std::string_view flag) {
  return positive_or_throw(scaled_number(without(text, "", "")), text, flag, "90, 2.5 or 1.3M");
}

double parse_usd(std::string_view text, std::string_view flag) {
  return positive_or_throw(
      scaled_number(without(without(without(text, "usd", "usd"), "us$", "$"), "$", "")), text, flag,
      "300 or '$1.5k'");
}

TypedRate parse_rate(std::string_view text, std::string_view flag) {
  constexpr std::string_view examples = "5000, 5k/s or '5k tokens/s'";
  constexpr double most_per_s = 1e10;
  const std::string lowered = lower(trim(text));
  const auto slash = lowered.find('/');
  const std::string_view counted = std::string_view(lowered).substr(0, slash);
  const std::string per(slash == std::string::npos ? "s" : trim(lowered.substr(slash + 1)));
  std::string_view word = counted;
  const auto number = take_number(word);
  const auto period = time_units().find(per);
  if (const auto took = time_units().find(std::string(word));
      period == time_units().end() && took != time_units().end() && number > 0 && is_word(per)) {
    return {positive_or_throw(1 / (number.value_or(0) * took->second), text, flag, examples,
                              most_per_s),
            per};
  }
  // A lone letter is a scale, as in 5k tokens; so is the first of 5ktokens.
  const bool scaled =
      word.size() == 1 ||
      (word.size() > 1 && (word[1] == ' ' || word.starts_with("ktok") || word.starts_with("kimg")));
  const std::string_view unit = trim(word.substr(scaled ? 1 : 0));
  const auto count = scaled_number(trim(counted.substr(0, counted.rfind(unit))));
  const bool sound = count && period != time_units().end() && (unit.empty() || is_word(unit));
  return {positive_or_throw(sound ? std::optional(*count / period->second) : std::nullopt, text,
                            flag, examples, most_per_s),
          std::string(unit)};
}

double parse_ms(std::string_view text, std::string_view flag) {
  const auto bare = plain_number(text);
  return bare ? positive_or_throw(bare, text, flag, "4.5 or 4.5ms")
              : 1e3 * parse_seconds(text, flag);
}

double parse_mib_s(std::string_view text, std::string_view flag) {
  return parse_bytes(without(text, "", "/s"), flag, mib) / mib;
}

double parse_gbps(std::string_view text, std::string_view flag) {
  static const std::map<std::string_view, double> scales = {
      {"", 1},        {"G", 1},     {"g", 1},     {"Gb", 1},      {"gb", 1},
      {"Gbps", 1},    {"gbps", 1},  {"Gbit", 1},  {"gbit", 1},    {"GbE", 1},
      {"GB", 8},      {"M", 1e-3},  {"Mb", 1e-3}, {"Mbps", 1e-3}, {"mbps", 1e-3},
      {"Mbit", 1e-3}, {"MB", 8e-3}, {"T", 1e3},   {"Tb", 1e3},    {"Tbps", 1e3}};
  std::string_view unit = trim(text);
  const auto value = take_number(unit);
  unit.remove_suffix(unit.ends_with("/s") ? 2 : 0);
  const auto scale = scales.find(unit); // bits and bytes differ in case alone
  return positive_or_throw(value && scale != scales.end() ? std::optional(*value * scale->second)
                                                          : std::nullopt,
                           text, flag, "25 or 25Gbps", 1e6);
}

double parse_share(std::string_view text, std::string_view flag) {
  const std::string number = without(text, "", "%");
  std::string_view rest = number;
  const auto value = take_number(rest);
  const double share = value.value_or(0) / (trim(text).ends_with('%') ? 100 : 1);
  if (!rest.empty() || share <= 0 || share >= 1) {
    throw InputError({"not-a-share", {{"input", flag}, {"text", text}}, std::string(flag)});
  }
  return share;
}

double parse_bytes(std::string_view text, std::string_view flag, double bare_bytes) {
  constexpr std::string_view prefixes = "kmgtp";
  const std::string lowered = lower(trim(text));
  std::string_view unit = lowered;
  const auto value = take_number(unit);
  double scale = unit.empty() ? bare_bytes : static_cast<double>(unit == "b" || unit == "bytes");
  if (const auto power = unit.empty() ? std::string_view::npos : prefixes.find(unit.front());
      power != std::string_view::npos) {
    unit.remove_prefix(1);
    // A lone letter is binary, as du and ls print it.
    const double base = unit == "b" ? 1000 : unit == "ib" || unit == "i" || unit.empty() ? 1024 : 0;
    scale = std::pow(base, static_cast<double>(power + 1));
  }
  const double bytes = value.value_or(0) * scale;
  if (std::isnan(bytes) || bytes < 1 || bytes > most_bytes) {
    throw InputError({"not-a-size", {{"input", flag}, {"text", text}}, std::string(flag)});
  }
  return bytes;
}

std::int64_t parse_count(std::string_view text, std::string_view flag, std::int64_t least,
                         std::int64_t most) {
  const auto value = scaled_number(without(text, "", ""));
  if (!value || std::abs(*value - std::round(*value)) > 1e-6 + *value * 1e-15 ||
      std::llround(*value) < least || std::llround(*value) > most) {
    throw InputError({"not-a-count",
                      {{"input", flag}, {"text", text}, {"least", least}, {"most", most}},
                      std::string(flag)});
  }
  return std::llround(*value);
}

std::string format_number(double value) {
  if (std::abs(value) < 99.95) {
    return fmt::format("{:.3g}", value);
  }
  std::string digits = fmt::format("{:.0f}", value);
  for (auto end = digits.size(); end > 3 && is_digit(digits[end - 4]); end -= 3) {
    digits.insert(end - 3, ",");
  }
  return digits;
}

std::string format_usd(double usd) {
  return usd < 99.995 ? fmt::format("${:.2f}", usd) : "$" + format_number(usd);
}

std::string format_hours(double hours) {
  if (hours < 1.0 / 60) {
    return format_number(std::ceil(hours * seconds_per_hour)) + " s";
  }
  return hours < 1 ? fmt::format("{:.0f} min", hours * 60) : format_number(hours) + " h";
}

std::string format_bytes(double bytes) {
  constexpr std::array units = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) {
    bytes /= 1024;
  }
  return fmt::format("{} {}", format_number(bytes), units.at(unit));
}

} // namespace advisor
