#include "advisor/search/space.hpp"

#include "advisor/catalog/custom_shape.hpp"
#include "advisor/perf/checkpoint.hpp"
#include "advisor/perf/input/preprocessing.hpp"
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
    menu.helper_types = helper_types_of(job.input, menu);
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
  return gpu == nullptr || gpu->memory_gib >= filters.least_gpu_gib;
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

double least_usd_h(std::span<const Sale> sales) {
  double least = unlimited;
  for (const Sale& sale : sales) {
    least = std::min(least, usd_per_hour(*sale.offer, sale.market).value_or(unlimited));
  }
  return least;
}

// Whether GPUs that never waited for anything would be too slow or too dear already.
bool is_hopeless(const DeviceEstimate& device, double usd_h, const Schedule& schedule, const SearchRequest& request) {
  const Target& target = request.target;
  const double work = static_cast<double>(schedule.samples.value_or(0)) * schedule.epochs;
  const double per_s = device.combined_per_s * (1 + 1e-9); // for rounding
  const double hours = work / per_s / seconds_per_hour;
  if ((target.minimize == Objective::cost ? hours * usd_h : hours) > request.ceiling) {
    return true;
  }
  const double tested = factor_at(device.spread, -normal_quantile(target.confidence));
  return hours / tested > target.deadline_hours.value_or(unlimited) ||
         hours / tested * usd_h > target.budget_usd.value_or(unlimited) || per_s * tested < target.samples_per_s.value_or(0);
}

// `menus` are those of one cloud.
class TypeBuilder {
public:
  TypeBuilder(const Job& job, Steps& steps, const SearchRequest& request, const std::vector<const Menu*>& menus)
      : job_(job), steps_(steps), request_(request), menus_(menus), formats_{own_format(job.input)} {
    std::ranges::copy_if(placements, std::back_inserter(placements_), [&](Placement placement) {
      return allows(request.filters, placement) && !why_not_placed(job.input, placement);
    });
    if (allows(request.filters, Change::records) && converts(job.input, DataFormat::records)) {
      formats_.push_back(DataFormat::records);
    }
  }

  MachineType of(const Instance& instance) {
    add(instance, placements_);
    type_.lowest_usd_h = least_usd_h(type_.sales.back());
    return std::move(type_);
  }

  // Helpers are for shapes that cannot grow, so none is tried with these.
  MachineType of(const ShapeRule& rule) {
    const Filters& filters = request_.filters;
    const Cloud& cloud = *menus_.front()->cloud;
    const bool wanted = allows(filters.clouds, cloud.name) && allows(filters.gpus, rule.gpu) &&
        has_wanted_memory(job_, filters, rule.gpu) && allows(filters.instances, series_of(rule));
    const Training* sized_for = wanted ? hungriest(rule) : nullptr;
    for (const Placement placement : placements_) {
      if (sized_for != nullptr && placement != Placement::remote) {
        for (const Instance& shape : type_.shapes.emplace_back(shapes_for(job_, *sized_for, cloud, rule, placement))) {
          add(shape, {placement});
        }
      }
    }
    return std::move(type_);
  }

private:
  // Of the recipes that fit its GPUs, the one that needs the most input.
  const Training* hungriest(const ShapeRule& rule) {
    const Gpu* gpu = find_gpu(*job_.catalog, rule.gpu);
    if (gpu == nullptr) {
      return nullptr;
    }
    const Instance host{.gpus = rule.gpus};
    const Training* best = request_.ceiling ? nullptr : menus_.front()->trainings.front();
    double most_per_s = 0;
    for (const Menu* menu : menus_) {
      for (const Training* training : menu->trainings) {
        const DeviceEstimate device = steps_.on(*training, *gpu, host, 1);
        // One that does not fit on a node may on several, if it is sharded.
        const bool could_fit = can_run(*gpu, training->recipe) && (device.needed_gib <= gpu->memory_gib ||
            steps_.on(*training, *gpu, host, request_.filters.max_nodes).needed_gib <= gpu->memory_gib || training->recipe.global_batch);
        if (could_fit && device.compute_per_s > most_per_s) {
          most_per_s = device.compute_per_s;
          best = training;
        }
      }
    }
    return best;
  }

  void add(const Instance& instance, const std::vector<Placement>& open) {
    for (const Menu* menu : menus_) {
      std::vector<Sale>& sales = type_.sales.emplace_back();
      const Constraint unmet = find_sales(job_, request_.filters, *menu, instance, sales);
      if (type_.instance == nullptr) {
        type_.instance = &instance;
        type_.stopped_by = unmet;
      }
      type_.stopped_by = std::max(type_.stopped_by, unmet);
      if (unmet == Constraint::none) {
        add_branches({menu, &instance, sales}, open);
      }
    }
  }

  void add_branches(Branch branch, const std::vector<Placement>& open) {
    const Instance& instance = *branch.instance;
    const Gpu& gpu = *find_gpu(*job_.catalog, instance.gpu);
    const double usd_h = least_usd_h(branch.sales);
    for (const Training* training : branch.menu->trainings) {
      branch.training = training;
      for (int nodes = 1; nodes <= request_.filters.max_nodes; ++nodes) {
        if (nodes > 1 && global_batch_on(*training, instance.gpus * nodes) > branch.menu->max_global_batch) {
          break;
        }
        branch.nodes = nodes;
        const DeviceEstimate device = steps_.on(*training, gpu, instance, nodes);
        if (!request_.ceiling || !is_hopeless(device, nodes * usd_h, job_.schedule, request_)) {
          add_placements(branch, device, open);
        }
      }
    }
  }

  void add_placements(Branch branch, const DeviceEstimate& device, const std::vector<Placement>& open) {
    for (const Placement placement : open) {
      branch.placement = placement;
      branch.device = placed(job_.input, device, placement, branch.instance->gpus * branch.nodes);
      if (request_.ceiling && check_device_fit(job_.input, config_of(branch), branch.device, branch.menu->max_global_batch).constraint != Constraint::none) {
        continue;
      }
      for (const DataFormat format : formats_) {
        branch.format = format;
        if (placement != Placement::remote || helper_needs(job_, branch).front() > 0) {
          type_.branches.push_back(branch);
        }
      }
    }
  }

  const Job& job_;
  Steps& steps_;
  const SearchRequest& request_;
  const std::vector<const Menu*>& menus_;
  std::vector<DataFormat> formats_;
  std::vector<Placement> placements_;
  MachineType type_;
};

// By the size of the boot disk that they need.
std::map<double, std::vector<const Training*>> trainings_of(const Job& job, Steps& steps, const SearchRequest& request) {
  std::map<double, std::vector<const Training*>> groups;
  for (const Recipe& recipe : request.recipes.empty() ? std::vector{job.training.recipe} : request.recipes) {
    const Training& training = steps.training(recipe);
    groups[boot_disk_gib(training.files, job.calibration->assumptions)].push_back(&training);
  }
  return groups;
}

} // namespace

int max_global_batch(const Job& job, const Filters& filters) {
  const int models_own = job.profile.model ? job.profile.model->max_global_batch : max_batch;
  return filters.max_global_batch.value_or(job.training.recipe.global_batch.value_or(models_own));
}

Space space_of(const Job& job, Steps& steps, const SearchRequest& request) {
  struct Entry {
    const std::vector<const Menu*>* menus;
const Instance* instance;
    const ShapeRule* rule;
  };
  Space space;
  std::vector<Entry> entries;
  const auto groups = trainings_of(job, steps, request);
std::list<std::vector<const Menu*>> by_cloud;
for (const Cloud& cloud : job.catalog->clouds) {
std::vector<const Menu*>& menus = by_cloud.emplace_back();
for (const auto& [disk_gib, trainings] : groups) {
menus.push_back(&space.menus.emplace_back(Menu{&cloud, trainings}));
}
    for (const Instance& instance : cloud.instances) {
      entries.push_back({&menus, &instance, nullptr});
    }
    for (const ShapeRule& rule : cloud.shape_rules) {
      entries.push_back({&menus, nullptr, &rule});
    }
  }
  tbb::parallel_for_each(space.menus, [&](Menu& menu) { fill_menu(job, request.filters, menu); });
  space.types.resize(entries.size());
  tbb::parallel_for(std::size_t{0}, entries.size(), [&](std::size_t i) {
    const Entry& entry = entries[i];
    TypeBuilder builder(job, steps, request, *entry.menus);
    space.types[i] =
        entry.rule != nullptr ? builder.of(*entry.rule) : builder.of(*entry.instance);
  });
  std::erase_if(space.types, [](const MachineType& type) { return type.instance == nullptr; });
  // Sales, tiers and helpers are sorted too, so from here on nothing can depend on the catalog's
  // order.
  std::ranges::sort(space.types, {}, [](const MachineType& type) {
    const bool open = !type.branches.empty();
    return std::tuple(std::string_view(type.instance->name), type.shapes.size(),
                      type.stopped_by,
                      open ? std::string_view(type.branches.front().menu->cloud->name) : "");
  });
  return space;
}

} // namespace advisor
