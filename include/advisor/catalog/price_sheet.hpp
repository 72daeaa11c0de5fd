#pragma once

// Downloaded prices, as they are kept between runs and laid over the shipped catalog.

#include "advisor/base/json.hpp"
#include "advisor/catalog/catalog.hpp"

#include <array>
#include <map>

namespace advisor {

// A market's price; the upper edge of the share of spot machines lost in a month, which is 1 where
// it is open; or 1 for a machine in stock and 0 for one that is sold out.
enum class Figure : std::uint8_t { on_demand, spot, flex, block, interruptions, stock };
constexpr auto spellings(Figure /*tag*/) {
  return std::to_array<std::string_view>(
      {"on-demand", "spot", "flex", "block", "interruptions", "stock"});
}

inline bool is_price(Figure figure) { return figure < Figure::interruptions; }
inline Market market_of(Figure price) { return static_cast<Market>(price); }
inline Figure figure_of(Market market) { return static_cast<Figure>(market); }

inline constexpr double least_usd_h = 1e-6;
inline constexpr double most_usd_h = 1e4;

// One figure from one source on one day.
struct PriceSheet {
  std::string cloud;
  Figure figure = Figure::on_demand;
  PriceOrigin origin;
  // By instance or part of a custom shape, then by region.
  std::map<std::string, std::map<std::string, double>> values;
};

inline constexpr std::array shape_parts = {std::pair{"gpu", &PartPrices::gpu},
                                           std::pair{"vcpu", &PartPrices::vcpu},
                                           std::pair{"gib", &PartPrices::gib}};

// What a sheet calls one of them: n1-custom/t4/vcpu.
std::string part_name(const ShapeRule& rule, std::string_view part);

// Reads a band such as "<5%", "5-10%" or ">20%".
double interruption_edge(std::string_view band);

// Empty where the catalog has none.
std::optional<double> figure_of(const Instance& instance, const Offer& offer, Figure figure);

// A price from a later day stands, as after an upgrade. So does one of the user's with no date.
inline bool gives_way(const PriceOrigin& known, const std::string& as_of) {
  return !known.as_of.empty() && known.as_of <= as_of;
}

void apply_sheets(Catalog& catalog, const std::vector<PriceSheet>& sheets);

// Takes from the other sheets whatever the new one holds.
void add_sheet(std::vector<PriceSheet>& sheets, PriceSheet sheet);

Json to_json(const std::vector<PriceSheet>& sheets);
std::vector<PriceSheet> read_sheets(const JsonView& json);

} // namespace advisor
