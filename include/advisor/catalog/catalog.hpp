#pragma once

#include "advisor/catalog/hardware.hpp"
#include "advisor/catalog/quota_rule.hpp"
#include "advisor/catalog/storage.hpp"

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace advisor {

// How far a price may have moved, up or down, in natural logs.
struct Drift {
  double mean = 0;
  double p90 = 0;
};

struct PriceOrigin {
  std::string source;
  std::string as_of; // empty where it has no date
  Drift drift;       // by the date of the catalog's newest price; `weigh_price_ages` sets it
};

inline std::string earlier_date(const std::string& a, const std::string& b) {
  return a.empty() || (!b.empty() && b < a) ? b : a;
}

// What the cloud charges for data that leaves a region.
struct Egress {
  double inter_region_usd_gib = 0;
  double internet_usd_gib = 0; // at the first and dearest volume tier
};

// A zone of each region, for machines that must share one.
struct Zones {
  std::string gpu; // that they sell; empty for those to take where nothing better is known
  std::map<std::string, std::string> by_region;
};

struct Cloud {
  std::string name;
  std::string default_region;
  std::string object_store; // the tier in which a dataset starts out
  std::string data_from;    // with no object store: the cloud whose store stands in
  std::string boot_disk;    // empty where the price includes it
  std::vector<PriceOrigin> price_origins;
  std::vector<StorageTier> storage;
  std::vector<Instance> instances;
  std::vector<ShapeRule> shape_rules;
  std::vector<Zones> zones;
  Egress egress;
  bool in_skypilot = true; // its table there is kept fresh, and is the best feed
  std::map<std::string, std::vector<std::string>> feeds; // of several sellers: its names in each
  double ingress_usd_gib = 0;
  // The machines that SageMaker trains on, each with what it charges over the plain price.
  std::map<std::string, double> sagemaker_surcharge_share;
  std::array<Terms, all_markets.size()> terms;
  std::vector<QuotaRule> quota_rules;
  std::optional<Drift> drift_in_100_days; // unset, it is the widest of any cloud
  // A user's cloud or machine of the same name replaces it, since catalogs from before it shipped
  // hold such.
  bool gives_way = false;
};

inline const Terms& terms_of(const Cloud& cloud, Market market) {
  return cloud.terms.at(static_cast<std::size_t>(market));
}

inline const PriceOrigin& origin_of(const Cloud& cloud, const Offer& offer, Market market) {
  return cloud.price_origins.at(offer.*slot_of(market).origin);
}

struct Catalog {
  std::vector<Cloud> clouds;
  std::vector<Gpu> gpus;
  std::vector<HostCpu> cpus;
  double cpu_scaling_error = 0; // log distance to the 90th percentile, between known CPUs
  double unknown_cpu_error = 0; // the same, where the CPU is not known
};

class JsonView;

// Of a file under catalogs/clouds/.
Cloud read_cloud(const JsonView& json);

Catalog load_catalog(const std::filesystem::path& folder);

// Sets each origin's drift. Call it again after laying other prices over the catalog. Ages count
// from its newest price and not from today, so that the same inputs give the same answer.
void weigh_price_ages(Catalog& catalog);

// Exact look-ups; null when absent.
const Cloud* find_cloud(const Catalog& catalog, std::string_view name);
const Instance* find_instance(const Cloud& cloud, std::string_view name);
const Instance* find_instance(const Catalog& catalog, std::string_view name);
const Gpu* find_gpu(const Catalog& catalog, std::string_view id);
const StorageTier* find_tier(const Cloud& cloud, std::string_view name);
const Offer* find_offer(const Instance& instance, std::string_view region);

// Empty where the region has none.
std::string usual_zone(const Cloud& cloud, const std::string& region, const std::string& gpu);

// The cloud's boot disk at this size, or as near as it is sold, at the rates that come with it.
// Without a tier where a machine's price includes its disk.
Volume boot_volume(const Cloud& cloud, double size_gib);

// The same for the same prices, in any order.
std::string prices_digest(const Catalog& catalog);

// Wherever one of its machines is priced, sorted.
std::vector<std::string> regions_of(const Cloud& cloud);

// Why the performance model cannot take this machine; empty if it can.
std::string why_not_modelled(const Catalog& catalog, const Instance& instance);

// Why `recommend` never offers this machine; empty if it may.
std::string why_excluded(const Catalog& catalog, const Instance& instance);

} // namespace advisor
