// Oracle's public product list. It prices one GPU, the same in every region, and has no shapes.

#include "feed.hpp"

namespace advisor::feeds {
namespace {

std::optional<double> pay_as_you_go_usd_h(const JsonView& product) {
  for (const JsonView& currency : product["currencyCodeLocalizations"].items()) {
    for (const JsonView& price : currency["prices"].items()) {
      if (currency["currencyCode"].text() == "USD" && price["model"].text() == "PAY_AS_YOU_GO") {
        return price["value"].number();
      }
    }
  }
  return std::nullopt;
}

void read_oracle_products(const Request& request, Download& download) {
  const JsonView feed =
      JsonView::parse(request.get(request.base_url + "/products/?currencyCode=USD"), "products");
  download.as_of = feed["lastUpdated"].date();
  for (const JsonView& product : feed["items"].items()) {
    // Other categories sell the same GPUs under commitments, or in the customer's own building.
    if (fold(product.text_or_empty("serviceCategory")) != "computegpu" ||
        fold(product.text_or_empty("metricName")) != "gpuperhour") {
      continue;
    }
    const std::string name = fold(product["displayName"].text());
    const auto usd_h = pay_as_you_go_usd_h(product);
    bool is_known = false;
    for (const Instance& instance : request.cloud.instances) {
      if (usd_h && !instance.listed_as.empty() &&
          name.ends_with("gpu" + fold(instance.listed_as))) {
        add_everywhere(download, instance, Figure::on_demand, *usd_h * instance.gpus);
        is_known = true;
      }
    }
    if (!is_known) {
      add_price(download, {product["displayName"].text(), "any", Figure::on_demand, 0, true},
                usd_h);
    }
  }
}

} // namespace

Feed oracle_products() {
  return {.name = "oracle",
          .host = "https://apexapps.oracle.com",
          .path = "/pls/apex/cetools/api/v1",
          .serves = [](const Cloud& cloud) { return cloud.feeds.contains("oracle"); },
          .read = read_oracle_products};
}

} // namespace advisor::feeds
