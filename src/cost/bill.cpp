#include "advisor/cost/bill.hpp"

#include "advisor/cost/paid_time.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

double machine_usd_h(const Offer* offer, Market market) {
  return usd_per_hour(offer, market).value_or(0);
}

template <class Charge>
void itemize_volume(const Volume& volume, const StoragePrice& price, double volume_months,
                    Charge& charge) {
  const StorageTier& tier = *volume.tier;
  charge("storage-volume", volume_months, "volume-month", price.usd_month);
  charge("storage-capacity", volume.size_gib * volume_months, "GiB-month", price.usd_gib_month);
  charge("storage-iops", (volume.iops - tier.base_iops) * volume_months, "IOPS-month",
         price.usd_iops_month);
  charge("storage-throughput", (volume.mib_s - tier.base_mib_s) * volume_months, "MiB/s-month",
         price.usd_mib_s_month);
}

// Calls `charge(item, quantity, unit, unit_usd)` for each possible line.
template <class Charge>
void itemize(const Rental& rental, const Tariff& tariff, const Usage& usage, Charge& charge) {
  const double usd_h = machine_usd_h(rental.offer, rental.market);
  const double months = usage.hours / hours_per_month;
  const Helpers& helpers = rental.helpers;
  charge("compute", usage.hours * rental.nodes, "machine-hour",
         usd_h * paid_share(rental, usage.hours));
  if (rental.cloud != nullptr) {
    charge("unused-time", (booked_hours(terms_of(rental), usage) - usage.hours) * rental.nodes,
           "machine-hour", usd_h);
  }
  charge("remote-workers", usage.hours * helpers.count, "machine-hour",
         machine_usd_h(helpers.offer, rental.market));
  charge("boot-disk", months * (rental.nodes + helpers.count), "disk-month",
         tariff.boot_disk_usd_month);
  charge("checkpoint-disk", months * rental.nodes, "disk-month", tariff.checkpoint_disk_usd_month);
  if (tariff.store == nullptr) {
    return;
  }

  // The dataset stays in its bucket while the job runs, wherever it is read from.
  const StoragePrice& store = *tariff.store;
  const double leaving_gib = usage.staged_gib + (streams(rental) ? usage.training_read_gib : 0);
  charge("object-store", usage.dataset_gib * months, "GiB-month", store.usd_gib_month);
  charge("conversion", usage.conversion_hours, "machine-hour",
         rental.source.converter_usd_h.value_or(usd_h));
  charge("conversion-requests", usage.conversion_reads / 1000, "1k requests",
         store.usd_per_1k_reads);
  charge("staging-requests", usage.staging_reads / 1000, "1k requests", store.usd_per_1k_reads);
  charge("staging-reads", usage.staged_gib, "GiB", store.usd_gib_read);
  charge("data-transfer", leaving_gib, "GiB", transfer_usd_gib(rental.source));
  if (rental.cloud != nullptr && rental.source.distance == Distance::other_cloud) {
    charge("data-ingress", leaving_gib, "GiB", rental.cloud->ingress_usd_gib);
  }
  if (tariff.tier == nullptr) {
    return;
  }

  const Volume& volume = rental.storage;
  const StoragePrice& price = *tariff.tier;
  if (!streams(rental)) {
    itemize_volume(volume, price, months * (is_shared(*volume.tier) ? 1 : rental.nodes), charge);
    charge("storage-writes", usage.staged_gib, "GiB", price.usd_gib_write);
    charge("storage-write-requests", usage.staging_reads / 1000, "1k requests",
           price.usd_per_1k_writes);
  }
  charge("storage-reads", usage.training_read_gib, "GiB", price.usd_gib_read);
  charge("storage-read-requests", usage.training_reads / 1000, "1k requests",
         price.usd_per_1k_reads);
}

bool is_charged(double quantity, double unit_usd) { return quantity > 0 && unit_usd > 0; }

struct Total {
  double usd = 0;
  void operator()(const char* /*item*/, double quantity, const char* /*unit*/, double unit_usd) {
    usd += is_charged(quantity, unit_usd) ? quantity * unit_usd : 0;
  }
};

} // namespace

std::optional<Tariff> tariff_in(const Cloud& cloud, std::string_view region,
                                const DataSource& source, BootDisks disks) {
  Tariff tariff;
  if (!cloud.boot_disk.empty()) {
    const double node_usd_month = usd_per_month(boot_volume(cloud, disks.node_gib), region);
    tariff.boot_disk_usd_month = usd_per_month(boot_volume(cloud, disks.usual_gib), region);
    if (std::max(node_usd_month, tariff.boot_disk_usd_month) == unlimited) {
      return std::nullopt;
    }
    tariff.checkpoint_disk_usd_month = node_usd_month - tariff.boot_disk_usd_month;
  }
  if (source.store != nullptr) {
    tariff.store = price_in(*source.store, source.region);
  }
  return tariff;
}

std::optional<Tariff> tariff_of(const Rental& rental, BootDisks disks) {
  const auto tariff = machine_usd_h(rental.offer, rental.market) > 0
                          ? tariff_in(*rental.cloud, rental.offer->region, rental.source, disks)
                          : std::nullopt;
  return tariff ? with_tier(*tariff, rental) : std::nullopt;
}

std::optional<Tariff> with_tier(Tariff tariff, const Rental& rental) {
  const StorageTier* tier = rental.storage.tier;
  if (tier == nullptr) {
    return tariff;
  }
  const bool bundled = comes_with(*tier, *rental.instance);
  tariff.tier = bundled           ? nullptr
                : streams(rental) ? tariff.store
                                  : price_in(*tier, rental.offer->region);
  return tariff.store != nullptr && (bundled || tariff.tier != nullptr) ? std::optional(tariff)
                                                                        : std::nullopt;
}

std::vector<CostLine> bill_lines(const Rental& rental, const Tariff& tariff, const Usage& usage) {
  std::vector<CostLine> lines;
  const auto add = [&](const char* item, double quantity, const char* unit, double unit_usd) {
    if (is_charged(quantity, unit_usd)) {
      lines.push_back({item, quantity, unit, unit_usd, quantity * unit_usd});
    }
  };
  itemize(rental, tariff, usage, add);
  return lines;
}

double bill_usd(const Rental& rental, const Tariff& tariff, const Usage& usage) {
  Total total;
  itemize(rental, tariff, usage, total);
  return total.usd;
}

PriceDoubt price_doubt(const Rental& rental, const Usage& usage, double z) {
  const Drift& drift = origin_of(*rental.cloud, *rental.offer, rental.market).drift;
  if (drift.p90 == 0) {
    return {};
  }
  const double usd = booked_hours(terms_of(rental), usage) * rental.nodes *
                     machine_usd_h(rental.offer, rental.market) * paid_share(rental, usage.hours);
  const double move = drift.p90 * z / z_90;
  return {usd * std::expm1(drift.mean), usd * std::expm1(move), -usd * std::expm1(-move)};
}

double usd_per_month(const Volume& volume, std::string_view region) {
  const StoragePrice* price = price_in(*volume.tier, region);
  if (price == nullptr) {
    return unlimited;
  }
  Total total;
  itemize_volume(volume, *price, 1, total);
  return total.usd;
}

double usd_of(const std::vector<CostLine>& lines, std::string_view item_prefix) {
  double usd = 0;
  for (const CostLine& line : lines) {
    usd += line.item.starts_with(item_prefix) ? line.usd : 0;
  }
  return usd;
}

} // namespace advisor
