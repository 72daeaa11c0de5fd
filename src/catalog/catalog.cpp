#include "advisor/catalog/catalog.hpp"
#include "advisor/base/date.hpp"
#include "advisor/base/text.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <unordered_set>

#include <fmt/core.h>

namespace advisor {
namespace {

template <class Item, class Key>
const Item* find_by(const std::vector<Item>& items, Key key, std::string_view wanted) {
  const auto found = std::ranges::find(items, wanted, key);
  return found == items.end() ? nullptr : &*found;
}

} // namespace

void weigh_price_ages(Catalog& catalog) {
  constexpr double most_days = 1000; // a price is not taken to wander on for ever
  std::string newest;
  Drift widest;
  for (const Cloud& cloud : catalog.clouds) {
    widest = std::ranges::max(widest, cloud.drift_in_100_days.value_or(Drift{}), {}, &Drift::p90);
    for (const PriceOrigin& origin : cloud.price_origins) {
      newest = std::max(newest, origin.as_of);
    }
  }
  for (Cloud& cloud : catalog.clouds) {
    const Drift drift = cloud.drift_in_100_days.value_or(widest);
    for (PriceOrigin& origin : cloud.price_origins) {
      // As in a random walk. One with no date is the user's own, and is taken as current.
      const double days = days_between(origin.as_of, newest).value_or(0);
      const double scale = std::sqrt(std::min(days, most_days) / 100);
      origin.drift = {scale * drift.mean, scale * drift.p90};
    }
  }
}

const Cloud* find_cloud(const Catalog& catalog, std::string_view name) {
  return find_by(catalog.clouds, &Cloud::name, name);
}

const Instance* find_instance(const Cloud& cloud, std::string_view name) {
  return find_by(cloud.instances, &Instance::name, name);
}

const Instance* find_instance(const Catalog& catalog, std::string_view name) {
  for (const Cloud& cloud : catalog.clouds) {
    if (const Instance* instance = find_instance(cloud, name)) {
      return instance;
    }
  }
  return nullptr;
}

const Gpu* find_gpu(const Catalog& catalog, std::string_view id) {
  return find_by(catalog.gpus, &Gpu::id, id);
}

const StorageTier* find_tier(const Cloud& cloud, std::string_view name) {
  return name == ram_tier().name ? &ram_tier() : find_by(cloud.storage, &StorageTier::name, name);
}

const Offer* find_offer(const Instance& instance, std::string_view region) {
  return find_by(instance.offers, &Offer::region, region);
}

std::string usual_zone(const Cloud& cloud, const std::string& region, const std::string& gpu) {
  std::string zone;
  for (const Zones& zones : cloud.zones) {
    if (zones.by_region.contains(region) &&
        (zones.gpu == gpu || (zones.gpu.empty() && zone.empty()))) {
      zone = zones.by_region.at(region);
    }
  }
  return zone;
}

Volume boot_volume(const Cloud& cloud, double size_gib) {
  const StorageTier* chosen = find_tier(cloud, cloud.boot_disk);
  if (chosen == nullptr) {
    return {};
  }
  // Where each size is a tier of its own, their names differ in a final number.
  const std::string_view stem = std::string_view(cloud.boot_disk)
                                    .substr(0, cloud.boot_disk.find_last_not_of("0123456789") + 1);
  const auto fit = [&](const StorageTier& tier) {
    return std::pair(std::max(size_gib - tier.max_gib, 0.0), tier.max_gib);
  };
  if (chosen->max_gib < size_gib) {
    for (const StorageTier& tier : cloud.storage) {
      chosen = tier.name.starts_with(stem) && fit(tier) < fit(*chosen) ? &tier : chosen;
    }
  }
  return provision(*chosen, {}, size_gib / space_needed_gib(*chosen, 1), 0, 0)
      .value_or(Volume{chosen, size_gib});
}

std::string prices_digest(const Catalog& catalog) {
  std::uint64_t sum = 0;
  const auto add = [&](const std::string& name, const std::string& region,
                       std::initializer_list<double> prices) {
    std::uint64_t digest = digest_of(name) ^ std::rotl(digest_of(region), 1);
    for (const double usd : prices) {
      const auto bytes = std::bit_cast<std::array<char, sizeof digest>>(
          digest ^ std::bit_cast<std::uint64_t>(usd));
      digest = digest_of({bytes.data(), bytes.size()});
    }
    sum += digest;
  };
  for (const Cloud& cloud : catalog.clouds) {
    add(cloud.name, "", {cloud.egress.inter_region_usd_gib, cloud.egress.internet_usd_gib});
    for (const Instance& instance : cloud.instances) {
      for (const Offer& offer :
           instance.series.empty() ? std::span(instance.offers) : std::span<const Offer>()) {
        add(instance.name, offer.region,
            {offer.on_demand_usd_h.value_or(0), offer.spot_usd_h.value_or(0)});
        if (offer.flex_usd_h || offer.block_usd_h) {
          add(instance.name, offer.region,
              {0, offer.flex_usd_h.value_or(0), offer.block_usd_h.value_or(0)});
        }
      }
    }
    for (const StorageTier& tier : cloud.storage) {
      for (const StoragePrice& p : tier.prices) {
        add(tier.name, join(p.regions, ","),
            {p.usd_month, p.usd_gib_month, p.usd_iops_month, p.usd_mib_s_month, p.usd_gib_read,
             p.usd_gib_write, p.usd_per_1k_reads, p.usd_per_1k_writes});
      }
    }
  }
  return fmt::format("{:016x}", sum);
}

std::vector<std::string> regions_of(const Cloud& cloud) {
  std::unordered_set<std::string_view> seen;
  for (const Instance& instance : cloud.instances) {
    for (const Offer& offer : instance.offers) {
      seen.insert(offer.region);
    }
  }
  std::vector<std::string> regions(seen.begin(), seen.end());
  std::ranges::sort(regions);
  return regions;
}

std::string why_not_modelled(const Catalog& catalog, const Instance& instance) {
  if (instance.gpu.empty()) {
    return "no GPU";
  }
  if (instance.gpus < 1) {
    return "fractional GPU";
  }
  return find_gpu(catalog, instance.gpu) == nullptr ? in_words({"gpu-not-modelled"}) : "";
}

std::string why_excluded(const Catalog& catalog, const Instance& instance) {
  if (!instance.unavailable.empty()) {
    return instance.unavailable;
  }
  if (std::string reason = why_not_modelled(catalog, instance); !reason.empty()) {
    return reason;
  }
  if (instance.stock.is_sold_out) {
    return in_words({"sold-out", {{"date", instance.stock.as_of}}});
  }
  const bool priced = std::ranges::any_of(instance.offers, [](const Offer& offer) {
    return offer.on_demand_usd_h || offer.spot_usd_h || offer.flex_usd_h || offer.block_usd_h;
  });
  return priced ? "" : "unpriced";
}

} // namespace advisor
