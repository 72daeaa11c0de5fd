// gpurentalprices.com scrapes many sellers' pages each day. Its rates are for one GPU, and its
// names for GPUs change, so they are matched by what they mean.

#include "feed.hpp"

#include <algorithm>
#include <cmath>

namespace advisor::feeds {
namespace {

constexpr const char* rental_feed = "gpurentalprices";

struct GpuHour {
  std::string name;
  std::set<std::string> gpus; // of the seller's, those that it can mean
  Figure figure = Figure::on_demand;
  bool is_marketplace = false;
  double usd_h = 0;
  std::optional<int> count; // the least that is sold at this rate
  std::string availability;
};

std::set<std::string> gpus_meant(const Request& request, const std::string& name,
                                 double memory_gb) {
  std::set<std::string> ids;
  for (const char* unit : {"", "gb"}) { // as in a100-sxm-80
    for (const Gpu& gpu : request.catalog.gpus) {
      const auto is_name = [&](const std::string& own) { return fold(own) == fold(name + unit); };
      // Sellers print the size before error correction and the like take their share.
      if ((is_name(gpu.id) || std::ranges::any_of(gpu.aliases, is_name)) &&
          std::abs(memory_gb / gpu.memory_gib - 1) < 0.1 &&
          std::ranges::count(request.cloud.instances, gpu.id, &Instance::gpu) > 0) {
        ids.insert(gpu.id);
      }
    }
  }
  return ids;
}

// Empty for one that is reserved, serverless or only a lowest quote.
std::optional<GpuHour> read_gpu_hour(const Request& request, const JsonView& row) {
  const std::string kind = row["kind"].text();
  if ((kind != "on-demand" && kind != "secure" && kind != "community" && kind != "spot") ||
      row.find("commitment") || row.text_or_empty("rate_basis") == "starting-at") {
    return std::nullopt;
  }
  const std::string name = row["gpu"].text();
  return GpuHour{name,
                 gpus_meant(request, name, row["vram_gb"].number()),
                 kind == "spot" ? Figure::spot : Figure::on_demand,
                 kind == "community",
                 row["usd_hr"].number(),
                 row.optional("min_gpus", [](const JsonView& n) { return n.integer(1, 1024); }),
                 row.text_or_empty("availability")};
}

// Where a seller lists h100-sxm and h100, the second is the other H100 that it sells.
void settle_loose_names(std::vector<GpuHour>& rates) {
  std::set<std::tuple<std::string, Figure, bool>> named;
  for (const GpuHour& rate : rates) {
    if (rate.gpus.size() == 1) {
      named.emplace(*rate.gpus.begin(), rate.figure, rate.is_marketplace);
    }
  }
  for (GpuHour& rate : rates) {
    if (rate.gpus.size() > 1) {
      std::erase_if(rate.gpus, [&](const std::string& gpu) {
        return named.contains({gpu, rate.figure, rate.is_marketplace});
      });
    }
  }
}

double usd_h_of_a_gpu(const Instance& machine) {
  const Offer* offer = machine.offers.empty() ? nullptr : &machine.offers.front();
  return (usd_per_hour(offer, Market::on_demand).value_or(0) - machine.host_usd_h) / machine.gpus;
}

// Some sellers ask less for each GPU of a larger machine, and a rate with no count is their lowest.
std::vector<const Instance*> machines_priced_by(const GpuHour& rate, const Cloud& cloud) {
  std::vector<const Instance*> machines;
  for (const Instance& machine : cloud.instances) {
    if (rate.gpus == std::set{machine.gpu} && machine.is_marketplace == rate.is_marketplace &&
        machine.unavailable.empty()) {
      machines.push_back(&machine);
    }
  }
  const bool is_flat = std::ranges::all_of(machines, [&](const Instance* machine) {
    return std::abs(usd_h_of_a_gpu(*machine) - usd_h_of_a_gpu(*machines.front())) < 1e-3;
  });
  const double largest =
      machines.empty() ? 0 : std::ranges::max(machines, {}, &Instance::gpus)->gpus;
  std::erase_if(machines, [&](const Instance* machine) {
    return is_flat      ? machine->gpus < rate.count.value_or(1)
           : rate.count ? machine->gpus != *rate.count
                        : machine->gpus != largest;
  });
  return machines;
}

void add_rates(const std::vector<GpuHour>& rates, const Cloud& cloud, Download& download) {
  for (const GpuHour& rate : rates) {
    const std::vector<const Instance*> machines = machines_priced_by(rate, cloud);
    if (machines.empty()) {
      add_price(download, {rate.name, "any", rate.figure, 0, true}, rate.usd_h);
    }
    for (const Instance* machine : machines) {
      const bool has_own_rate = std::ranges::any_of(rates, [&](const GpuHour& other) {
        return other.count == machine->gpus && other.gpus == rate.gpus &&
               other.figure == rate.figure && other.is_marketplace == rate.is_marketplace;
      });
      if (rate.usd_h <= 0 || (has_own_rate && rate.count != machine->gpus)) {
        continue;
      }
      add_everywhere(download, *machine, rate.figure,
                     rate.usd_h * machine->gpus + machine->host_usd_h);
      if (rate.figure == Figure::on_demand &&
          (rate.availability == "in-stock" || rate.availability == "out-of-stock")) {
        add_everywhere(download, *machine, Figure::stock, rate.availability == "in-stock" ? 1 : 0);
      }
    }
  }
}

void read_gpu_rental_prices(const Request& request, Download& download) {
  constexpr std::size_t most_rates = 2000;
  const JsonView feed =
      JsonView::parse(request.get_once(request.base_url + "/latest.json"), "latest.json");
  const std::vector<std::string>& names = request.cloud.feeds.at(rental_feed);
  std::vector<GpuHour> rates;
  for (const JsonView& row : feed["offers"].items()) {
    const std::string seller = row.text_or_empty("provider");
    if (std::ranges::count(names, seller) == 0) {
      continue;
    }
    if (const auto rate = read_gpu_hour(request, row)) {
      rates.push_back(*rate);
      download.as_of = earlier_date(download.as_of, row["fetched_at"].date());
    }
    if (rates.size() > most_rates) {
      throw Failure({"feed-too-many-prices", {{"max_quotes", most_rates}}});
    }
    // A seller whose page could not be read is carried forward, with its old prices.
    const auto sellers = feed.find("providers");
    if (const auto state = sellers ? sellers->find(seller) : std::nullopt;
        state && state->flag_or_false("stale")) {
      download.as_of = earlier_date(download.as_of, (*state)["last_verified"].date());
    }
  }
  settle_loose_names(rates);
  add_rates(rates, request.cloud, download);
}

} // namespace

Feed gpu_rental_prices() {
  return {.name = rental_feed,
          .host = "https://raw.githubusercontent.com",
          .path = "/adriannutiu/gpu-rental-prices/main/data",
          .serves = [](const Cloud& cloud) { return cloud.feeds.contains(rental_feed); },
          .read = read_gpu_rental_prices,
          .credit = "gpurentalprices.com, CC BY 4.0"};
}

} // namespace advisor::feeds
