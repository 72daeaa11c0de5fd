// The files behind AWS's pricing page, one a region. They are no documented API.

#include "advisor/base/http.hpp"
#include "feed.hpp"

#include <fmt/core.h>

namespace advisor::feeds {
namespace {

std::string location_of(const Request& request) {
  const JsonView locations = JsonView::parse(
      request.get_once(request.base_url + "/locations/1.0/aws/current/locations.json"),
      "locations.json");
  for (const auto& [name, location] : locations.members()) {
    if (location.text_or_empty("code") == request.region) {
      return name;
    }
  }
  throw Failure(Finding{"feed-lacks-region"});
}

void read_aws_on_demand(const Request& request, Download& download) {
  const std::string location = location_of(request);
  const JsonView map =
      JsonView::parse(request.get(fmt::format("{}/pricing/2.0/meteredUnitMaps/ec2/USD/current/"
                                              "ec2-ondemand-without-sec-sel/{}/Linux/index.json",
                                              request.base_url, url_encoded(location))),
                      "index.json");
  const JsonView manifest = map["manifest"];
  if (const auto currency = manifest.find("currencyCode"); currency && currency->text() != "USD") {
    currency->fail({"not-usd"});
  }
  download.as_of = manifest["hawkFilePublicationDate"].date();
  for (const auto& [label, item] : map["regions"][location].members()) {
    const std::string name = item.text_or_empty("Instance Type");
    add_price(download, {name, request.region, Figure::on_demand, 0, aws_has_gpu(name)},
              decimal_number(item.text_or_empty("price")));
  }
}

} // namespace

Feed aws_on_demand() {
  return {.name = "aws-ondemand",
          .host = "https://b0.p.awsstatic.com",
          .serves = is_aws,
          .read = read_aws_on_demand,
          .by_region = true};
}

} // namespace advisor::feeds
