#pragma once

// The only code that downloads prices.

#include "advisor/base/clock.hpp"
#include "advisor/catalog/price_update.hpp"

namespace advisor {

struct DownloadOptions {
  std::vector<std::string> clouds;
  std::vector<std::string> regions;             // empty for all
  std::string mirror;                           // stands in for every feed's scheme and host
  std::map<std::string, std::string> base_urls; // by feed; these win over the mirror
  double timeout_s = 60;                        // for one request
  Progress progress = [](std::string_view) {};
};

std::vector<std::string> feed_names();

// In parallel. What fails is returned with its reason, in an order that never varies.
std::vector<Download> download_prices(const Catalog& catalog, const DownloadOptions& options);

} // namespace advisor
