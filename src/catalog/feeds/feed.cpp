#include "feed.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor::feeds {
namespace {

constexpr std::size_t max_quotes = 1'000'000;

} // namespace

std::vector<Feed> all_feeds() {
  return {
#define ADVISOR_FEED(name) name(),
#include "feeds.inc"
#undef ADVISOR_FEED
  };
}

void read_feed(const Feed& feed, const Request& request, Download& download) {
  download.as_of = request.today;
  feed.read(request, download);
  // A date in the future would shut out every later update.
  download.as_of = earlier_date(download.as_of, request.today);
  if (std::ranges::none_of(download.quotes, is_price, &Quote::figure) &&
      std::ranges::count(download.quotes, Figure::interruptions, &Quote::figure) == 0) {
    throw Failure(Finding{"feed-empty"});
  }
}

void add_price(Download& download, Quote quote, std::optional<double> usd_h) {
  if (download.quotes.size() == max_quotes) {
    throw Failure({"feed-too-many-prices", {{"max_quotes", max_quotes}}});
  }
  if (usd_h && *usd_h >= least_usd_h && *usd_h <= most_usd_h && !quote.instance.empty()) {
    quote.value = *usd_h;
    download.quotes.push_back(std::move(quote));
  }
}

void add_everywhere(Download& download, const Instance& instance, Figure figure, double value) {
  for (const Offer& offer : instance.offers) {
    const Quote quote{instance.name, offer.region, figure, value, true};
    is_price(figure) ? add_price(download, quote, value) : download.quotes.push_back(quote);
  }
}

void require_whole_lines(std::string_view text, std::string_view name) {
  if (!text.ends_with('\n')) {
    throw Failure(fmt::format("{} is {}", name, text.empty() ? "empty" : "cut off"));
  }
}

} // namespace advisor::feeds
