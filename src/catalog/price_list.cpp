#include "advisor/catalog/price_list.hpp"

#include "advisor/base/error.hpp"
#include "advisor/base/text.hpp"
#include "advisor/catalog/custom_shape.hpp"
#include "user_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

namespace advisor {
namespace {

class Overlay {
public:
  Overlay(Catalog& catalog, std::string origin, bool decimal_commas)
      : catalog_(catalog), origin_(std::move(origin)), decimal_commas_(decimal_commas) {}

  // Returns why it changed nothing, if so.
  std::string apply(const CsvRow& row) {
    const std::string name = lower(cell(row, "instance"));
    add_custom_shape(catalog_, name);
    const auto cloud = std::ranges::find(catalog_.clouds, lower(cell(row, "cloud")), &Cloud::name);
    if (cloud == catalog_.clouds.end()) {
      return in_words({"no-such-cloud", {{"cloud", cell(row, "cloud")}}});
    }
    Instance* const instance = find_machine(*cloud, name);
    if (instance == nullptr) {
      return in_words(
          {"no-such-instance", {{"cloud", cloud->name}, {"instance", cell(row, "instance")}}});
    }
    const std::string region = lower(cell(row, "region"));
    if (region != "any" && find_offer(*instance, region) == nullptr) {
      if (std::ranges::count(regions_of(*cloud), region) == 0) {
        return in_words(
            {"no-such-region", {{"cloud", cloud->name}, {"region", cell(row, "region")}}});
      }
      instance->offers.push_back({region});
    }
    bool priced = false;
    for (const auto& [market, column] : price_columns) {
      if (const auto usd_h = parse_price(cell(row, column), decimal_commas_)) {
        set_price(*cloud, *instance, region, market, {*usd_h, row.line}, date_in(row));
        priced = true;
      }
    }
    return priced ? "" : in_words({"row-unpriced"});
  }

private:
  struct Given {
    double usd_h = 0;
    int line = 0;
  };

  // A cloud gains a machine with each custom shape that a row names.
  Instance* find_machine(Cloud& cloud, const std::string& name) {
    auto& [indexed, places] = machines_[cloud.name];
    for (; indexed < cloud.instances.size(); ++indexed) {
      places.try_emplace(lower(cloud.instances[indexed].name), indexed);
    }
    const auto place = places.find(places.contains(name) ? name : "standard_" + name);
    return place == places.end() ? nullptr : &cloud.instances[place->second];
  }

  void set_price(Cloud& cloud, Instance& instance, const std::string& region, Market market,
                 Given given, std::string_view as_of) {
    const Given& first =
        given_.try_emplace({cloud.name, instance.name, region, market}, given).first->second;
    if (first.usd_h != given.usd_h) {
      throw InputError({"conflicting-prices", {{"line", first.line}}});
    }
    cloud.price_origins.push_back({origin_, std::string(as_of)});
    for (Offer& offer : instance.offers) {
      // A row for one region beats a row for any, whichever comes first.
      if (offer.region == region || (region == "any" && !given_.contains({cloud.name, instance.name,
                                                                          offer.region, market}))) {
        offer.*slot_of(market).usd_h = given.usd_h;
        offer.*slot_of(market).origin = cloud.price_origins.size() - 1;
      }
    }
    if (market == Market::on_demand) { // the user's price is final
      instance.sustained_use.reset();
    }
  }

  Catalog& catalog_;
  std::string origin_;
  bool decimal_commas_;
  std::map<std::string, std::pair<std::size_t, std::map<std::string, std::size_t>>> machines_;
  std::map<std::tuple<std::string, std::string, std::string, Market>, Given> given_;
};

} // namespace

std::vector<std::string> apply_price_list(Catalog& catalog, const CsvTable& table,
                                          const std::string& origin) {
  Overlay overlay(catalog, in_words({"own-prices", {{"file", origin}}}), has_decimal_commas(table));
  return for_each_row(table, price_list_columns(), origin, [&](const CsvRow& row) {
    const std::string why = overlay.apply(row);
    return why.empty() ? why : in_words({"row-left-out", {{"why", why}}});
  });
}

} // namespace advisor
