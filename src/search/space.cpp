#include "advisor/search/space.hpp"

#include "advisor/catalog/custom_shape.hpp"
#include "advisor/cost/paid_time.hpp"
#include "advisor/perf/checkpoint.hpp"
#include "advisor/perf/input/preprocessing.hpp"
#include "advisor/search/shapes.hpp"
#include "menu.hpp"
#include "options.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_for_each.h>

#include <algorithm>

namespace advisor {
namespace {

// Recipes, each with the menu of one cloud that suits its boot disk.
using Choices = std::vector<std::pair<const Menu*, std::vector<RecipeChooser*>>>;

// Machines whose GPUs never wait for anything.
struct Ideal {
  double per_s = 0;
  double tested = 1; // their rate at the target's confidence, over the middle one
  double usd_h = 0;
  double startup_usd_h = 0; // of the fewest nodes, where their count is still open
  double data_usd = 0;
  const Instance* instance = nullptr; // for its discounts
  int nodes = 1;
};

// Of the list price, the least that these hours of all nodes could cost, however few share them.
double least_paid_share(const Ideal& ideal, double hours) {
  const double all_hours = hours * ideal.nodes;
  return ideal.instance != nullptr && ideal.instance->sustained_use && all_hours > 0
             ? least_discounted_hours(*ideal.instance->sustained_use, all_hours) / all_hours
             : 1;
}

// Whether even those would be too slow or too dear.
bool is_hopeless(const Ideal& ideal, const Schedule& schedule, const SearchRequest& request) {
  constexpr double margin = 1 + 1e-9; // for rounding
  const Target& target = request.target;
  const double work = static_cast<double>(schedule.samples.value_or(0)) * schedule.epochs;
  const double per_s = ideal.per_s * margin;
  const double hours = work / per_s / seconds_per_hour;
  const double startup_hours = work > 0 ? schedule.startup_hours : 0;
  const auto usd_for = [&](double running) {
    return running * ideal.usd_h * least_paid_share(ideal, running);
  };
  const double startup_share = ideal.instance != nullptr && ideal.instance->sustained_use
                                   ? ideal.instance->sustained_use->back()
                                   : 1;
  const double least =
      target.minimize == Objective::cost
          ? schedule.trials * (usd_for(hours) +
                               startup_hours * ideal.startup_usd_h * startup_share + ideal.data_usd)
          : hours + startup_hours;
  return least / margin > request.ceiling.value_or(unlimited) ||
         hours / ideal.tested > target.deadline_hours.value_or(unlimited) ||
         schedule.trials * usd_for(hours / ideal.tested) > target.budget_usd.value_or(unlimited) ||
         per_s * ideal.tested < target.samples_per_s.value_or(0);
}

class TypeBuilder {
public:
  TypeBuilder(const Job& job, const SearchRequest& request, const Choices& choices)
      : job_(job), request_(request), choices_(choices),
        z_(-normal_quantile(request.target.confidence)), formats_{own_format(job.input)} {
    std::ranges::copy_if(placements, std::back_inserter(placements_), [&](Placement placement) {
      return allows(request.filters, placement) && !why_not_placed(job.input, placement);
    });
    if (allows(request.filters, Change::records) && converts(job.input, DataFormat::records)) {
      formats_.push_back(DataFormat::records);
    }
  }

  MachineType of(const Instance& instance) {
    add(instance, placements_);
    for (const Sale& sale : type_.sales.back()) {
      type_.lowest_usd_h =
          std::min(type_.lowest_usd_h, usd_per_hour(*sale.offer, sale.market).value_or(unlimited));
    }
    return std::move(type_);
  }

  // Helpers are for shapes that cannot grow, so none is tried with these.
  MachineType of(const ShapeRule& rule) {
    const Filters& filters = request_.filters;
    const Cloud& cloud = *choices_.front().first->cloud;
    const bool wanted = allows(filters.clouds, cloud.name) && allows(filters, rule) &&
                        has_wanted_memory(*job_.catalog, filters, rule.gpu);
    const Training* sized_for = wanted ? hungriest(cloud, rule) : nullptr;
    for (const Placement placement : placements_) {
      if (sized_for != nullptr && placement != Placement::remote) {
        for (const Instance& shape :
             type_.shapes.emplace_back(shapes_for(job_, *sized_for, cloud, rule, placement))) {
          add(shape, {placement});
        }
      }
    }
    return std::move(type_);
  }

private:
  // Of the recipes that fit its GPUs, the one that needs the most input.
  [[nodiscard]] const Training* hungriest(const Cloud& cloud, const ShapeRule& rule) const {
    const Gpu* gpu = find_gpu(*job_.catalog, rule.gpu);
    const auto host =
        custom_shape(fixed_shapes_of(cloud, rule), rule, rule.max_vcpus, rule.max_ram_gib);
    if (gpu == nullptr || !host) {
      return nullptr;
    }
    const Training* best = &choices_.front().second.front()->own();
    double most_per_s = 0;
    for (const auto& [menu, choosers] : choices_) {
      for (RecipeChooser* chooser : choosers) {
        for (const auto& [training, device] :
             chooser->choose(*gpu, *host, 1, request_.exhaustive)) {
          if (device.needed_gib <= gpu->memory_gib && device.compute_per_s > most_per_s) {
            most_per_s = device.compute_per_s;
            best = training;
          }
        }
      }
    }
    return best;
  }

  void add(const Instance& instance, const std::vector<Placement>& open) {
    for (const auto& [menu, choosers] : choices_) {
      std::vector<Sale>& sales = type_.sales.emplace_back();
      const Constraint unmet = find_sales(job_, request_.filters, *menu, instance, sales);
      if (type_.instance == nullptr) {
        type_.instance = &instance;
        type_.stopped_by = unmet;
      }
      type_.stopped_by = std::max(type_.stopped_by, unmet);
      if (unmet == Constraint::none) {
        add_branches({menu, &instance, sales}, choosers, open);
      }
    }
  }

  void add_branches(Branch branch, const std::vector<RecipeChooser*>& choosers,
                    const std::vector<Placement>& open) {
    const Instance& instance = *branch.instance;
    const Gpu& gpu = *find_gpu(*job_.catalog, instance.gpu);
    std::map<double, double> usd_h_by_data_usd; // the lowest
    for (const Sale& sale : request_.ceiling ? branch.sales : std::span<const Sale>()) {
      double& usd_h =
          usd_h_by_data_usd.try_emplace(sale.site->least_data_usd, unlimited).first->second;
      usd_h = std::min(usd_h, usd_per_hour(*sale.offer, sale.market).value_or(unlimited));
    }
    const auto is_hopeless_at = [&](int nodes, double per_s, double tested) {
      return request_.ceiling && std::ranges::all_of(usd_h_by_data_usd, [&](const auto& prices) {
               const double usd_h = nodes * prices.second;
               return is_hopeless({per_s, tested, usd_h, usd_h, prices.first, &instance, nodes},
                                  job_.schedule, request_);
             });
    };
    const double most_nodes =
        std::min<double>(request_.filters.max_nodes,
                         std::ranges::max(branch.sales, {}, &Sale::most_nodes).most_nodes);
    for (RecipeChooser* chooser : choosers) {
      const double most_per_s =
          request_.ceiling ? instance.gpus * chooser->bound(gpu).per_s : unlimited;
      for (branch.nodes = 1; branch.nodes <= most_nodes; ++branch.nodes) {
        if (is_hopeless_at(branch.nodes, branch.nodes * most_per_s, z_ > 0 ? unlimited : 1)) {
          continue;
        }
        for (const auto& [training, device] :
             chooser->choose(gpu, instance, branch.nodes, request_.exhaustive)) {
          branch.training = training;
          const bool too_many =
              branch.nodes > 1 && global_batch_of(device.batching) > branch.menu->max_global_batch;
          if (!too_many &&
              !is_hopeless_at(branch.nodes, device.combined_per_s, factor_at(device.spread, z_))) {
            add_placements(branch, device, open);
          }
        }
      }
    }
  }

  void add_placements(Branch branch, const DeviceEstimate& device,
                      const std::vector<Placement>& open) {
    for (const Placement placement : open) {
      if (is_on_gpu(placement) && is_amd(*device.gpu)) {
        continue;
      }
      branch.placement = placement;
      branch.device = placed(job_.input, device, placement, branch.instance->gpus * branch.nodes);
      if (request_.ceiling && check_device_fit(job_.input, config_of(branch), branch.device,
                                               branch.menu->max_global_batch)
                                      .constraint != Constraint::none) {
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
  const SearchRequest& request_;
  const Choices& choices_;
  double z_;
  std::vector<DataFormat> formats_;
  std::vector<Placement> placements_;
  MachineType type_;
};

// An instance type, or a rule for custom shapes.
struct Entry {
  const Choices* choices = nullptr;
  const Instance* instance = nullptr; // of a rule, a fixed shape of its family, if there is one
  const ShapeRule* rule = nullptr;
};

// Those whose kernels alone, on the entry's GPUs at its lowest price, could get under the ceiling.
Choices hopeful_choices(const Job& job, const SearchRequest& request, const Entry& entry,
                        double usd_h) {
  const Gpu* gpu =
      usd_h == unlimited
          ? nullptr
          : find_gpu(*job.catalog, entry.rule != nullptr ? entry.rule->gpu : entry.instance->gpu);
  if (gpu == nullptr) {
    return {};
  }
  const int nodes = request.filters.max_nodes;
  const double gpus = nodes * (entry.rule != nullptr ? entry.rule->gpus : entry.instance->gpus);
  const double tested = request.target.confidence < 0.5 ? unlimited : 1;
  Choices hopeful;
  for (const auto& [menu, choosers] : *entry.choices) {
    const double data_usd = menu->least_data_usd;
    std::vector<RecipeChooser*> kept;
    std::ranges::copy_if(choosers, std::back_inserter(kept), [&](RecipeChooser* chooser) {
      const GpuBound bound = chooser->bound(*gpu);
      return bound.could_fit && !is_hopeless({gpus * bound.per_s, tested, nodes * usd_h, usd_h,
                                              data_usd, entry.instance, nodes},
                                             job.schedule, request);
    });
    if (!kept.empty()) {
      hopeful.emplace_back(menu, std::move(kept));
    }
  }
  return hopeful;
}

// For each cloud, in the catalog's order.
std::vector<Choices> choices_of(const Job& job, SearchCache& cache, const SearchRequest& request) {
  std::map<double, std::vector<RecipeChooser*>> by_disk;
  for (const Recipe& recipe :
       request.recipes.empty() ? std::vector{job.training.recipe} : request.recipes) {
    const Freedom freedom = freedom_of(job, request.filters, recipe);
    RecipeChooser& chooser = cache.choosers
                                 .try_emplace({recipe, freedom}, job, recipe, freedom,
                                              max_global_batch(job, request.filters))
                                 .first->second;
    by_disk[boot_disk_gib(chooser.own().files, job.calibration->assumptions)].push_back(&chooser);
  }
  std::vector<Choices> all;
  std::vector<Menu*> blank;
  for (const Cloud& cloud : job.catalog->clouds) {
    Choices& choices = all.emplace_back();
    for (const auto& [disk_gib, choosers] : by_disk) {
      // A smaller batch leaves a helper room for more workers, so its bound holds for a larger one.
      const RecipeChooser* lightest = std::ranges::min(choosers, {}, &RecipeChooser::least_batch);
      const int batch = allows(request.filters, Change::remote)
                            ? std::min(lightest->least_batch(), job.training.usual_batch)
                            : 0;
      const auto [entry, is_new] = cache.menus.try_emplace(
          {&cloud, disk_gib, batch}, Menu{&cloud, lightest->own().files, batch});
      if (is_new) {
        blank.push_back(&entry->second);
      }
      choices.emplace_back(&entry->second, choosers);
    }
  }
  tbb::parallel_for_each(blank, [&](Menu* menu) { fill_menu(job, request.filters, *menu); });
  return all;
}

} // namespace

int max_global_batch(const Job& job, const Filters& filters) {
  const int models_own = job.profile.model ? job.profile.model->max_global_batch : max_batch;
  return filters.max_global_batch.value_or(job.training.recipe.global_batch.value_or(models_own));
}

Space space_of(const Job& job, SearchCache& cache, const SearchRequest& request) {
  const std::vector<Choices> by_cloud = choices_of(job, cache, request);
  std::vector<Entry> entries;
  for (const Choices& choices : by_cloud) {
    const Cloud& cloud = *choices.front().first->cloud;
    for (const Instance& instance : cloud.instances) {
      entries.push_back({&choices, &instance, nullptr});
    }
    for (const ShapeRule& rule : cloud.shape_rules) {
      const auto kin = std::ranges::find(cloud.instances, rule.family, &Instance::family);
      entries.push_back({&choices, kin != cloud.instances.end() ? &*kin : nullptr, &rule});
    }
  }
  std::vector<double>& least_prices = cache.least_usd_h[request.filters.markets];
  const bool is_priced = !least_prices.empty();
  least_prices.resize(entries.size());
  std::vector<std::unique_ptr<MachineType>> built(entries.size());
  tbb::parallel_for(std::size_t{0}, entries.size(), [&](std::size_t i) {
    const Entry& entry = entries[i];
    const Menu& menu = *entry.choices->front().first;
    if (!is_priced) {
      least_prices[i] = entry.rule != nullptr ? least_usd_h(menu, request.filters, *entry.rule)
                                              : least_usd_h(menu, request.filters, *entry.instance);
    }
    const Choices choices =
        request.ceiling ? hopeful_choices(job, request, entry, least_prices[i]) : *entry.choices;
    if (!choices.empty()) {
      TypeBuilder builder(job, request, choices);
      built[i] = std::make_unique<MachineType>(entry.rule != nullptr ? builder.of(*entry.rule)
                                                                     : builder.of(*entry.instance));
    }
  });
  std::erase_if(built,
                [](const auto& type) { return type == nullptr || type->instance == nullptr; });
  // Sales, tiers and helpers are sorted too, so from here on nothing can depend on the catalog's
  // order.
  std::ranges::sort(built, {}, [](const std::unique_ptr<MachineType>& made) {
    const MachineType& type = *made;
    const bool open = !type.branches.empty();
    return std::tuple(std::string_view(type.instance->name), type.shapes.size(), type.stopped_by,
                      open ? std::string_view(type.branches.front().menu->cloud->name) : "");
  });
  Space space;
  space.types.reserve(built.size());
  for (const std::unique_ptr<MachineType>& type : built) {
    space.types.push_back(std::move(*type));
  }
  return space;
}

} // namespace advisor
