// AWS's Spot Instance Advisor: in which band the share of machines lost in a month lies.

#include "feed.hpp"

namespace advisor::feeds {
namespace {

void read_aws_interruptions(const Request& request, Download& download) {
  const JsonView feed = JsonView::parse(request.get(request.base_url + "/spot-advisor-data.json"),
                                        "spot-advisor-data.json");
  std::map<int, double> edges;
  for (const JsonView& range : feed["ranges"].items()) {
    edges[range["index"].integer()] = interruption_edge(range["label"].text());
  }
  for (const auto& [region, systems] : feed["spot_advisor"].members()) {
    const auto types = systems.find("Linux");
    if (!types) {
      continue;
    }
    for (const auto& [name, advice] : types->members()) {
      if (const auto edge = edges.find(advice["r"].integer()); edge != edges.end()) {
        download.quotes.push_back({name, region, Figure::interruptions, edge->second});
      }
    }
  }
}

} // namespace

Feed aws_interruptions() {
  return {.name = "aws-advisor",
          .host = "https://spot-bid-advisor.s3.amazonaws.com",
          .serves = is_aws,
          .read = read_aws_interruptions,
          .proves_sale = false};
}

} // namespace advisor::feeds
