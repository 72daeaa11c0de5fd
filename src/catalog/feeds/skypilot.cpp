// SkyPilot's catalog: a table for each cloud, with no date.

#include "advisor/base/csv.hpp"
#include "advisor/base/http.hpp"
#include "feed.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor::feeds {
namespace {

constexpr std::array price_columns = {std::pair{Figure::on_demand, "Price"},
                                      std::pair{Figure::spot, "SpotPrice"}};

// Its prices of newer GPUs on GCP are under half the list price in many regions.
constexpr std::array<std::string_view, 4> trusted_gcp_gpus = {"T4", "V100", "P100", "P4"};

void read_machines(const CsvTable& table, const Cloud& cloud, Download& download) {
  for (const CsvRow& row : table.rows) {
    const std::string name(cell(row, "InstanceType"));
    const std::string region = cloud.default_region == "any" ? "any" : lower(cell(row, "Region"));
    for (const auto& [figure, column] : price_columns) {
      add_price(download, {name, region, figure, 0, !cell(row, "AcceleratorName").empty()},
                decimal_number(cell(row, column)));
    }
  }
}

// On GCP a host and its GPUs have a row each, in every zone that sells them.
void read_attached_gpus(const CsvTable& table, const Cloud& cloud, Download& download) {
  std::map<std::string, std::map<std::string, const CsvRow*>> zones_of; // by host, or as 2xT4
  for (const CsvRow& row : table.rows) {
    std::string name(cell(row, "InstanceType"));
    const std::string_view gpu = cell(row, "AcceleratorName");
    if (name.empty() && std::ranges::count(trusted_gcp_gpus, gpu) > 0) {
      name = fmt::format("{:g}x{}", decimal_number(cell(row, "AcceleratorCount")).value_or(0), gpu);
    }
    zones_of[name][std::string(cell(row, "AvailabilityZone"))] = &row;
  }
  for (const Instance& instance : cloud.instances) {
    const auto plus = instance.name.find('+');
    if (plus == std::string::npos) {
      continue;
    }
    const auto& hosts = zones_of[instance.machine_type];
    for (const auto& [zone, gpus] : zones_of[instance.name.substr(plus + 1)]) {
      const auto host = hosts.find(zone);
      for (const auto& [figure, column] : price_columns) {
        const double gpus_usd_h = decimal_number(cell(*gpus, column)).value_or(0);
        const double host_usd_h =
            host == hosts.end() ? 0 : decimal_number(cell(*host->second, column)).value_or(0);
        if (gpus_usd_h > 0 && host_usd_h > 0) {
          add_price(download, {instance.name, std::string(cell(*gpus, "Region")), figure, 0, true},
                    host_usd_h + gpus_usd_h);
        }
      }
    }
  }
}

void read_skypilot(const Request& request, Download& download) {
  const std::string text =
      request.get(fmt::format("{}/{}/vms.csv", request.base_url, url_encoded(request.cloud.name)));
  require_whole_lines(text, "vms.csv");
  // Some generators leave a comma unquoted in the last column.
  const CsvTable table =
      parse_csv(text, {"InstanceType", "Price", "Region"}, "vms.csv", ExtraCells::ignore);
  (request.cloud.name == "gcp" ? read_attached_gpus : read_machines)(table, request.cloud,
                                                                     download);
}

} // namespace

Feed skypilot() {
  return {.name = "skypilot",
          .host = "https://raw.githubusercontent.com",
          .path = "/skypilot-org/skypilot-catalog/master/catalogs/v8",
          .serves = [](const Cloud& cloud) { return cloud.in_skypilot; },
          .read = read_skypilot};
}

} // namespace advisor::feeds
