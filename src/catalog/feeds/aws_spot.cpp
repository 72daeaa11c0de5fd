// The file behind AWS's spot pricing page. It has no date, and lists Local Zones as regions.

#include "feed.hpp"

namespace advisor::feeds {
namespace {

void read_size(const JsonView& size, const std::string& region, Download& download) {
  const std::string name = size["size"].text();
  for (const JsonView& column : size["valueColumns"].items()) {
    if (column["name"].text() == "linux") {
      add_price(download, {name, region, Figure::spot, 0, aws_has_gpu(name)},
                decimal_number(column["prices"].text_or_empty("USD")));
    }
  }
}

void read_aws_spot(const Request& request, Download& download) {
  const JsonView feed = JsonView::parse(request.get(request.base_url + "/spot.json"), "spot.json");
  for (const JsonView& region : feed["config"]["regions"].items()) {
    for (const JsonView& type : region["instanceTypes"].items()) {
      for (const JsonView& size : type["sizes"].items()) {
        read_size(size, region["region"].text(), download);
      }
    }
  }
}

} // namespace

Feed aws_spot() {
  return {.name = "aws-spot",
          .host = "https://website.spot.ec2.aws.a2z.com",
          .serves = is_aws,
          .read = read_aws_spot};
}

} // namespace advisor::feeds
