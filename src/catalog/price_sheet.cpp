#include "advisor/catalog/price_sheet.hpp"

#include "advisor/catalog/custom_shape.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace {

void set_figure(const Cloud& cloud, Instance& instance, const std::string& region,
                const PriceSheet& sheet, double value) {
  if (sheet.figure == Figure::stock) {
    if (instance.stock.as_of <= sheet.origin.as_of) {
      instance.stock = {value == 0, sheet.origin.as_of};
    }
    return;
  }
  auto offer = std::ranges::find(instance.offers, region, &Offer::region);
  if (sheet.figure == Figure::interruptions) {
    if (offer != instance.offers.end()) {
      offer->most_interrupted = value < 1 ? std::optional(value) : std::nullopt;
    }
    return;
  }
  if (offer == instance.offers.end()) {
    offer = instance.offers.insert(offer, {region});
  }
  const Market market = market_of(sheet.figure);
  if (!usd_per_hour(*offer, market) ||
      gives_way(origin_of(cloud, *offer, market), sheet.origin.as_of)) {
    *offer.*slot_of(market).usd_h = value;
    *offer.*slot_of(market).origin = cloud.price_origins.size() - 1;
  }
}

void set_parts(const Cloud& cloud, ShapeRule& rule, const PriceSheet& sheet) {
  const bool spot = sheet.figure == Figure::spot;
  for (const auto& [name, part] : shape_parts) {
    const auto regions = sheet.values.find(part_name(rule, name));
    if (regions == sheet.values.end()) {
      continue;
    }
    for (ShapePrice& price : rule.prices) {
      std::optional<PartPrices>& parts = spot ? price.spot : price.on_demand;
      std::size_t& origin = spot ? price.spot_origin : price.on_demand_origin;
      const auto value = regions->second.find(price.region);
      if (parts && value != regions->second.end() &&
          gives_way(cloud.price_origins.at(origin), sheet.origin.as_of)) {
        *parts.*part = value->second;
        origin = cloud.price_origins.size() - 1;
      }
    }
  }
}

void apply_sheet(Cloud& cloud, const PriceSheet& sheet) {
  cloud.price_origins.push_back(sheet.origin);
  for (Instance& instance : cloud.instances) {
    if (const auto regions = sheet.values.find(instance.name); regions != sheet.values.end()) {
      for (const auto& [region, value] : regions->second) {
        set_figure(cloud, instance, region, sheet, value);
      }
    }
  }
  for (ShapeRule& rule : cloud.shape_rules) {
    set_parts(cloud, rule, sheet);
  }
}

PriceSheet read_sheet(const JsonView& json) {
  PriceSheet sheet;
  sheet.cloud = json["cloud"].text();
  sheet.figure = json["figure"].name<Figure>();
  sheet.origin.source = json["source"].text();
  sheet.origin.as_of = json["as_of"].date();
  const double least = sheet.figure == Figure::stock ? 0 : least_usd_h;
  const double most = is_price(sheet.figure) ? most_usd_h : 1;
  for (const auto& [item, regions] : json["values"].members()) {
    for (const auto& [region, value] : regions.members()) {
      sheet.values[item][region] = value.number(least, most);
    }
  }
  return sheet;
}

Json sheet_json(const PriceSheet& sheet) {
  Json items = Json::object();
  for (const auto& [item, regions] : sheet.values) {
    Json values = Json::object();
    for (const auto& [region, value] : regions) {
      values.set(region, value);
    }
    items.set(item, values);
  }
  return Json::object({{"cloud", sheet.cloud},
                       {"figure", sheet.figure},
                       {"source", sheet.origin.source},
                       {"as_of", sheet.origin.as_of},
                       {"values", items}});
}

} // namespace

std::string part_name(const ShapeRule& rule, std::string_view part) {
  return fmt::format("{}/{}/{}", series_of(rule), rule.gpu, part);
}

double interruption_edge(std::string_view band) {
  const auto edge = band.find_first_of("<-");
  return edge == std::string_view::npos
             ? 1
             : std::clamp(decimal_number(trim(band.substr(edge + 1, band.find('%') - edge - 1)))
                                  .value_or(100) /
                              100,
                          1e-4, 1.0);
}

std::optional<double> figure_of(const Instance& instance, const Offer& offer, Figure figure) {
  if (figure == Figure::stock) {
    return instance.stock.is_sold_out ? 0 : 1;
  }
  return is_price(figure) ? usd_per_hour(offer, market_of(figure))
                          : offer.most_interrupted.value_or(1);
}

void apply_sheets(Catalog& catalog, const std::vector<PriceSheet>& sheets) {
  // Prices first, since they can add the offer that a band belongs to.
  for (const bool bands : {false, true}) {
    for (const PriceSheet& sheet : sheets) {
      const auto cloud = std::ranges::find(catalog.clouds, sheet.cloud, &Cloud::name);
      if (cloud != catalog.clouds.end() && (sheet.figure == Figure::interruptions) == bands) {
        apply_sheet(*cloud, sheet);
      }
    }
  }
}

void add_sheet(std::vector<PriceSheet>& sheets, PriceSheet sheet) {
  for (PriceSheet& old : sheets) {
    if (old.cloud != sheet.cloud || old.figure != sheet.figure) {
      continue;
    }
    const bool same_origin =
        old.origin.source == sheet.origin.source && old.origin.as_of == sheet.origin.as_of;
    for (auto& [item, regions] : old.values) {
      if (const auto fresh = sheet.values.find(item); fresh != sheet.values.end()) {
        std::erase_if(regions,
                      [&](const auto& entry) { return fresh->second.contains(entry.first); });
      }
      if (same_origin && !regions.empty()) {
        sheet.values[item].merge(regions);
      }
    }
    std::erase_if(old.values, [](const auto& entry) { return entry.second.empty(); });
  }
  sheets.push_back(std::move(sheet));
  std::erase_if(sheets, [](const PriceSheet& kept) { return kept.values.empty(); });
}

Json to_json(const std::vector<PriceSheet>& sheets) {
  return Json::object(
      {{"schema_version", schema_version}, {"sheets", Json::array(sheets, sheet_json)}});
}

std::vector<PriceSheet> read_sheets(const JsonView& json) {
  std::vector<PriceSheet> sheets;
  for (const JsonView& item : json["sheets"].items()) {
    sheets.push_back(read_sheet(item));
  }
  return sheets;
}

} // namespace advisor
