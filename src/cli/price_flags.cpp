#include "price_flags.hpp"

#include "advisor/base/date.hpp"
#include "advisor/base/locations.hpp"
#include "advisor/base/plural.hpp"
#include "advisor/catalog/lookup.hpp"
#include "advisor/catalog/own_machines.hpp"
#include "advisor/catalog/price_list.hpp"
#include "console.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace advisor::cli {
namespace {

constexpr int old_after_days = 90;
constexpr double seconds_per_day = 86400;

double max_age_days(const PriceFlags& flags) {
  return flags.max_age ? parse_seconds(*flags.max_age, "--max-price-age") / seconds_per_day
                       : unlimited;
}

std::string name_of_file(const std::filesystem::path& path) { return path.filename().string(); }

void apply_discounts(const Texts& lists, Catalog& catalog) {
  std::set<std::string> seen;
  for (const std::string& item : items_of(lists, "--discount")) {
    const std::vector<std::string> parts = split(item, '=');
    if (parts.size() != 2) {
      throw InputError(
          fmt::format("--discount: '{}' is not CLOUD=SHARE. Write it like aws=25%.", item),
          "discount");
    }
    const std::string cloud = resolve_cloud(catalog, parts[0]);
    if (!seen.insert(cloud).second) {
      throw InputError(fmt::format("--discount names {} twice. Give it one rate.", cloud),
                       "discount");
    }
    apply_discount(*std::ranges::find(catalog.clouds, cloud, &Cloud::name),
                   parse_share(parts[1], "--discount"));
  }
}

} // namespace

Flag catalog_flag(Texts& files) {
  return {"--catalog", "FILE", "Your own machines, as CSV or JSON", &files};
}

FlagGroup describe(PriceFlags& flags, PriceAge age) {
  FlagGroup group{"Prices",
                  {{"--prices", "FILE", "Yours: cloud,instance,region,on_demand_usd_h[,spot_usd_h]",
                    &flags.prices},
                   {"--discount", "CLOUD=SHARE", "Off all else that it charges, such as aws=25%",
                    &flags.discounts},
                   catalog_flag(flags.catalogs)}};
  if (age == PriceAge::checked) {
    group.flags.push_back(
        {"--max-price-age", "TIME", "Fail on older prices, such as 30d", &flags.max_age});
  }
  return group;
}

Catalog load_machines(const Texts& files) {
  Catalog catalog = load_catalog(data_directory() / "catalogs");
  for (const std::string& file : files) {
    if (lower(file).ends_with(".json")) {
      std::ranges::for_each(add_cloud(catalog, read_cloud(JsonView::load(file)), file),
                            print_warning);
    } else {
      std::ranges::for_each(
          add_machine_list(catalog, read_csv(file, machine_list_columns()), name_of_file(file)),
          print_warning);
    }
  }
  return catalog;
}

std::filesystem::path downloaded_prices_file() {
  const std::filesystem::path folder = user_data_directory();
  return folder.empty() ? folder : folder / "prices.json";
}

std::vector<PriceSheet> load_downloaded_prices() {
  const std::filesystem::path file = downloaded_prices_file();
  if (std::error_code ignored; !std::filesystem::exists(file, ignored)) {
    return {};
  }
  try {
    return read_sheets(JsonView::load(file));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{} `advisor catalog update` wrote that file; without it, the "
                                 "shipped prices apply.",
                                 error.what()));
  }
}

Catalog load_priced_catalog(const PriceFlags& flags) {
  max_age_days(flags); // a mistake in it should not wait for the probes
  Catalog catalog = load_machines(flags.catalogs);
  apply_sheets(catalog, load_downloaded_prices());
  apply_discounts(flags.discounts, catalog);
  if (flags.prices) {
    const CsvTable table = read_csv(*flags.prices, price_list_columns());
    std::ranges::for_each(apply_price_list(catalog, table, name_of_file(*flags.prices)),
                          print_warning);
  }
  weigh_price_ages(catalog);
  return catalog;
}

void check_price_age(const PriceFlags& flags, const std::string& as_of) {
  const auto days = days_between(as_of, today());
  if (!days) {
    if (flags.max_age) {
      print_warning("the prices have no date, so --max-price-age cannot check them. Give yours an "
                    "as_of column.");
    }
    return;
  }
  const std::string age = *days <= 0 ? "the prices are from today"
                                     : fmt::format("the prices are {} old", plural(*days, "day"));
  if (*days > max_age_days(flags)) {
    throw Failure(fmt::format("{} (as of {}), past --max-price-age {}. Run `advisor catalog "
                              "update`, give current ones with --prices, or raise the limit.",
                              age, as_of, flags.max_age.value_or("")));
  }
  if (*days > old_after_days) {
    print_warning(age + ". `advisor catalog update` refreshes them.");
  } else {
    print_status(fmt::format("advisor: {}.\n", age));
  }
}

} // namespace advisor::cli
