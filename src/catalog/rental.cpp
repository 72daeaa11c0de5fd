#include "advisor/catalog/rental.hpp"

#include <algorithm>
#include <tuple>

namespace advisor {

const Offer* usual_offer(const Cloud& cloud, const Instance& instance, Market market) {
  const auto best = std::ranges::min_element(instance.offers, {}, [&](const Offer& offer) {
    const auto usd_h = usd_per_hour(offer, market);
    return std::tuple(!usd_h, offer.region != cloud.default_region, usd_h, offer.region);
  });
  return best == instance.offers.end() ? nullptr : &*best;
}

} // namespace advisor
