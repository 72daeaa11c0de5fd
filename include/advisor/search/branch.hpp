#pragma once

// The space that is searched, down to one instance type, node count, recipe, data format and
// placement.

#include "advisor/cost/bill.hpp"
#include "advisor/search/request.hpp"

#include <map>
#include <optional>
#include <span>
#include <vector>

namespace advisor {

struct HelperSale {
  const Offer* offer = nullptr;      // null where it is not sold
  double usd_per_sample = unlimited; // when it is fully used
  bool outdone = false;              // the same hardware is sold for less under another name
};

// One for each of the menu's types.
struct HelperSales {
  std::vector<HelperSale> by_type;
  std::vector<std::size_t> cheapest_first; // places in the above
  double least_usd_per_sample = unlimited;
};

// One region of a cloud.
struct Site {
  DataSource source;
  std::optional<Tariff> tariff; // with no storage
  double least_data_usd = 0;    // to read the data at all
  std::map<Market, HelperSales> helpers;
};

struct HelperType {
  const Instance* instance = nullptr;
  double most_per_s = 0;
  std::size_t hardware = 0; // the place of the first type that no prediction can tell from it
};

// What is open on every machine of one cloud. An unset figure is searched.
struct Menu {
  const Cloud* cloud = nullptr;
  ModelFiles files;                      // whose boot disks its tariffs hold
  int helper_batch = 0;                  // the least that its helpers would load
  std::vector<const StorageTier*> tiers; // a null entry is no storage at all

  std::vector<HelperType> helper_types;
  std::optional<int> workers;
  std::optional<int> helper_count;
  std::optional<double> storage_iops;
  std::optional<double> storage_mib_s;
  double max_global_batch = unlimited;
  double least_data_usd = 0;        // of its sites
  std::vector<Change> named_builds; // that the user allowed by naming this cloud
  Account account;
  std::map<std::string, Site, std::less<>> sites;
};

struct Sale {
  const Offer* offer = nullptr;
  Market market = Market::on_demand;
  const Site* site = nullptr;
  double most_nodes = unlimited; // that can be joined, and that the user may rent
};

inline const HelperSales& helpers_of(const Sale& sale) {
  return sale.site->helpers.at(sale.market);
}

struct Branch {
  const Menu* menu = nullptr;
  const Instance* instance = nullptr;
  std::span<const Sale> sales;
  int nodes = 1;
  DataFormat format = DataFormat::files;
  Placement placement = Placement::cpu;
  const Training* training = nullptr;
  std::optional<DeviceEstimate> device;
};

// RAM, the cloud's tiers and the store that holds the data; or, for a job that reads nothing, no
// storage.
std::vector<const StorageTier*> tiers_for(const Job& job, const Cloud* cloud);

// All of the cloud's, unless `only` names one.
std::vector<HelperType> helper_types_of(const Input& input, const Menu& menu,
                                        const Instance* only = nullptr);

DataFormat own_format(const Input& input);

// Adds it to the menu, whose helper types must be settled.
Site& add_site(const Job& job, Menu& menu, std::string_view region);

} // namespace advisor
