#pragma once

// Weighs what the feeds say against the catalog.

#include "advisor/catalog/price_sheet.hpp"

#include <set>

namespace advisor {

struct Quote {
  std::string instance;
  std::string region;
  Figure figure = Figure::on_demand;
  double value = 0;
  bool has_gpu = false; // as far as the feed tells
};

// What one feed gave for one cloud, or for one region of it.
struct Download {
  std::string feed;
  std::string cloud;
  std::string region;
  bool proves_sale = true; // a price means that the machine is sold there
  std::string as_of;
  std::vector<Quote> quotes;
  std::string failure; // with one, it has no quotes
  std::string credit;  // names the source in place of `feed`, where its licence asks for that
};

struct PriceChange {
  std::string cloud;
  Quote quote;
  std::optional<double> before;
  std::string held_because; // empty if it was taken
};

// Of one feed and cloud.
struct FeedTally {
  std::string feed;
  std::string cloud;
  std::string as_of;
  int same = 0;
  int changed = 0;
  int added = 0;
  int held = 0;
  int outdated = 0; // the catalog has a later price
  std::vector<std::string> failed_regions;
  std::string failure; // the first
};

// What feeds price and the catalog has no hardware for.
struct Strangers {
  std::set<std::string> gpu_instances;
  std::set<std::string> other_instances;
  std::set<std::string> regions;
};

// Of a cloud's on-demand prices, or spot ones where it has no other, in the regions that were asked
// for.
struct Coverage {
  std::string cloud;
  int prices = 0;
  std::map<std::string, std::set<std::string>> not_reached; // regions, by instance
};

struct PriceUpdate {
  std::vector<PriceSheet> sheets; // all that is to be kept, old and new
  std::vector<FeedTally> feeds;
  std::vector<PriceChange> changes;
  std::map<std::string, Strangers> strangers; // by cloud
  std::vector<Coverage> coverage;
};

// No regions means all, and a price for "any" holds in each.
bool is_wanted(const std::string& region, const std::vector<std::string>& regions);

// `base` is the catalog without `sheets`. With `regions`, the others are left as they are.
PriceUpdate merge_downloads(const Catalog& base, const std::vector<PriceSheet>& sheets,
                            const std::vector<Download>& downloads,
                            const std::vector<std::string>& regions, bool accept_jumps);

} // namespace advisor
