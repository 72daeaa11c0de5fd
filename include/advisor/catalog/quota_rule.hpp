#pragma once

// How a cloud counts what an account may rent.

#include "advisor/catalog/market.hpp"

#include <optional>
#include <string>
#include <vector>

namespace advisor {

enum class QuotaUnit : std::uint8_t { vcpus, gpus, disk_gib, usd_per_hour };
constexpr auto spellings(QuotaUnit /*tag*/) {
  return std::to_array<std::string_view>({"vcpus", "gpus", "gib", "usd-per-hour"});
}

// An empty list covers everything.
struct QuotaRule {
  std::string name; // as the cloud's command prints it
  std::string title;
  QuotaUnit unit = QuotaUnit::vcpus;
  std::vector<Market> markets;
  std::vector<std::string> families; // patterns
  std::vector<std::string> gpus;
  std::vector<std::string> tiers; // whose GiB count
  bool is_global = false;         // and not of one region
  // What an account has if its listing lacks the quota. Empty where it then has no such limit.
  std::optional<double> usual;
  bool is_unlisted = false; // the cloud's command never prints it
  std::string request;      // the command that asks for {value} in {region}
};

} // namespace advisor
