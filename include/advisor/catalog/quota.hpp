#pragma once

// What one account may rent.

#include "advisor/catalog/rental.hpp"

#include <span>

namespace advisor {

// One row of what a cloud's command prints.
struct QuotaLimit {
  std::string cloud;
  std::string region; // empty for one of the whole account
  std::string name;   // folded, since a cloud spells it in several ways
  double limit = 0;
  double used = 0;

  bool operator==(const QuotaLimit&) const = default;
};

struct QuotaUse {
  const QuotaRule* rule = nullptr;
  double amount = 0;
};

// Of `copies` such rentals at once, whose machines each boot from `boot_gib`.
std::vector<QuotaUse> quota_uses(const Rental& rental, double boot_gib, int copies);

// Null where the listings lack it.
const QuotaLimit* find_limit(std::span<const QuotaLimit> limits, const Cloud& cloud,
                             const QuotaRule& rule, std::string_view region);

// One cloud's limits. With none, nothing is known of the account, and everything fits.
struct Account {
  std::vector<QuotaLimit> limits;
  bool has_unlisted = false; // whether to count on a quota that the cloud's command never prints
};

// How many times the account has room for all that this takes. Below one, it does not fit.
double times_room_for(const Account& account, const Rental& rental, double boot_gib, int copies);

// The rule's command, filled in. Empty where it has none.
std::string request_for(const QuotaRule& rule, std::string_view region, double value);

} // namespace advisor
