#include "menu.hpp"

#include "advisor/perf/checkpoint.hpp"
#include "advisor/perf/input/fetch.hpp"
#include "advisor/search/software.hpp"
#include "advisor/search/space.hpp"

#include <algorithm>

namespace advisor {
namespace {

// Whatever the machine, the data leaves its store once. Packing it reads every file too.
double least_data_usd(const Input& input, const Schedule& schedule, const Site& site) {
  const DatasetSummary* own = data_read_by(input);
  if (own == nullptr || site.source.store == nullptr || !site.tariff || !schedule.samples) {
    return site.tariff ? 0 : unlimited;
  }
  const double share = std::min(schedule.epochs, 1.0);
  const double reads = static_cast<double>(own->samples) *
                       reads_per_sample(read_size(*own), format_of(*own), site.source.store->kind);
  const double bytes = std::min(own->bytes, data_read_by(input, DataFormat::records)->bytes);
  return bill_usd({.source = site.source}, *site.tariff,
                  {.staging_reads = share * reads, .staged_gib = share * bytes / gib});
}

// Those of the user's quota, else the data's, else the cloud's usual one. A cloud whose usual
// region is "any" sells each machine in few places, and all of them count.
std::vector<std::string> usual_regions(const Cloud& cloud, const DataLocation& home,
                                       const Filters& filters) {
  std::vector<std::string> regions;
  for (const QuotaLimit& limit : filters.quotas) {
    if (limit.cloud == cloud.name && !limit.region.empty()) {
      regions.push_back(limit.region);
    }
  }
  if (home.cloud == cloud.name) {
    regions.push_back(home.region);
  }
  return regions.empty() && cloud.default_region != "any" ? std::vector{cloud.default_region}
                                                          : regions;
}

double most_nodes(const Job& job, const Filters& filters, const Menu& menu,
                  const Instance& instance, const Sale& sale) {
  const int trials = job.schedule.trials;
  const Rental one{menu.cloud, &instance, sale.offer, sale.market};
  const double by_quota = times_room_for(
      menu.account, one, boot_disk_gib(menu.files, job.calibration->assumptions), trials);
  const double by_gpus =
      filters.max_gpus ? *filters.max_gpus / (instance.gpus * trials) : unlimited;
  return std::min({by_quota, by_gpus, instance.max_nodes ? 1.0 * *instance.max_nodes : unlimited});
}

} // namespace

void fill_menu(const Job& job, const Filters& filters, Menu& menu) {
  const Cloud& cloud = *menu.cloud;
  menu.max_global_batch = max_global_batch(job, filters);
  menu.named_builds = builds_named(*job.catalog, filters, cloud);
  menu.account = account_of(filters, cloud);
  menu.tiers = tiers_for(job, &cloud);
  std::erase_if(menu.tiers, [&](const StorageTier* tier) {
    return tier != nullptr && !allows(filters.storage, tier->name);
  });
  std::ranges::sort(menu.tiers, {}, [](const StorageTier* tier) {
    return tier != nullptr ? std::string_view(tier->name) : "";
  });
  if (allows(filters, Change::remote)) {
    menu.helper_types = helper_types_of(job.input, menu);
  }
  const std::vector<std::string> regions =
      filters.regions.empty() ? usual_regions(cloud, job.profile.data_location, filters)
                              : filters.regions;
  menu.least_data_usd = unlimited;
  for (const std::string& region : regions_of(cloud)) {
    if (filters.any_region || allows(regions, region)) {
      Site& site = add_site(job, menu, region);
      site.least_data_usd = least_data_usd(job.input, job.schedule, site);
      menu.least_data_usd = std::min(menu.least_data_usd, site.least_data_usd);
    }
  }
}

bool has_wanted_memory(const Catalog& catalog, const Filters& filters, const std::string& gpu_id) {
  const Gpu* gpu = find_gpu(catalog, gpu_id);
  return gpu == nullptr || gpu->memory_gib >= filters.least_gpu_gib;
}

Constraint find_sales(const Job& job, const Filters& filters, const Menu& menu,
                      const Instance& instance, std::vector<Sale>& sales) {
  const Catalog& catalog = *job.catalog;
  if (const Constraint unmet = first_unmet(filters, *menu.cloud, instance);
      unmet != Constraint::none) {
    return unmet;
  }
  if (!has_wanted_memory(catalog, filters, instance.gpu)) {
    return Constraint::gpu;
  }
  if (!why_excluded(catalog, instance).empty()) {
    return Constraint::availability;
  }
  Constraint unmet = Constraint::region;
  for (const Offer& offer : instance.offers) {
    if (const auto site = menu.sites.find(offer.region); site != menu.sites.end()) {
      unmet = Constraint::market;
      for (const Market market : filters.markets) {
        if (usd_per_hour(offer, market)) {
          sales.push_back({&offer, market, &site->second});
        }
      }
    }
  }
  std::ranges::sort(sales, {},
                    [](const Sale& sale) { return std::tie(sale.offer->region, sale.market); });
  if (sales.empty()) {
    return unmet;
  }
  if (std::ranges::any_of(builds_refused(catalog, filters, instance), [&](Change change) {
        return std::ranges::count(menu.named_builds, change) == 0;
      })) {
    sales.clear();
    return Constraint::software;
  }
  if (filters.max_gpus && instance.gpus * job.schedule.trials > *filters.max_gpus) {
    sales.clear();
    return Constraint::max_gpus;
  }
  for (Sale& sale : sales) {
    sale.most_nodes = most_nodes(job, filters, menu, instance, sale);
  }
  std::erase_if(sales, [](const Sale& sale) { return sale.most_nodes < 1; });
  return sales.empty() ? Constraint::quota : Constraint::none;
}

double least_usd_h(const Menu& menu, const Filters& filters, const Instance& instance) {
  double least = unlimited;
  for (const Offer& offer : instance.offers) {
    if (!instance.gpu.empty() && menu.sites.contains(offer.region)) {
      for (const Market market : filters.markets) {
        least = std::min(least, usd_per_hour(offer, market).value_or(unlimited));
      }
    }
  }
  return least;
}

double least_usd_h(const Menu& menu, const Filters& filters, const ShapeRule& rule) {
  double least = unlimited;
  for (const ShapePrice& price : rule.prices) {
    for (const Market market : filters.markets) {
      const auto parts = market == Market::spot        ? price.spot
                         : market == Market::on_demand ? price.on_demand
                                                       : std::nullopt;
      least = parts && menu.sites.contains(price.region) ? std::min(least, rule.gpus * parts->gpu)
                                                         : least;
    }
  }
  return least;
}

} // namespace advisor
