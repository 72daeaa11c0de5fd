#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

namespace advisor {

inline constexpr double kib = 1024.0;
inline constexpr double mib = 1024.0 * kib;
inline constexpr double gib = 1024.0 * mib;
inline constexpr double seconds_per_hour = 3600.0;
inline constexpr double hours_per_month = 730.0;
inline constexpr double most_bytes = 1e17; // of anything that is read or saved
inline constexpr double unlimited = std::numeric_limits<double>::infinity();

struct TypedRate {
  double per_s = 0;
  std::string unit; // as it was typed, in lower case; empty where none was
};

// Each parser takes the ordinary spellings, and throws an InputError that names `flag`.
// All but `parse_count` refuse zero.
double parse_seconds(std::string_view text, std::string_view flag); // 48h, 2d, 1h30m, "90 min"
double parse_amount(std::string_view text, std::string_view flag);  // 1281167, 1,281,167, 1.3M
double parse_usd(std::string_view text, std::string_view flag);     // 300, $300, 1.5k
TypedRate parse_rate(std::string_view text, std::string_view flag); // 5000, 5k tokens/s, 1.2s/it
double parse_ms(std::string_view text, std::string_view flag);      // 4.5, 4.5ms, 0.2s
double parse_mib_s(std::string_view text, std::string_view flag);   // 500, 500MB/s, 1G
double parse_gbps(std::string_view text, std::string_view flag);    // 25, 25G, 500Mbit/s
double parse_share(std::string_view text, std::string_view flag);   // 25%, 0.25
// 1.5TB, 512 GiB. A number with no unit counts in `bare_bytes`, and is refused if that is zero.
double parse_bytes(std::string_view text, std::string_view flag, double bare_bytes = 0);
std::int64_t parse_count(std::string_view text, std::string_view flag, std::int64_t least,
                         std::int64_t most);

// For people: about three significant digits.
std::string format_number(double value); // 1,281,167 or 12.5
std::string format_usd(double usd);
std::string format_hours(double hours); // 12 min, 41.5 h
std::string format_bytes(double bytes);

} // namespace advisor
