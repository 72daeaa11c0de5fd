#include "advisor/catalog/source.hpp"

#include "advisor/base/error.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace {

std::optional<double> cheapest_converter_usd_h(const Cloud& cloud, std::string_view region) {
  std::optional<double> cheapest;
  for (const Instance& instance : cloud.instances) {
    const bool able = is_cpu_machine(instance) && instance.vcpus >= converter_vcpus &&
                      instance.network_gbps >= converter_gbps;
    const Offer* offer = able ? find_offer(instance, region) : nullptr;
    if (offer != nullptr && offer->on_demand_usd_h) {
      cheapest = std::min(cheapest.value_or(unlimited), *offer->on_demand_usd_h);
    }
  }
  return cheapest;
}

} // namespace

DataSource data_source(const Catalog& catalog, const Cloud& cloud, std::string_view region,
                       std::string_view home_cloud, std::string_view home_region) {
  const std::string_view name = !home_cloud.empty()        ? home_cloud
                                : !cloud.data_from.empty() ? cloud.data_from
                                                           : cloud.name;
  const Cloud* home = find_cloud(catalog, name);
  if (home == nullptr || home->object_store.empty()) {
    throw InputError({"no-object-store", {{"cloud", name}}, "data-location"});
  }
  DataSource source{home, find_tier(*home, home->object_store)};
  const std::string_view place = !home_region.empty() ? home_region
                                 : home != &cloud     ? std::string_view(home->default_region)
                                                      : region;
  // The catalog's own copy of the name, which outlives the caller's.
  if (const StoragePrice* price = price_in(*source.store, place)) {
    source.region = *std::ranges::find(price->regions, place);
  } else if (!home_region.empty()) {
    throw InputError(
        {"data-region-unknown", {{"cloud", name}, {"region", home_region}}, "data-location"});
  }
  source.distance = home != &cloud    ? Distance::other_cloud
                    : place != region ? Distance::other_region
                                      : Distance::near;
  source.converter_usd_h = cheapest_converter_usd_h(*home, source.region);
  return source;
}

double transfer_usd_gib(const DataSource& source) {
  if (source.distance == Distance::near) {
    return 0;
  }
  const Egress& egress = source.cloud->egress;
  return source.distance == Distance::other_region ? egress.inter_region_usd_gib
                                                   : egress.internet_usd_gib;
}

} // namespace advisor
