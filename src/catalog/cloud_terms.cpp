#include "cloud_terms.hpp"

#include <algorithm>

namespace advisor {
namespace {

Terms read_market_terms(const JsonView& json) {
  const double least_wait_hours = json.number_or("least_wait_hours", 0);
  return {.unit_hours = json.number_or("billed_by_s", 0) / seconds_per_hour,
          .weeks_after_hours = json.number_or("weeks_after_hours", unlimited),
          .is_unit_assumed = json.flag_or_false("unit_assumed"),
          .is_prepaid = json.flag_or_false("prepaid"),
          .ends_early_hours = json.number_or("ends_early_hours", 0),
          .longest_hours =
              json.optional("longest_hours", [](const JsonView& hours) { return hours.positive(); })
                  .value_or(unlimited),
          .least_wait_hours = least_wait_hours,
          .most_wait_hours = std::max(least_wait_hours, json.number_or("most_wait_hours", 0))};
}

QuotaRule read_quota_rule(const JsonView& json) {
  return {.name = json["name"].text(),
          .title = json.find("title").value_or(json["name"]).text(),
          .unit = json["unit"].name<QuotaUnit>(),
          .markets = json.list("markets", [](const JsonView& name) { return name.name<Market>(); }),
          .families = json.texts("families"),
          .gpus = json.texts("gpus"),
          .tiers = json.texts("tiers"),
          .is_global = json.flag_or_false("global"),
          .usual = json.optional_number("usual"),
          .is_unlisted = json.flag_or_false("unlisted"),
          .request = json.text_or_empty("request")};
}

void read_sustained_use(const JsonView& json, Cloud& cloud) {
  const std::vector<JsonView> listed = json["shares"].items();
  SustainedUse shares{};
  if (listed.size() != shares.size()) {
    json["shares"].fail({"not-four-shares"});
  }
  for (std::size_t i = 0; i < shares.size(); ++i) { // the search's bounds need them never to rise
    shares.at(i) = listed[i].number(0.01, i > 0 ? shares.at(i - 1) : 1);
  }
  const std::vector<std::string> families = json.texts("families");
  for (Instance& instance : cloud.instances) {
    if (std::ranges::count(families, instance.family) > 0) {
      instance.sustained_use = shares;
    }
  }
}

} // namespace

void read_terms(const JsonView& json, Cloud& cloud) {
  const auto terms = json.find("terms");
  for (const Market market : all_markets) {
    if (const auto own = terms ? terms->find(name_of(market)) : std::nullopt) {
      cloud.terms.at(static_cast<std::size_t>(market)) = read_market_terms(*own);
    }
  }
  if (const auto discount = json.find("sustained_use")) {
    read_sustained_use(*discount, cloud);
  }
  if (const auto feeds = json.find("feeds")) {
    for (const auto& member : feeds->members()) {
      cloud.feeds[member.first] = feeds->texts(member.first);
    }
  }
  if (const auto managed = json.find("sagemaker")) {
    for (const auto& [name, share] : (*managed)["surcharge_share"].members()) {
      cloud.sagemaker_surcharge_share[name] = share.number(0, 10);
    }
  }
  cloud.ingress_usd_gib = json.number_or("ingress_usd_gib", 0);
  cloud.quota_rules = json.list("quotas", read_quota_rule);
  cloud.drift_in_100_days = json.optional("price_drift", [](const JsonView& drift) {
    return Drift{drift["mean"].number(0, 1), drift["p90"].number(0, 1)};
  });
  cloud.gives_way = json.flag_or_false("gives_way");
}

} // namespace advisor
