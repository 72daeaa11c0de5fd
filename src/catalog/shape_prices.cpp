#include "shape_prices.hpp"

#include "advisor/base/regression.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace advisor {
namespace {

constexpr std::size_t least_shapes = 5; // one more than the fit has terms
constexpr double most_residual = 0.005; // of the mean price

// The fixed shapes with one model of GPU, in one region and market.
struct Shapes {
  std::vector<std::vector<double>> parts; // in the order of `shape_parts`
  std::vector<double> shipped_usd_h;
  std::vector<double> updated_usd_h;
};

// By the day on which they were updated.
std::map<std::string, Shapes> updated_shapes(const Cloud& shipped, const Cloud& updated,
                                             const ShapeRule& rule, const std::string& region,
                                             Figure figure) {
  std::map<std::string, Shapes> by_day;
  for (std::size_t i = 0; i < shipped.instances.size(); ++i) {
    const Instance& fixed = shipped.instances[i];
    const Offer* before =
        fixed.family == rule.family && fixed.gpu == rule.gpu ? find_offer(fixed, region) : nullptr;
    const auto shipped_usd_h = usd_per_hour(before, market_of(figure));
    if (!shipped_usd_h) {
      continue;
    }
    const Offer& after = *find_offer(updated.instances.at(i), region);
    const std::size_t origin = after.*slot_of(market_of(figure)).origin;
    if (origin >= shipped.price_origins.size()) {
      Shapes& shapes = by_day[updated.price_origins.at(origin).as_of];
      shapes.parts.push_back({fixed.gpus, fixed.vcpus,
                              fixed.ram_gib - (rule.included_ram_gib_per_vcpu * fixed.vcpus)});
      shapes.shipped_usd_h.push_back(*shipped_usd_h);
      shapes.updated_usd_h.push_back(usd_per_hour(after, market_of(figure)).value_or(0));
    }
  }
  return by_day;
}

// Empty where the shapes' prices are no sum of parts.
std::optional<PartPrices> moved(PartPrices parts, const Shapes& shapes) {
  if (shapes.parts.size() < least_shapes) {
    return std::nullopt;
  }
  const LinearFit before = fit_linear(shapes.parts, shapes.shipped_usd_h);
  const LinearFit after = fit_linear(shapes.parts, shapes.updated_usd_h);
  const double mean_usd_h = std::reduce(shapes.updated_usd_h.begin(), shapes.updated_usd_h.end()) /
                            static_cast<double>(shapes.parts.size());
  for (std::size_t i = 0; i < shape_parts.size(); ++i) {
    double& usd_h = parts.*shape_parts.at(i).second;
    usd_h *= before.slopes[i] > 0 ? after.slopes[i] / before.slopes[i] : 1;
    if (std::isnan(usd_h) || usd_h < least_usd_h || usd_h > most_usd_h) {
      return std::nullopt;
    }
  }
  return after.residual_sd <= most_residual * mean_usd_h ? std::optional(parts) : std::nullopt;
}

} // namespace

std::vector<PriceSheet> follow_fixed_shapes(const Cloud& shipped, const Cloud& updated) {
  std::vector<PriceSheet> sheets;
  for (const ShapeRule& rule : shipped.shape_rules) {
    for (const ShapePrice& price : rule.prices) {
      for (const Figure figure : {Figure::on_demand, Figure::spot}) {
        const auto& listed = figure == Figure::spot ? price.spot : price.on_demand;
        const auto by_day = updated_shapes(shipped, updated, rule, price.region, figure);
        const auto parts =
            listed && !by_day.empty() ? moved(*listed, by_day.rbegin()->second) : std::nullopt;
        if (!parts) {
          continue;
        }
        PriceSheet sheet{
            shipped.name, figure, {in_words({"fixed-shape-prices"}), by_day.rbegin()->first}};
        for (const auto& [name, part] : shape_parts) {
          sheet.values[part_name(rule, name)][price.region] = *parts.*part;
        }
        add_sheet(sheets, std::move(sheet));
      }
    }
  }
  return sheets;
}

} // namespace advisor
