#include "advisor/output/listings.hpp"
#include "console.hpp"
#include "price_flags.hpp"
#include "search_flags.hpp"

namespace advisor::cli {
namespace {

enum class Subject : std::uint8_t { instances, gpus, cpus, storage, regions };
constexpr auto spellings(Subject /*tag*/) {
  return std::to_array<std::string_view>({"instances", "gpus", "cpus", "storage", "regions"});
}
constexpr std::array listers = {list_instances, list_gpus, list_cpus, list_storage, list_regions};

struct CatalogListArgs {
  Text subject;
  MachineFilterFlags machines;
  PriceFlags prices;
  OutputFlags output;
};

Exit run_catalog_list(const CatalogListArgs& flags) {
  const bool json = wants_json(flags.output);
  const auto subject = parse_name<Subject>(flags.subject.value_or("instances"), "list");
  Catalog catalog = load_priced_catalog(flags.prices);
  const Listing listing = listers.at(static_cast<std::size_t>(subject))(
      catalog, parse_filters(flags.machines, catalog));
  print_result(flags.output.path, json ? listing.json.dump() : listing.text);
  return Exit::done;
}

} // namespace

Command catalog_list_command() {
  const auto flags = std::make_shared<CatalogListArgs>();
  return {
      "catalog list",
      "Browse machines, GPUs and storage",
      {"catalog list --cloud aws --gpu a10g", "catalog list storage"},
      {{"Subject",
        {{"what", "WHAT", "instances (default), gpus, cpus, storage or regions", &flags->subject}}},
       describe(flags->machines),
       describe(flags->prices, PriceAge::unchecked),
       describe(flags->output)},
      [flags] { return run_catalog_list(*flags); }};
}

} // namespace advisor::cli
