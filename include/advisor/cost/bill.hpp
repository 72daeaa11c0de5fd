#pragma once

#include "advisor/base/record.hpp"
#include "advisor/catalog/rental.hpp"

#include <optional>
#include <string>
#include <vector>

namespace advisor {

struct CostLine {
  ADVISOR_RECORD(CostLine, SavedAs);
  ADVISOR_FIELD(std::string, item);
  ADVISOR_FIELD(double, quantity);
  ADVISOR_FIELD(std::string, unit);
  ADVISOR_FIELD(double, unit_usd);
  ADVISOR_FIELD(double, usd, .most = 1e15); // quantity times unit price
};

// The storage prices of one region, looked up once for many bills. Each is null where it does not
// apply.
struct Tariff {
  double boot_disk_usd_month = 0;
  double checkpoint_disk_usd_month = 0; // what a node's larger one adds
  const StoragePrice* store = nullptr;  // where the data starts
  const StoragePrice* tier = nullptr;
};

struct BootDisks {
  double usual_gib = 0;
  double node_gib = 0; // with room for the weights and the checkpoints
};

// Empty where the machine or a tier that it needs has no price in its region and market.
std::optional<Tariff> tariff_of(const Rental& rental, BootDisks disks);

// The same in two steps: for any machine of a region, then for a configuration's tier.
std::optional<Tariff> tariff_in(const Cloud& cloud, std::string_view region,
                                const DataSource& source, BootDisks disks);
std::optional<Tariff> with_tier(Tariff tariff, const Rental& rental);

std::vector<CostLine> bill_lines(const Rental& rental, const Tariff& tariff, const Usage& usage);

// The sum of the same lines, without building them.
double bill_usd(const Rental& rental, const Tariff& tariff, const Usage& usage);

// What the machines' part of a bill may have moved by since the date of their price.
struct PriceDoubt {
  double usual_usd = 0; // either way
  double more_usd = 0;  // these two are `z` standard deviations out
  double less_usd = 0;
};
PriceDoubt price_doubt(const Rental& rental, const Usage& usage, double z = z_90);

// For holding it, without reads and writes. Unlimited where it has no price.
double usd_per_month(const Volume& volume, std::string_view region);

// The sum of the lines whose item starts so. Items are saved in plans, so their names never change.
double usd_of(const std::vector<CostLine>& lines, std::string_view item_prefix = {});

} // namespace advisor
