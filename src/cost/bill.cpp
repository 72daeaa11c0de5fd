#include "advisor/cost/bill.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

// Calls `charge(item, quantity, unit, unit_usd)` for each possible line. False if a price is
// missing.
template <class Charge>
bool itemize(const Configuration& config, const Usage& usage, double boot_disk_gib, Charge charge) {
  const auto usd_h =
      config.offer != nullptr ? usd_per_hour(*config.offer, config.market) : std::nullopt;
  if (!usd_h) {
    return false;
  }
  const Cloud& cloud = *config.cloud;
  const std::string& region = config.offer->region;
  const double months = usage.hours / hours_per_month;
  charge("compute", usage.hours * config.nodes, "machine-hour", *usd_h);

  if (!cloud.boot_disk.empty()) {
    const StoragePrice* price = price_in(*find_tier(cloud, cloud.boot_disk), region);
    if (price == nullptr) {
      return false;
    }
    charge("boot-disk", months * config.nodes, "disk-month",
           price->usd_month + price->usd_gib_month * boot_disk_gib);
  }
  const Volume& volume = config.storage;
  if (volume.tier == nullptr) {
    return true;
  }

  // The dataset stays in its bucket while the job runs, wherever it is read from.
  const StoragePrice* bucket = price_in(*find_tier(cloud, cloud.object_store), region);
  if (bucket == nullptr) {
    return false;
  }
  charge("object-store", usage.dataset_gib * months, "GiB-month", bucket->usd_gib_month);
  charge("staging-requests", usage.staging_reads / 1000, "1k requests", bucket->usd_per_1k_reads);
  charge("staging-transfer", usage.staged_gib, "GiB", bucket->usd_gib_read);

  const StorageTier& tier = *volume.tier;
  if (comes_with(tier, *config.instance)) {
    return true;
  }
  const StoragePrice* price = price_in(tier, region);
  if (price == nullptr) {
    return false;
  }
  if (tier.name != cloud.object_store) {
    const double volume_months = months * (is_shared(tier) ? 1 : config.nodes);
    charge("storage-volume", volume_months, "volume-month", price->usd_month);
    charge("storage-capacity", volume.size_gib * volume_months, "GiB-month", price->usd_gib_month);
    charge("storage-iops", (volume.iops - tier.base_iops) * volume_months, "IOPS-month",
           price->usd_iops_month);
    charge("storage-throughput", (volume.mib_s - tier.base_mib_s) * volume_months, "MiB/s-month",
           price->usd_mib_s_month);
    charge("storage-writes", usage.staged_gib, "GiB", price->usd_gib_write);
    charge("storage-write-requests", usage.staging_reads / 1000, "1k requests",
           price->usd_per_1k_writes);
  }
  charge("storage-reads", usage.training_read_gib, "GiB", price->usd_gib_read);
  charge("storage-read-requests", usage.training_reads / 1000, "1k requests",
         price->usd_per_1k_reads);
  return true;
}

bool is_charged(double quantity, double unit_usd) { return quantity > 0 && unit_usd > 0; }

} // namespace

std::vector<CostLine> bill_lines(const Configuration& config, const Usage& usage,
                                 double boot_disk_gib) {
  std::vector<CostLine> lines;
  const bool priced =
      itemize(config, usage, boot_disk_gib,
              [&](const char* item, double quantity, const char* unit, double unit_usd) {
                if (is_charged(quantity, unit_usd)) {
                  lines.push_back({item, quantity, unit, unit_usd, quantity * unit_usd});
                }
              });
  return priced ? lines : std::vector<CostLine>{};
}

std::optional<double> bill_usd(const Configuration& config, const Usage& usage,
                               double boot_disk_gib) {
  double usd = 0;
  const bool priced = itemize(config, usage, boot_disk_gib,
                              [&](const char*, double quantity, const char*, double unit_usd) {
                                usd += is_charged(quantity, unit_usd) ? quantity * unit_usd : 0;
                              });
  return priced ? std::optional(usd) : std::nullopt;
}

} // namespace advisor
