// Nils Knieling's pricing.yml, built from GCP's billing API. Its prices hold a machine's GPUs and
// bundled SSDs.

#include "advisor/base/csv.hpp"
#include "advisor/base/date.hpp"
#include "feed.hpp"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <sstream>

namespace advisor::feeds {
namespace {

constexpr std::size_t max_depth = 32;

using Path = std::vector<std::string>;

// Hands each value over with the keys that lead to it. A tree of the file would take 200 MB.
class Walker : public YAML::EventHandler {
public:
  explicit Walker(std::function<void(const Path&, const std::string&)> visit)
      : visit_(std::move(visit)) {}

  void OnDocumentStart(const YAML::Mark& /*at*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*at*/, YAML::anchor_t /*anchor*/) override { take(""); }
  void OnAlias(const YAML::Mark& /*at*/, YAML::anchor_t /*anchor*/) override { take(""); }
  void OnScalar(const YAML::Mark& /*at*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& value) override {
    take(value);
  }
  void OnSequenceStart(const YAML::Mark& /*at*/, const std::string& /*tag*/,
                       YAML::anchor_t /*anchor*/, YAML::EmitterStyle::value /*style*/) override {
    enter(Next::item);
  }
  void OnMapStart(const YAML::Mark& /*at*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {
    enter(Next::key);
  }
  void OnSequenceEnd() override { leave(); }
  void OnMapEnd() override { leave(); }

private:
  enum class Next : std::uint8_t { key, value, item };

  void take(const std::string& text) {
    if (!next_.empty() && next_.back() == Next::key) {
      path_.back() = text;
    } else {
      visit_(path_, text);
    }
    advance();
  }

  void advance() {
    if (!next_.empty() && next_.back() != Next::item) {
      next_.back() = next_.back() == Next::key ? Next::value : Next::key;
    }
  }

  void enter(Next first) {
    if (path_.size() == max_depth) {
      throw Failure({"pricing-too-deep", {{"max_depth", max_depth}}});
    }
    path_.emplace_back();
    next_.push_back(first);
  }

  void leave() {
    path_.pop_back();
    next_.pop_back();
    advance();
  }

  std::function<void(const Path&, const std::string&)> visit_;
  Path path_;
  std::vector<Next> next_;
};

// The file prices every type in every region, sold there or not.
std::set<std::pair<std::string, std::string>> types_on_sale(const Request& request) {
  constexpr std::string_view name = "machinetyperegion.csv";
  const std::string text = request.get(fmt::format("{}/tools/{}", request.base_url, name));
  require_whole_lines(text, name);
  std::set<std::pair<std::string, std::string>> sold;
  for (const CsvRow& row : parse_csv(text, {"NAME", "ZONE"}, name).rows) {
    sold.emplace(cell(row, "NAME"), cell(row, "ZONE")); // which holds a region
  }
  return sold;
}

// The a and g families, such as a3-highgpu-8g.
bool has_gpu(const std::string& type) { return type.starts_with('a') || type.starts_with('g'); }

void read_gcp_pricing(const Request& request, Download& download) {
  const auto sold = types_on_sale(request);
  bool past_instances = false;
  Walker walker([&](const Path& path, const std::string& value) {
    const bool of_instance = path.size() > 1 && path[0] == "compute" && path[1] == "instance";
    past_instances = !of_instance && !download.quotes.empty();
    if (path.size() == 2 && path[0] == "about" && path[1] == "timestamp") {
      download.as_of = date_of(whole_number(value).value_or(0));
    }
    // Monthly prices hold sustained-use discounts, so only hourly ones count.
    if (of_instance && path.size() == 6 && path[3] == "cost" &&
        (path[5] == "hour" || path[5] == "hour_spot") && sold.contains({path[2], path[4]})) {
      const Figure figure = path[5] == "hour" ? Figure::on_demand : Figure::spot;
      add_price(download, {path[2], path[4], figure, 0, has_gpu(path[2])}, decimal_number(value));
    }
  });
  std::istringstream text(request.get(request.base_url + "/pricing.yml"));
  require_whole_lines(text.view(), "pricing.yml");
  try {
    YAML::Parser(text).HandleNextDocument(walker);
  } catch (const YAML::Exception& error) {
    throw Failure({"pricing-damaged", {{"line", error.mark.line + 1}}});
  }
  // YAML has no closing mark, but licences and regions follow the machines.
  if (!past_instances && !download.quotes.empty()) {
    throw Failure(Finding{"pricing-cut-off"});
  }
}

} // namespace

Feed gcp_pricing() {
  return {.name = "gcp-pricing",
          .host = "https://raw.githubusercontent.com",
          .path = "/Cyclenerd/google-cloud-pricing-cost-calculator/master",
          .serves = [](const Cloud& cloud) { return cloud.name == "gcp"; },
          .read = read_gcp_pricing};
}

} // namespace advisor::feeds
