// Vast's search, which gives one offer for each host. A machine's price is the median for its GPU,
// since the cheapest offer may be gone within the hour.

#include "advisor/base/http.hpp"
#include "advisor/base/statistics.hpp"
#include "feed.hpp"

#include <fmt/core.h>

#include <cmath>

namespace advisor::feeds {
namespace {

constexpr std::size_t least_offers = 3; // of fewer, the median is one host's whim

// One name covers cards of different memory.
std::vector<double> gpu_rates_usd_h(const JsonView& reply, const std::string& name,
                                    const Gpu& gpu) {
  std::vector<double> rates;
  for (const JsonView& offer : reply["offers"].items()) {
    const double memory_gib = offer["gpu_ram"].number() / kib;
    const double usd_h = offer["dph_total"].number();
    if (offer["gpu_name"].text() == name && std::abs(memory_gib / gpu.memory_gib - 1) < 0.1 &&
        usd_h > 0 && !offer.flag_or_false("is_bid")) {
      rates.push_back(usd_h / offer["num_gpus"].integer(1, 1024));
    }
  }
  return rates;
}

void read_vast_offers(const Request& request, Download& download) {
  for (const Instance& instance : request.cloud.instances) {
    const Gpu* gpu = find_gpu(request.catalog, instance.gpu);
    if (gpu == nullptr || instance.listed_as.empty()) {
      continue;
    }
    const std::string query = fmt::format(
        R"({{"gpu_name":{{"eq":"{}"}},"rentable":{{"eq":true}},"type":"on-demand","limit":500}})",
        instance.listed_as);
    const JsonView reply = JsonView::parse(
        request.get_once(request.base_url + "/bundles/?q=" + url_encoded(query)), "bundles");
    if (const auto rates = gpu_rates_usd_h(reply, instance.listed_as, *gpu);
        rates.size() >= least_offers) {
      add_everywhere(download, instance, Figure::on_demand, median(rates) * instance.gpus);
    }
  }
}

} // namespace

Feed vast_offers() {
  return {.name = "vast",
          .host = "https://console.vast.ai",
          .path = "/api/v0",
          .serves = [](const Cloud& cloud) { return cloud.feeds.contains("vast"); },
          .read = read_vast_offers};
}

} // namespace advisor::feeds
