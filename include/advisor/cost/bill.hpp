#pragma once

#include "advisor/catalog/configuration.hpp"

#include <optional>
#include <string>
#include <vector>

namespace advisor {

struct CostLine {
  std::string item;
  double quantity = 0;
  std::string unit;
  double unit_usd = 0;
  double usd = 0; // quantity times unit price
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
std::optional<Tariff> tariff_of(const Configuration& config, BootDisks disks);

// The same in two steps: for any machine of a region, then for a configuration's tier.
std::optional<Tariff> tariff_in(const Cloud& cloud, std::string_view region,
                                const DataSource& source, BootDisks disks);
std::optional<Tariff> with_tier(Tariff tariff, const Configuration& config);

std::vector<CostLine> bill_lines(const Configuration& config, const Tariff& tariff,
                                 const Usage& usage);

// The sum of the same lines, without building them.
double bill_usd(const Configuration& config, const Tariff& tariff, const Usage& usage);

// For holding it, without reads and writes. Unlimited where it has no price.
double usd_per_month(const Volume& volume, std::string_view region);

// The sum of the lines whose item starts so. Items are saved in plans, so their names never change.
double usd_of(const std::vector<CostLine>& lines, std::string_view item_prefix = {});

} // namespace advisor
