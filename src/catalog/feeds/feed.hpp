#pragma once

// A feed turns what it fetches into quotes. It does no I/O of its own.

#include "advisor/catalog/price_update.hpp"

#include <functional>

namespace advisor::feeds {

struct Request {
  const Cloud& cloud;
  std::string region; // of a feed that is read by region
  std::string base_url;
  std::string today;
  std::function<std::string(const std::string& url)> get;
  std::function<std::string(const std::string& url)>
      get_once; // for what all regions and clouds need
  const Catalog& catalog;
};

struct Feed {
  std::string name;
  std::string host; // with its scheme
  std::string path; // the two make the base URL
  bool (*serves)(const Cloud&) = nullptr;
  // Fills the quotes, and the date if the feed has one. Throws an Error.
  void (*read)(const Request&, Download&) = nullptr;
  bool by_region = false;
  bool proves_sale = true;
  std::string credit; // what its licence asks to be named with each price
};

#define ADVISOR_FEED(name) Feed name();
#include "feeds.inc"
#undef ADVISOR_FEED

std::vector<Feed> all_feeds();

// Throws a Failure for a feed that gives nothing.
void read_feed(const Feed& feed, const Request& request, Download& download);

// Leaves out a price that is zero, absent or past belief: none of them means free.
void add_price(Download& download, Quote quote, std::optional<double> usd_h);

// The same in each region where the catalog has the machine, for a feed that names none.
void add_everywhere(Download& download, const Instance& instance, Figure figure, double value);

// A table has no closing mark but its last line feed. Throws a Failure without one.
void require_whole_lines(std::string_view text, std::string_view name);

inline bool is_aws(const Cloud& cloud) { return cloud.name == "aws"; }

// By its name: the g and p families.
inline bool aws_has_gpu(std::string_view instance) {
  return instance.starts_with('g') || instance.starts_with('p');
}

} // namespace advisor::feeds
