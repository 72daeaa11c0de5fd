#include "advisor/search/branch.hpp"

#include "advisor/evaluate/candidate.hpp"
#include "advisor/perf/input/fetch.hpp"
#include "advisor/perf/input/remote.hpp"

#include <algorithm>

namespace advisor {
namespace {

DataSource source_for(const Job& job, const Cloud& cloud, std::string_view region) {
  const DataLocation& home = job.profile.data_location;
  return data_source(*job.catalog, cloud, region, home.cloud, home.region);
}

auto hardware_of(const Instance& helper) {
  const HostCpu& cpu = helper.cpu;
  return std::tuple(helper.arm, helper.vcpus, helper.ram_gib, helper.network_gbps, cpu.name,
                    cpu.speed, cpu.threads_per_core, cpu.second_thread_gain);
}

// `offers` has one for each type, null where it is not sold.
HelperSales helper_sales(const std::vector<HelperType>& types,
                         const std::vector<const Offer*>& offers, Market market) {
  HelperSales sales;
  for (std::size_t i = 0; i < types.size(); ++i) {
    const auto usd_h = usd_per_hour(offers[i], market);
    const HelperSale sale =
        usd_h ? HelperSale{offers[i], *usd_h / seconds_per_hour / types[i].most_per_s}
              : HelperSale{};
    sales.least_usd_per_sample = std::min(sales.least_usd_per_sample, sale.usd_per_sample);
    sales.cheapest_first.push_back(i);
    sales.by_type.push_back(sale);
  }
  std::ranges::stable_sort(sales.cheapest_first, {},
                           [&](std::size_t type) { return sales.by_type[type].usd_per_sample; });
  std::vector<double> least(types.size(), unlimited);
  for (const std::size_t type : sales.cheapest_first) {
    HelperSale& sale = sales.by_type[type];
    double& cheapest = least[types[type].hardware];
    sale.outdone = sale.usd_per_sample > cheapest;
    cheapest = std::min(cheapest, sale.usd_per_sample);
  }
  return sales;
}

} // namespace

std::vector<const StorageTier*> tiers_for(const Job& job, const Cloud* cloud) {
  if (cloud == nullptr || data_read_by(job.input) == nullptr) {
    return {nullptr};
  }
  std::vector<const StorageTier*> tiers = {&ram_tier()};
  for (const StorageTier& tier : cloud->storage) {
    tiers.push_back(&tier);
  }
  if (const DataSource source = source_for(job, *cloud, cloud->default_region);
      source.cloud != cloud) {
    tiers.push_back(source.store);
  }
  return tiers;
}

std::vector<HelperType> helper_types_of(const Input& input, const Menu& menu,
                                        const Instance* only) {
  const Training lightest{.usual_batch = menu.helper_batch};
  std::vector<HelperType> types;
  for (const Instance& instance : menu.cloud->instances) {
    if (input.pipeline && is_cpu_machine(instance) && (only == nullptr || only == &instance)) {
      types.push_back({&instance, most_gained_per_s(input, lightest, instance)});
    }
  }
  // So that the catalog's order cannot change which are tried first.
  std::ranges::sort(types, {},
                    [](const HelperType& type) { return std::string_view(type.instance->name); });
  std::map<decltype(hardware_of(Instance{})), std::size_t> firsts;
  for (std::size_t i = 0; i < types.size(); ++i) {
    types[i].hardware = firsts.try_emplace(hardware_of(*types[i].instance), i).first->second;
  }
  return types;
}

DataFormat own_format(const Input& input) {
  const DatasetSummary* dataset = data_read_by(input);
  return dataset != nullptr ? format_of(*dataset) : DataFormat::files;
}

Site& add_site(const Job& job, Menu& menu, std::string_view region) {
  auto& [name, site] = *menu.sites.try_emplace(std::string(region)).first;
  for (const Market market : all_markets) {
    site.helpers[market] = {};
  }
  if (menu.cloud == nullptr) {
    return site;
  }
  if (data_read_by(job.input) != nullptr) {
    site.source = source_for(job, *menu.cloud, name);
  }
  site.tariff = tariff_in(*menu.cloud, name, site.source,
                          boot_disks_of(menu.files, job.calibration->assumptions));
  std::vector<const Offer*> offers;
  offers.reserve(menu.helper_types.size());
  for (const HelperType& type : menu.helper_types) {
    offers.push_back(find_offer(*type.instance, name));
  }
  for (auto& [market, sales] : site.helpers) {
    sales = helper_sales(menu.helper_types, offers, market);
    for (HelperSale& sale : sales.by_type) { // the cheaper one may count against another quota
      sale.outdone = sale.outdone && menu.account.limits.empty();
    }
  }
  return site;
}

} // namespace advisor
