#include "advisor/catalog/custom_shape.hpp"

#include "advisor/base/error.hpp"
#include "advisor/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>

namespace advisor {
namespace {

constexpr double mib_per_gib = 1024;

const Instance* nearest_to(int vcpus, std::span<const Instance* const> shapes) {
  const auto nearest = std::ranges::min_element(shapes, {}, [&](const Instance* shape) {
    return std::tuple(shape->vcpus > vcpus, std::abs(shape->vcpus - vcpus), shape->cpu.speed,
                      std::string_view(shape->name));
  });
  return nearest == shapes.end() ? nullptr : *nearest;
}

Finding limits_of(const ShapeRule& rule) {
  return {"shape-rule",
          {{"gpus", rule.gpus},
           {"gpu", rule.gpu},
           {"several", rule.min_vcpus != rule.max_vcpus},
           {"max_vcpus", rule.max_vcpus},
           {"min_gib", rule.min_ram_gib},
           {"max_gib", rule.max_ram_gib},
           {"min_gib_each", rule.min_ram_gib_per_vcpu},
           {"max_gib_each", rule.max_ram_gib_per_vcpu},
           {"step_mib", rule.ram_step_gib * mib_per_gib}}};
}

} // namespace

std::string series_of(const ShapeRule& rule) { return rule.family + "-custom"; }

bool sells_vcpus(const ShapeRule& rule, int vcpus) {
  return vcpus >= rule.min_vcpus && vcpus <= rule.max_vcpus && (vcpus == 1 || vcpus % 2 == 0);
}

std::optional<double> sold_ram_gib(const ShapeRule& rule, int vcpus, double wanted_gib) {
  const double least = std::max({wanted_gib, rule.min_ram_gib, rule.min_ram_gib_per_vcpu * vcpus});
  const double ram_gib = std::ceil(least / rule.ram_step_gib - 1e-9) * rule.ram_step_gib;
  const bool sold = ram_gib <= std::min(rule.max_ram_gib, rule.max_ram_gib_per_vcpu * vcpus);
  return sold ? std::optional(ram_gib) : std::nullopt;
}

std::vector<const Instance*> fixed_shapes_of(const Cloud& cloud, const ShapeRule& rule) {
  std::vector<const Instance*> shapes;
  for (const Instance& shape : cloud.instances) {
    if (shape.gpus == rule.gpus && shape.gpu == rule.gpu && shape.family == rule.family &&
        shape.series.empty()) {
      shapes.push_back(&shape);
    }
  }
  return shapes;
}

std::optional<Instance> custom_shape(std::span<const Instance* const> fixed_shapes,
                                     const ShapeRule& rule, int vcpus, double ram_gib) {
  const Instance* fixed = nearest_to(vcpus, fixed_shapes);
  if (fixed == nullptr) {
    return std::nullopt;
  }
  Instance shape = *fixed;
  shape.series = series_of(rule);
  shape.machine_type = fmt::format("{}-{}-{:.0f}", shape.series, vcpus, ram_gib * mib_per_gib);
  shape.name = shape.machine_type + rule.suffix;
  shape.vcpus = vcpus;
  shape.ram_gib = ram_gib;
  for (double* link : {&shape.network_gbps, &shape.block_mib_s, &shape.block_iops}) {
    *link *= std::min(1.0, vcpus / fixed->vcpus);
  }
  shape.assumed.push_back({"custom_price", rule.price_note});
  const double added_gib = std::max(0.0, ram_gib - rule.included_ram_gib_per_vcpu * vcpus);
  const auto usd_h = [&](const std::optional<PartPrices>& parts) {
    return parts ? std::optional(rule.gpus * parts->gpu + vcpus * parts->vcpu +
                                 added_gib * parts->gib)
                 : std::nullopt;
  };
  shape.offers.clear();
  for (const ShapePrice& price : rule.prices) {
    if (find_offer(*fixed, price.region) != nullptr) {
      shape.offers.push_back({price.region, usd_h(price.on_demand), usd_h(price.spot),
                              price.on_demand_origin, price.spot_origin});
    }
  }
  return shape;
}

void add_custom_shape(Catalog& catalog, std::string_view name) {
  const std::string typed = lower(trim(name));
  const std::string suffix = typed.substr(std::min(typed.find('+'), typed.size()));
  const std::vector<std::string> words = split(typed.substr(0, typed.find('+')), '-');
  const auto named_vcpus = words.size() == 4 ? whole_number(words[2]) : std::nullopt;
  const auto ram_mib = words.size() == 4 ? whole_number(words[3]) : std::nullopt;
  if (!named_vcpus || !ram_mib) {
    return;
  }
  const auto vcpus = static_cast<int>(std::min<std::int64_t>(*named_vcpus, 1'000'000));
  const double ram_gib = static_cast<double>(*ram_mib) / mib_per_gib;
  std::vector<Finding> broken;
  bool sold = false;
  for (Cloud& cloud : catalog.clouds) {
    for (const ShapeRule& rule : cloud.shape_rules) {
      if (series_of(rule) != words[0] + "-" + words[1] ||
          (!suffix.empty() && suffix != lower(rule.suffix))) {
        continue;
      }
      const bool allowed =
          sells_vcpus(rule, vcpus) && sold_ram_gib(rule, vcpus, ram_gib) == ram_gib;
      const auto shape =
          allowed ? custom_shape(fixed_shapes_of(cloud, rule), rule, vcpus, ram_gib) : std::nullopt;
      sold = sold || shape;
      if (!shape) {
        broken.push_back(limits_of(rule));
      } else if (find_instance(cloud, shape->name) == nullptr) {
        cloud.instances.push_back(*shape);
      }
    }
  }
  if (!sold && !broken.empty()) {
    throw InputError({"shape-not-sold", {{"name", name}, {"rules", broken}}});
  }
}

} // namespace advisor
