// A monthly copy of AWS's price page for Capacity Blocks. It lists Local Zones as regions.

#include "feed.hpp"

namespace advisor::feeds {
namespace {

void read_aws_blocks(const Request& request, Download& download) {
  const JsonView feed =
      JsonView::parse(request.get(request.base_url + "/pricing.json"), "pricing.json");
  download.as_of = feed["metadata"]["last_updated"].date();
  for (const auto& [name, type] : feed["instance_types"].members()) {
    for (const JsonView& price : type["pricing"].items()) {
      add_price(download, {name, price["region_code"].text(), Figure::block, 0, aws_has_gpu(name)},
                price.optional_number("hourly_rate_usd"));
    }
  }
}

} // namespace

Feed aws_blocks() {
  return {.name = "aws-blocks",
          .host = "https://raw.githubusercontent.com",
          .path = "/koyakimu/ec2-capacity-blocks-for-ml-pricing-json/main/data",
          .serves = is_aws,
          .read = read_aws_blocks};
}

} // namespace advisor::feeds
