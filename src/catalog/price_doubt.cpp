#include "price_doubt.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr double on_demand_jump = 0.4;
constexpr double spot_jump_times = 4;     // spot prices do double and halve within months
constexpr double least_spot_share = 0.05; // the clouds advertise up to 91% off
// Some sellers are far from their peers for good, so that counts only against a price that moves.
constexpr double real_move = 0.1;

struct Bounds {
  double least = 0;
  double most = 0;
};

Bounds believable_ratios(Market market) {
  return market == Market::spot ? Bounds{1 / spot_jump_times, spot_jump_times}
                                : Bounds{1 - on_demand_jump, 1 + on_demand_jump};
}

// Of a machine's first price in a region.
std::string doubt_beside_own_prices(const Quote& quote, const Instance& instance) {
  const Market market = market_of(quote.figure);
  if (const auto on_demand = usd_per_hour(find_offer(instance, quote.region), Market::on_demand);
      market == Market::spot && on_demand && quote.value < least_spot_share * *on_demand) {
    return in_words({"share-of-on-demand", {{"percent", 100 * quote.value / *on_demand}}});
  }
  double cheapest = unlimited;
  for (const Offer& offer : instance.offers) {
    cheapest = std::min(cheapest, usd_per_hour(offer, market).value_or(unlimited));
  }
  return std::isfinite(cheapest) && quote.value < believable_ratios(market).least * cheapest
             ? in_words({"below-other-regions", {{"percent", 100 * (1 - quote.value / cheapest)}}})
             : "";
}

// An hour of one such GPU at the other sellers of its kind. Unlimited and zero if there is none.
Bounds peers_usd_h(const Catalog& catalog, const Cloud& own, const Instance& instance,
                   Market market) {
  Bounds peers{unlimited, 0};
  for (const Cloud& cloud : catalog.clouds) {
    for (const Instance& other : cloud.instances) {
      if (&cloud == &own || other.gpu != instance.gpu ||
          other.is_marketplace != instance.is_marketplace) {
        continue;
      }
      for (const Offer& offer : other.offers) {
        if (const auto usd_h = usd_per_hour(offer, market)) {
          peers = {std::min(peers.least, *usd_h / other.gpus),
                   std::max(peers.most, *usd_h / other.gpus)};
        }
      }
    }
  }
  return peers;
}

std::string doubt_beside_peers(const Quote& quote, std::optional<double> before, double gpus,
                               Bounds peers) {
  const Bounds ratios = believable_ratios(market_of(quote.figure));
  const double each_usd_h = quote.value / gpus;
  const bool fell = !before || quote.value < (1 - real_move) * *before;
  const bool rose = !before || quote.value > (1 + real_move) * *before;
  if (peers.most > 0 && fell && each_usd_h < ratios.least * peers.least) {
    return in_words({"below-other-sellers", {{"percent", 100 * (1 - each_usd_h / peers.least)}}});
  }
  return peers.most > 0 && rose && each_usd_h > ratios.most * peers.most
             ? in_words({"above-other-sellers", {{"percent", 100 * (each_usd_h / peers.most - 1)}}})
             : "";
}

} // namespace

std::string doubt_about(const Quote& quote, std::optional<double> before, const Instance& instance,
                        const Cloud& cloud, const Catalog& catalog) {
  const Market market = market_of(quote.figure);
  const Bounds ratios = believable_ratios(market);
  if (const double ratio = quote.value / before.value_or(quote.value);
      ratio < ratios.least || ratio > ratios.most) {
    return fmt::format("{:+.0f}%", 100 * (ratio - 1));
  }
  std::string doubt = before ? "" : doubt_beside_own_prices(quote, instance);
  // A machine that is priced in other regions has better peers in those.
  return doubt.empty() && instance.gpus > 0 && instance.offers.size() <= 1
             ? doubt_beside_peers(quote, before, instance.gpus,
                                  peers_usd_h(catalog, cloud, instance, market))
             : doubt;
}

} // namespace advisor
