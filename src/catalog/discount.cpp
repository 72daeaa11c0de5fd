#include "advisor/catalog/price_list.hpp"

#include <fmt/core.h>

namespace advisor {

void apply_discount(Cloud& cloud, double share) {
  const double kept = 1 - share;
  for (PriceOrigin& origin : cloud.price_origins) {
    origin.source += fmt::format(", less your {:g}%", 100 * share);
  }
  for (Instance& instance : cloud.instances) {
    for (Offer& offer : instance.offers) {
      for (const Market market : all_markets) {
        std::optional<double>& usd_h = offer.*slot_of(market).usd_h;
        usd_h = usd_h ? std::optional(*usd_h * kept) : std::nullopt;
      }
    }
  }
  for (ShapeRule& rule : cloud.shape_rules) {
    for (ShapePrice& price : rule.prices) {
      for (std::optional<PartPrices>* parts : {&price.on_demand, &price.spot}) {
        if (*parts) {
          const PartPrices listed = **parts;
          *parts = {listed.gpu * kept, listed.vcpu * kept, listed.gib * kept};
        }
      }
    }
  }
  for (StorageTier& tier : cloud.storage) {
    for (StoragePrice& price : tier.prices) {
      for (const auto charge : storage_charges) {
        price.*charge *= kept;
      }
    }
  }
  cloud.ingress_usd_gib *= kept;
  cloud.egress = {cloud.egress.inter_region_usd_gib * kept, cloud.egress.internet_usd_gib * kept};
}

} // namespace advisor
