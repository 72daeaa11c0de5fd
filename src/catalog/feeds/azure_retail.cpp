// Azure's Retail Prices API. One region at a time, since a change during a walk shifts the pages.

#include "advisor/base/http.hpp"
#include "feed.hpp"

#include <fmt/core.h>

namespace advisor::feeds {
namespace {

constexpr int max_pages = 50; // of 1,000 items; a large region has under ten

// Many meters carry a machine's name and are not its price: a reservation's whole term, Dev/Test,
// Windows, Cloud Services at the Windows price, dedicated hosts and Low Priority. A machine's own
// product has no fixed form: the A100s' is "NCads A100 v4 Series Linux".
bool prices_linux_machine(const JsonView& item) {
  const std::string product = item.text_or_empty("productName");
  return item.text_or_empty("type") == "Consumption" &&
         fold(product).find("windows") == std::string::npos &&
         fold(product).find("cloudservices") == std::string::npos &&
         fold(product).find("dedicatedhost") == std::string::npos &&
         item.text_or_empty("meterName").find("Low Priority") == std::string::npos &&
         item.text_or_empty("unitOfMeasure") == "1 Hour" &&
         item.text_or_empty("currencyCode") == "USD";
}

bool in_effect(const JsonView& item, const std::string& today) {
  const auto end = item.find("effectiveEndDate");
  return item["effectiveStartDate"].date() <= today &&
         (!end || end->text().substr(0, today.size()) >= today); // it may lie in the year 9999
}

void read_page(const JsonView& page, const Request& request, Download& download) {
  for (const JsonView& item : page["Items"].items()) {
    if (item.text_or_empty("armRegionName") == request.region && prices_linux_machine(item) &&
        in_effect(item, request.today)) {
      const std::string name = item.text_or_empty("armSkuName");
      const bool spot = item["meterName"].text().ends_with("Spot");
      add_price(download,
                {name, request.region, spot ? Figure::spot : Figure::on_demand, 0,
                 name.starts_with("Standard_N")},
                item.optional("retailPrice", [](const JsonView& price) {
                  return price.number(-JsonView::largest);
                }));
    }
  }
}

void read_azure_retail(const Request& request, Download& download) {
  std::string url = fmt::format(
      "{}?api-version=2023-01-01-preview&$filter={}", request.base_url,
      url_encoded(fmt::format("serviceName eq 'Virtual Machines' and priceType eq 'Consumption' "
                              "and armRegionName eq '{}'",
                              request.region)));
  for (int number = 1; !url.empty(); ++number) {
    if (number > max_pages) {
      throw Failure({"feed-too-many-pages", {{"max_pages", max_pages}}});
    }
    if (origin_of(url) != origin_of(request.base_url)) {
      throw Failure({"feed-changes-host", {{"url", shown_url(url)}}});
    }
    const JsonView page = JsonView::parse(request.get(url), fmt::format("page {}", number));
    read_page(page, request, download);
    // The link may hold the filter's spaces as they are.
    url = url_encoded(page.text_or_empty("NextPageLink"), "!#$%&'()*+,/:;=?@[]");
  }
}

} // namespace

Feed azure_retail() {
  return {.name = "azure-retail",
          .host = "https://prices.azure.com",
          .path = "/api/retail/prices",
          .serves = [](const Cloud& cloud) { return cloud.name == "azure"; },
          .read = read_azure_retail,
          .by_region = true,
          .proves_sale = false};
}

} // namespace advisor::feeds
