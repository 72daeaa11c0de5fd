#include "advisor/catalog/quota.hpp"

#include "advisor/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

template <class Item> bool covers(const std::vector<Item>& listed, const Item& item) {
  return listed.empty() || std::ranges::count(listed, item) > 0;
}

double taken_by(const QuotaRule& rule, const Instance& machine, double usd_h) {
  const auto is_family = [&](const std::string& pattern) {
    return matches_pattern(pattern, machine.family);
  };
  if (!covers(rule.gpus, machine.gpu) ||
      (!rule.families.empty() && std::ranges::none_of(rule.families, is_family))) {
    return 0;
  }
  return rule.unit == QuotaUnit::vcpus  ? machine.vcpus
         : rule.unit == QuotaUnit::gpus ? std::ceil(machine.gpus)
                                        : usd_h;
}

double disks_gib(const QuotaRule& rule, const Rental& rental, double boot_gib) {
  const Volume& data = rental.storage;
  const bool counts_data = data.tier != nullptr && covers(rule.tiers, data.tier->name) &&
                           !comes_with(*data.tier, *rental.instance);
  const int disks =
      covers(rule.tiers, rental.cloud->boot_disk) ? rental.nodes + rental.helpers.count : 0;
  return disks * boot_gib +
         (counts_data ? data.size_gib * (is_shared(*data.tier) ? 1 : rental.nodes) : 0);
}

double amount_of(const QuotaRule& rule, const Rental& rental, double boot_gib) {
  if (rule.unit == QuotaUnit::disk_gib) {
    return disks_gib(rule, rental, boot_gib);
  }
  const auto each = [&](const Instance* machine, const Offer* offer) {
    return machine != nullptr
               ? taken_by(rule, *machine, usd_per_hour(offer, rental.market).value_or(0))
               : 0;
  };
  return rental.nodes * each(rental.instance, rental.offer) +
         rental.helpers.count * each(rental.helpers.instance, rental.helpers.offer);
}

} // namespace

std::vector<QuotaUse> quota_uses(const Rental& rental, double boot_gib, int copies) {
  std::vector<QuotaUse> uses;
  for (const QuotaRule& rule : rental.cloud->quota_rules) {
    const double amount =
        covers(rule.markets, rental.market) ? amount_of(rule, rental, boot_gib) : 0;
    if (amount > 0) {
      uses.push_back({&rule, copies * amount});
    }
  }
  return uses;
}

const QuotaLimit* find_limit(std::span<const QuotaLimit> limits, const Cloud& cloud,
                             const QuotaRule& rule, std::string_view region) {
  const std::string name = fold(rule.name);
  const auto found = std::ranges::find_if(limits, [&](const QuotaLimit& limit) {
    return limit.name == name && limit.cloud == cloud.name &&
           (rule.is_global || limit.region == region);
  });
  return found == limits.end() ? nullptr : &*found;
}

double times_room_for(const Account& account, const Rental& rental, double boot_gib, int copies) {
  double times = unlimited;
  if (account.limits.empty()) {
    return times;
  }
  for (const auto& [rule, amount] : quota_uses(rental, boot_gib, copies)) {
    const QuotaLimit* listed =
        find_limit(account.limits, *rental.cloud, *rule, rental.offer->region);
    const double room = listed != nullptr ? std::max(listed->limit - listed->used, 0.0)
                        : rule->is_unlisted && account.has_unlisted
                            ? unlimited
                            : rule->usual.value_or(unlimited);
    times = std::min(times, room / amount);
  }
  return times;
}

std::string request_for(const QuotaRule& rule, std::string_view region, double value) {
  return replaced(replaced(rule.request, "{region}", shell_quoted(region)), "{value}",
                  fmt::format("{:.0f}", std::ceil(value)));
}

} // namespace advisor
