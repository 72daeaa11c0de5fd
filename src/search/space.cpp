#include "advisor/search/space.hpp"

#include "advisor/catalog/custom_shape.hpp"
#include "options.hpp"
#include "advisor/search/shapes.hpp"
#include "advisor/search/software.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_for_each.h>

#include <algorithm>

namespace advisor {
namespace {

void fill_menu(const Job& job, const Filters& filters, Menu& menu) {
  const Cloud& cloud = *menu.cloud;
  menu.max_global_batch = max_global_batch(job, filters);
  menu.any_build = names_other_builds(*job.catalog, filters, cloud);
  menu.tiers = tiers_for(job, &cloud);
  std::erase_if(menu.tiers, [&](const StorageTier* tier) {
    return tier != nullptr && !allows(filters.storage, tier->name);
  });
  std::ranges::sort(menu.tiers, {}, [](const StorageTier* tier) {
    return tier != nullptr ? std::string_view(tier->name) : "";
  });
  if (allows(filters, Change::remote)) {
    menu.helper_types = helper_types_of(job, cloud);
  }
  const DataLocation& home = job.profile.data_location;
  const std::string& usual = home.cloud == cloud.name ? home.region : cloud.default_region;
  for (const std::string& region : regions_of(cloud)) {
    if (filters.any_region ||
        (filters.regions.empty() ? region == usual : allows(filters.regions, region))) {
      add_site(job, menu, region);
    }
  }
}

bool has_wanted_memory(const Job& job, const Filters& filters, const std::string& gpu_id) {
  const Gpu* gpu = find_gpu(*job.catalog, gpu_id);
  return gpu == nullptr ||
         (gpu->memory_gib >= filters.least_gpu_gib && gpu->memory_gib <= filters.most_gpu_gib);
}

// Fills in the sales that the filters leave, or says which filter left none.
Constraint find_sales(const Job& job, const Filters& filters, const Menu& menu,
                      const Instance& instance, std::vector<Sale>& sales) {
  if (const Constraint unmet = first_unmet(filters, *menu.cloud, instance);
      unmet != Constraint::none) {
    return unmet;
  }
  if (!has_wanted_memory(job, filters, instance.gpu)) {
    return Constraint::gpu;
  }
  if (!why_excluded(*job.catalog, instance).empty()) {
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
  if (!sales.empty() && !menu.any_build &&
      !builds_refused(*job.catalog, filters, instance).empty()) {
    sales.clear();
    unmet = Constraint::software;
  }
  return sales.empty() ? unmet : Constraint::none;
}

// The roofline is slow beside all else, and an entrant's shapes mostly share what it depends on.
class DeviceCache {
public:
  const std::optional<DeviceEstimate>& at(const Job& job, const Instance& instance, int nodes) {
    const auto [entry, is_new] =
        known_.try_emplace({nodes, instance.cpu.speed, nodes > 1 ? instance.network_gbps : 0,
                            observed_on(job.profile.corrections.sync, instance.name)});
    if (is_new) {
      entry->second = estimate_device(job, instance, nodes);
    }
    return entry->second;
  }

private:
  std::map<std::tuple<int, double, double, const Observed*>, std::optional<DeviceEstimate>> known_;
};

class EntrantBuilder {
public:
  EntrantBuilder(const Job& job, const Filters& filters, const Menu& menu)
      : job_(job), filters_(filters), menu_(menu), formats_{own_format(job)} {
    std::ranges::copy_if(placements, std::back_inserter(placements_), [&](Placement placement) {
      return allows(filters, placement) && why_not_placed(job, placement).empty();
    });
    if (allows(filters, Change::records) && converts(job, DataFormat::records)) {
      formats_.push_back(DataFormat::records);
    }
  }

  Entrant of(const Instance& instance) {
    add(instance, placements_);
    for (const Sale& sale : entrant_.sales.back()) {
      entrant_.lowest_usd_h = std::min(entrant_.lowest_usd_h,
                                       usd_per_hour(*sale.offer, sale.market).value_or(unlimited));
    }
    return std::move(entrant_);
  }

  // Helpers are for shapes that cannot grow, so none is tried with these.
  Entrant of(const ShapeRule& rule) {
    const bool wanted =
        allows(filters_.clouds, menu_.cloud->name) && allows(filters_.gpus, rule.gpu) &&
        has_wanted_memory(job_, filters_, rule.gpu) && allows(filters_.instances, series_of(rule));
    for (const Placement placement : placements_) {
      if (wanted && placement != Placement::remote) {
        for (const Instance& shape :
             entrant_.shapes.emplace_back(shapes_for(job_, *menu_.cloud, rule, placement))) {
          add(shape, {placement});
        }
      }
    }
    return std::move(entrant_);
  }

private:
  void add(const Instance& instance, const std::vector<Placement>& open) {
    std::vector<Sale>& sales = entrant_.sales.emplace_back();
    const Constraint unmet = find_sales(job_, filters_, menu_, instance, sales);
    if (entrant_.instance == nullptr) {
      entrant_.instance = &instance;
      entrant_.stopped_by = unmet;
    }
    entrant_.stopped_by = std::max(entrant_.stopped_by, unmet);
    for (int nodes = 1; unmet == Constraint::none && nodes <= filters_.max_nodes; ++nodes) {
      const double gpus = instance.gpus * nodes;
      if (nodes > 1 && global_batch_on(job_, gpus) > menu_.max_global_batch) {
        break;
      }
      const auto& device = devices_.at(job_, instance, nodes);
      for (const Placement placement : open) {
        const auto with_placement = placed(job_, device, placement, gpus);
        for (const DataFormat format : formats_) {
          const Branch branch{&menu_, &instance, sales, nodes, format, placement, with_placement};
          if (placement != Placement::remote || helper_needs(job_, branch).front() > 0) {
            entrant_.branches.push_back(branch);
          }
        }
      }
    }
  }

  const Job& job_;
  const Filters& filters_;
  const Menu& menu_;
  std::vector<DataFormat> formats_;
  std::vector<Placement> placements_;
  DeviceCache devices_;
  Entrant entrant_;
};

} // namespace

int max_global_batch(const Job& job, const Filters& filters) {
  const int models_own = job.profile.model ? job.profile.model->max_global_batch : max_batch;
  return filters.max_global_batch.value_or(job.profile.global_batch.value_or(models_own));
}

Space space_of(const Job& job, const Filters& filters) {
  struct Entry {
    const Menu* menu;
    const Instance* instance;
    const ShapeRule* rule;
  };
  Space space;
  std::vector<Entry> entries;
  for (const Cloud& cloud : job.catalog->clouds) {
    const Menu& menu = space.menus.emplace_back(Menu{&cloud});
    for (const Instance& instance : cloud.instances) {
      entries.push_back({&menu, &instance, nullptr});
    }
    for (const ShapeRule& rule : cloud.shape_rules) {
      entries.push_back({&menu, nullptr, &rule});
    }
  }
  tbb::parallel_for_each(space.menus, [&](Menu& menu) { fill_menu(job, filters, menu); });
  space.entrants.resize(entries.size());
  tbb::parallel_for(std::size_t{0}, entries.size(), [&](std::size_t i) {
    const Entry& entry = entries[i];
    EntrantBuilder builder(job, filters, *entry.menu);
    space.entrants[i] =
        entry.rule != nullptr ? builder.of(*entry.rule) : builder.of(*entry.instance);
  });
  std::erase_if(space.entrants, [](const Entrant& entrant) { return entrant.instance == nullptr; });
  // Sales, tiers and helpers are sorted too, so from here on nothing can depend on the catalog's
  // order.
  std::ranges::sort(space.entrants, {}, [](const Entrant& entrant) {
    const bool open = !entrant.branches.empty();
    return std::tuple(std::string_view(entrant.instance->name), entrant.shapes.size(),
                      entrant.stopped_by,
                      open ? std::string_view(entrant.branches.front().menu->cloud->name) : "");
  });
  return space;
}

} // namespace advisor
