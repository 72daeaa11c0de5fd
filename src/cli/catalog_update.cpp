#include "advisor/base/files.hpp"
#include "advisor/base/http.hpp"
#include "advisor/catalog/feeds/download.hpp"
#include "advisor/catalog/lookup.hpp"
#include "advisor/output/listings.hpp"
#include "console.hpp"
#include "price_flags.hpp"
#include "search_flags.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor::cli {
namespace {

struct CatalogUpdateArgs {
  MachineFilterFlags where;
  Texts catalogs;
  Texts base_urls;
  Text timeout;
  bool accept_jumps = false;
  bool dry_run = false;
  OutputFlags output;
};

void add_base_url(const std::string& text, DownloadOptions& options) {
  const auto equals = text.substr(0, text.find("://")).find('=');
  std::string url = equals == std::string::npos ? text : text.substr(equals + 1);
  url.erase(url.find_last_not_of('/') + 1);
  if (origin_of(url).empty()) {
    throw InputError(
        fmt::format("--base-url: '{}' does not start with https:// or http://.", shown_url(url)),
        "base-url");
  }
  if (equals == std::string::npos) {
    options.mirror = url;
    return;
  }
  const std::string feed = lower(text.substr(0, equals));
  if (std::ranges::count(feed_names(), feed) == 0) {
    throw_unknown("feed", feed, feed_names());
  }
  options.base_urls[feed] = url;
}

DownloadOptions parse_options(const CatalogUpdateArgs& flags, Catalog catalog) {
  const Filters filters = parse_filters(flags.where, catalog);
  DownloadOptions options{filters.clouds, filters.regions};
  if (options.clouds.empty()) {
    // A private cluster has no feed, so a cloud of the user's is asked for only by name.
    for (const Cloud& cloud : load_machines({}).clouds) {
      const Cloud* loaded = find_cloud(catalog, cloud.name);
      if (loaded != nullptr && loaded->gives_way == cloud.gives_way) { // else theirs replaced it
        options.clouds.push_back(cloud.name);
      }
    }
  }
  for (const std::string& text : flags.base_urls) {
    add_base_url(text, options);
  }
  if (flags.timeout) {
    options.timeout_s = parse_seconds(*flags.timeout, "--timeout");
  }
  return options;
}

void report_failure(const FeedTally& tally) {
  const std::vector<std::string>& regions = tally.failed_regions;
  const std::string where =
      regions.empty()      ? tally.cloud
      : regions.size() > 3 ? fmt::format("{} and {} other regions", regions[0], regions.size() - 1)
                           : join(regions, ", ");
  print_error(fmt::format("{} failed for {}: {}. Its old prices stand, with their old dates.",
                          tally.feed, where, tally.failure));
}

void report_not_reached(const Coverage& coverage) {
  constexpr std::size_t most_named = 6;
  std::size_t prices = 0;
  std::vector<std::string> names;
  for (const auto& [instance, regions] : coverage.not_reached) {
    prices += regions.size();
    names.push_back(instance);
  }
  if (names.size() > most_named) {
    names.resize(most_named);
    names.emplace_back("and the others that the result lists");
  }
  if (prices > 0) {
    print_warning(fmt::format("{} of {}'s {} prices were in no feed, and keep their old dates: {}.",
                              prices, coverage.cloud, coverage.prices, join(names, ", ")));
  }
}

// Of an update that was killed while it wrote. The lock says that none is writing now.
void remove_leftovers(const std::filesystem::path& folder) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (entry.path().extension() == ".partial") {
      std::filesystem::remove(entry.path(), ignored);
    }
  }
}

Exit run_catalog_update(const CatalogUpdateArgs& flags) {
  const bool json = wants_json(flags.output);
  const std::filesystem::path file = downloaded_prices_file();
  if (file.empty()) {
    throw Failure("there is nowhere to keep the prices. Set HOME or XDG_DATA_HOME.");
  }
  const Catalog base = load_machines(flags.catalogs);
  if (flags.output.path && is_same_file(*flags.output.path, file)) {
    throw InputError("-o would overwrite the downloaded prices. Name another file.");
  }
  DownloadOptions options = parse_options(flags, base);
  load_downloaded_prices(); // a damaged file should not wait for the downloads
  std::vector<Download> downloads;
  {
    ProgressLine line;
    options.progress = line.callback();
    downloads = download_prices(base, options);
  }
  if (downloads.empty()) {
    throw InputError(
        "no feed has prices for those clouds and regions. See `advisor catalog list regions`.");
  }

  // Read again under the lock, so that an update that ended meanwhile is kept.
  const Descriptor lock =
      flags.dry_run ? Descriptor() : lock_file(file.parent_path() / "prices.lock");
  const PriceUpdate update = merge_downloads(base, load_downloaded_prices(), downloads,
                                             options.regions, flags.accept_jumps);
  if (!flags.dry_run && std::ranges::count(downloads, "", &Download::failure) > 0) {
    remove_leftovers(file.parent_path());
    write_file(file, to_json(update.sheets).dump());
    print_status(fmt::format("advisor: the prices are in {}.\n", file.string()));
  }
  const Listing listing = list_update(update);
  print_result(flags.output.path, json ? listing.json.dump() : listing.text);
  for (const Coverage& coverage : update.coverage) {
    report_not_reached(coverage);
  }
  Exit exit = Exit::done;
  for (const FeedTally& tally : update.feeds) {
    if (!tally.failure.empty()) {
      report_failure(tally);
      exit = Exit::failure;
    }
  }
  return exit;
}

} // namespace

Command catalog_update_command() {
  const auto flags = std::make_shared<CatalogUpdateArgs>();
  return {"catalog update",
          "Download today's prices",
          {"catalog update", "catalog update --cloud aws --region us-east-1 --dry-run"},
          {{"Update",
            {{"--cloud", "LIST", "Default: all that ship", &flags->where.clouds},
             {"--region", "LIST", "Default: all", &flags->where.regions},
             {"--catalog", "FILE", "Your machines; --cloud may then name their clouds",
              &flags->catalogs},
             {"--accept-jumps", "", "Take prices that moved far", &flags->accept_jumps},
             {"--dry-run", "", "Show the changes and keep none", &flags->dry_run},
             {"--base-url", "[FEED=]URL", "A mirror of all feeds, or the base of one",
              &flags->base_urls},
             {"--timeout", "TIME", "For one request; default: 60s", &flags->timeout}}},
           describe(flags->output)},
          [flags] { return run_catalog_update(*flags); }};
}

} // namespace advisor::cli
