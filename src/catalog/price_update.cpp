#include "advisor/catalog/price_update.hpp"

#include "advisor/catalog/rental.hpp"
#include "price_doubt.hpp"
#include "shape_prices.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace advisor {
namespace {

// A feed may price each zone. We cannot choose the zone, so the dearest counts.
std::vector<Quote> dearest_of_each(std::vector<Quote> quotes) {
  const auto key = [](const Quote& q) { return std::tie(q.instance, q.region, q.figure); };
  std::ranges::sort(quotes, [&](const Quote& a, const Quote& b) {
    return key(a) != key(b) ? key(a) < key(b) : a.value > b.value;
  });
  quotes.erase(std::ranges::unique(quotes, {}, key).begin(), quotes.end());
  return quotes;
}

class Merger {
public:
  Merger(Catalog current, const std::vector<std::string>& regions, bool accept_jumps,
         PriceUpdate& update)
      : current_(std::move(current)), regions_(regions), accept_jumps_(accept_jumps),
        update_(update) {}

  void merge(const Download& download) {
    FeedTally& tally = tally_of(download);
    if (!download.failure.empty()) {
      tally.failure = tally.failure.empty() ? download.failure : tally.failure;
      if (!download.region.empty()) {
        tally.failed_regions.push_back(download.region);
      }
      return;
    }
    tally.as_of = earlier_date(tally.as_of, download.as_of);
    const Cloud& cloud = *find_cloud(current_, download.cloud);
    const std::vector<std::string> known_regions = regions_of(cloud);
    std::map<Figure, PriceSheet> taken;
    for (const Quote& quote : dearest_of_each(download.quotes)) {
      const Instance* instance = place(quote, cloud, known_regions);
      if (instance != nullptr && weigh(quote, download, cloud, *instance, tally)) {
        const PriceSheet blank{
            cloud.name,
            quote.figure,
            {download.credit.empty() ? download.feed : download.credit, download.as_of}};
        taken.try_emplace(quote.figure, blank).first->second.values[quote.instance][quote.region] =
            quote.value;
      }
    }
    for (auto& [figure, sheet] : taken) {
      add_sheet(update_.sheets, std::move(sheet));
    }
  }

private:
  FeedTally& tally_of(const Download& download) {
    const auto found = std::ranges::find_if(update_.feeds, [&](const FeedTally& tally) {
      return tally.feed == download.feed && tally.cloud == download.cloud;
    });
    return found != update_.feeds.end()
               ? *found
               : update_.feeds.emplace_back(FeedTally{download.feed, download.cloud});
  }

  // Null for a quote that is not wanted, or that is about something unknown.
  const Instance* place(const Quote& quote, const Cloud& cloud,
                        const std::vector<std::string>& known_regions) {
    if (!is_wanted(quote.region, regions_)) {
      return nullptr;
    }
    const Instance* instance = find_instance(cloud, quote.instance);
    const bool in_known_region = std::ranges::binary_search(known_regions, quote.region);
    if (is_price(quote.figure) && (instance == nullptr || !in_known_region)) {
      Strangers& strangers = update_.strangers[cloud.name];
      if (instance != nullptr) {
        strangers.regions.insert(quote.region);
      } else {
        (quote.has_gpu ? strangers.gpu_instances : strangers.other_instances)
            .insert(quote.instance);
      }
    }
    return in_known_region ? instance : nullptr;
  }

  // True if it is to be kept.
  bool weigh(const Quote& quote, const Download& download, const Cloud& cloud,
             const Instance& instance, FeedTally& tally) {
    const Offer* offer = find_offer(instance, quote.region);
    if ((offer == nullptr && !download.proves_sale) ||
        (instance.spot_only && quote.figure == Figure::on_demand)) {
      return false;
    }
    const bool priced = is_price(quote.figure);
    const auto before = offer != nullptr ? figure_of(instance, *offer, quote.figure) : std::nullopt;
    if (priced ? before &&
                     !gives_way(origin_of(cloud, *offer, market_of(quote.figure)), download.as_of)
               : quote.figure == Figure::stock && instance.stock.as_of > download.as_of) {
      ++tally.outdated;
      return false;
    }
    // The shipped prices are rounded.
    if (before && std::abs(quote.value - *before) <= 1e-4 * *before) {
      ++tally.same;
      return true;
    }
    const std::string doubt =
        priced && !accept_jumps_ ? doubt_about(quote, before, instance, cloud, current_) : "";
    ++(!doubt.empty() ? tally.held : before ? tally.changed : tally.added);
    update_.changes.push_back({cloud.name, quote, before, doubt});
    return doubt.empty();
  }

  Catalog current_;
  const std::vector<std::string>& regions_;
  bool accept_jumps_;
  PriceUpdate& update_;
};

// A table that is cut at the end of a line looks whole, and shows only in this.
std::optional<Coverage> coverage_of(const Cloud& cloud, const std::vector<Download>& downloads,
                                    const std::vector<std::string>& regions) {
  std::set<std::tuple<std::string_view, std::string_view, Figure>> quoted;
  bool downloaded = false;
  for (const Download& download : downloads) {
    downloaded = downloaded || (download.cloud == cloud.name && download.failure.empty());
    for (const Quote& quote : download.quotes) {
      if (download.cloud == cloud.name) {
        quoted.emplace(quote.instance, quote.region, quote.figure);
      }
    }
  }
  Coverage coverage{cloud.name};
  for (const Instance& instance : cloud.instances) {
    for (const Offer& offer : instance.offers) {
      const Figure figure = offer.on_demand_usd_h ? Figure::on_demand : Figure::spot;
      if (usd_per_hour(offer, market_of(figure)) && is_wanted(offer.region, regions)) {
        ++coverage.prices;
        if (!quoted.contains({instance.name, offer.region, figure})) {
          coverage.not_reached[instance.name].insert(offer.region);
        }
      }
    }
  }
  return downloaded ? std::optional(coverage) : std::nullopt;
}

Catalog with_sheets(Catalog catalog, const std::vector<PriceSheet>& sheets) {
  apply_sheets(catalog, sheets);
  return catalog;
}

} // namespace

bool is_wanted(const std::string& region, const std::vector<std::string>& regions) {
  return regions.empty() || region == "any" || std::ranges::count(regions, region) > 0;
}

PriceUpdate merge_downloads(const Catalog& base, const std::vector<PriceSheet>& sheets,
                            const std::vector<Download>& downloads,
                            const std::vector<std::string>& regions, bool accept_jumps) {
  PriceUpdate update{.sheets = sheets};
  Merger merger(with_sheets(base, sheets), regions, accept_jumps, update);
  for (const Download& download : downloads) {
    merger.merge(download);
  }
  const Catalog after = with_sheets(base, update.sheets);
  for (const Cloud& cloud : base.clouds) {
    if (const auto coverage = coverage_of(cloud, downloads, regions)) {
      update.coverage.push_back(*coverage);
    }
    for (PriceSheet& sheet : follow_fixed_shapes(cloud, *find_cloud(after, cloud.name))) {
      add_sheet(update.sheets, std::move(sheet));
    }
  }
  return update;
}

} // namespace advisor
