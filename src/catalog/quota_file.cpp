#include "advisor/catalog/quota_file.hpp"

#include "advisor/base/json.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <filesystem>
#include <map>

namespace advisor {
namespace {

using Limits = std::vector<QuotaLimit>;

constexpr int most_yaml_levels = 16;
constexpr int most_yaml_values = 200'000; // an alias can repeat a tree without end
constexpr std::size_t most_yaml_bytes = 2U << 20U;

// With every value as text, which is how Azure prints its numbers anyway.
Json yaml_as_json(const YAML::Node& node, int level, int& values, const std::string& origin) {
  if (level > most_yaml_levels || ++values > most_yaml_values) {
    throw InputError({"quota-yaml-too-large", {{"file", origin}}, "quota"});
  }
  const auto inner = [&](const YAML::Node& part) {
    return yaml_as_json(part, level + 1, values, origin);
  };
  if (node.IsSequence()) {
    return Json::array(node, inner);
  }
  if (!node.IsMap()) {
    return node.IsScalar() ? Json(node.Scalar()) : Json();
  }
  constexpr std::size_t most_keys = 100; // no listing's object has more, and adding is quadratic
  Json object = Json::object();
  for (const auto& member : node.size() <= most_keys ? node : YAML::Node()) {
    object.set(member.first.Scalar(), inner(member.second));
  }
  return object;
}

JsonView parse_quota_yaml(std::string_view text, const std::string& origin) try {
  if (text.size() > most_yaml_bytes) {
    throw InputError({"quota-yaml-too-large", {{"file", origin}}, "quota"});
  }
  int values = 0;
  // One document at a time, since YAML::LoadAll never returns after a stray comma.
  std::vector<Json> documents;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    end = std::min(text.find("\n---", at + 1), text.size());
    const YAML::Node document = YAML::Load(std::string(text.substr(at, end - at)));
    documents.push_back(yaml_as_json(document, 0, values, origin));
  }
  return JsonView::parse(Json(documents).dump(), origin);
} catch (const YAML::Exception&) {
  throw InputError({"not-a-quota-file", {{"file", origin}}, "quota"});
}

double quota_amount(const JsonView& value) {
  const auto amount = decimal_number(replaced(value.dump(), "\"", ""));
  if (!amount) {
    value.fail({"not-a-quota-amount"});
  }
  return *amount < 0 ? unlimited : *amount; // Google Cloud's other way to say that there is none
}

double amount_used(const JsonView& row, std::string_view key) {
  return row.optional(key, quota_amount).value_or(0);
}

// The region is only in the ARN, which is arn:aws:servicequotas:REGION:ACCOUNT:SERVICE/CODE.
QuotaLimit aws_limit(const JsonView& row) {
  const std::vector<std::string> parts = split(row.text_or_empty("QuotaArn"), ':');
  return {"aws", parts.size() > 4 ? parts[3] : "", fold(row["QuotaCode"].text()),
          quota_amount(row["Value"])};
}

// Only the REST records have an id, which is /subscriptions/.../locations/REGION/usages/NAME.
QuotaLimit azure_limit(const JsonView& row) {
  const std::vector<std::string> parts = split(lower(row.text_or_empty("id")), '/');
  const auto place = std::ranges::find(parts, "locations");
  return {"azure", std::distance(place, parts.end()) > 1 ? *std::next(place) : "",
          fold(row["name"]["value"].text()), quota_amount(row["limit"]),
          amount_used(row, "currentValue")};
}

// A project's listing has the limits over all regions.
void add_gcp_limits(const JsonView& listing, Limits& limits) {
  const bool is_project = listing.text_or_empty("kind") == "compute#project";
  for (const JsonView& row : listing["quotas"].items()) {
    const std::string name = fold(row["metric"].text());
    if (!is_project || name.ends_with("allregions")) {
      limits.push_back({"gcp", is_project ? "" : listing.text_or_empty("name"), name,
                        quota_amount(row["limit"]), amount_used(row, "usage")});
    }
  }
}

void collect_limits(const JsonView& json, Limits& limits) {
  if (json.is_list()) {
    for (const JsonView& item : json.items()) {
      collect_limits(item, limits);
    }
  } else if (!json.is_object()) {
    return;
  } else if (json.find("QuotaCode")) {
    if (json.find("Value")) {
      limits.push_back(aws_limit(json));
    }
  } else if (json.find("quotas")) {
    add_gcp_limits(json, limits);
  } else if (json.find("limit") && json.find("name")) {
    limits.push_back(azure_limit(json));
  } else {
    for (const char* wrapper : {"Quotas", "Quota", "value"}) {
      if (const auto inner = json.find(wrapper)) {
        collect_limits(*inner, limits);
      }
    }
  }
}

// It has each quota's title alone, which is its name with spaces and "vCPUs".
Limits azure_table(std::string_view text) {
  static const std::map<std::string, std::string> names = {
      {"totalregional", "cores"},
      {"totalregionallowpriority", "lowprioritycores"},
      {"totalregionalspot", "lowprioritycores"}};
  Limits limits;
  for (const std::string& line : split(text, '\n')) {
    const auto unit = line.find(" vCPUs ");
    const auto figures = split(unit == std::string::npos ? "" : line.substr(unit + 7), ' ');
    const auto used = figures.size() == 2 ? decimal_number(figures[0]) : std::nullopt;
    if (const auto limit = used ? decimal_number(figures[1]) : std::nullopt; limit && used) {
      const std::string name = fold(line.substr(0, unit));
      limits.push_back({"azure", "", names.contains(name) ? names.at(name) : name, *limit, *used});
    }
  }
  return limits;
}

std::string region_of_file(const Cloud& cloud, const std::string& file,
                           const std::vector<std::string>& likely, std::vector<Finding>& warnings) {
  const std::string name = lower(std::filesystem::path(file).filename().string());
  std::string named;
  std::vector<std::string> possible;
  for (const std::string& region : regions_of(cloud)) { // eastus2 holds eastus
    named = name.find(region) != std::string::npos && region.size() > named.size() ? region : named;
    if (std::ranges::count(likely, region) > 0) {
      possible.push_back(region);
    }
  }
  if (!named.empty() || possible.size() == 1) {
    return named.empty() ? possible.front() : named;
  }
  const Finding unknown{"quota-region-unknown",
                        {{"file", file}, {"region", cloud.default_region}, {"possible", possible}},
                        "quota"};
  if (!possible.empty()) {
    throw InputError(unknown);
  }
  warnings.push_back(unknown);
  return cloud.default_region;
}

} // namespace

std::vector<QuotaLimit> parse_quotas(std::string_view text, const std::string& origin) {
  const std::string_view content = trim(text);
  Limits limits;
  if (content.starts_with('{') || content.starts_with('[')) {
    collect_limits(JsonView::parse(content, origin), limits);
  } else if (fold(content.substr(0, content.find('\n'))) == "namecurrentvaluelimit") {
    limits = azure_table(content);
  } else {
    collect_limits(parse_quota_yaml(text, origin), limits);
  }
  if (limits.empty()) {
    throw InputError({"not-a-quota-file", {{"file", origin}}, "quota"});
  }
  return limits;
}

std::vector<Finding> add_quotas(std::vector<QuotaLimit>& all, std::vector<QuotaLimit> rows,
                                const Catalog& catalog, const std::string& file,
                                const std::vector<std::string>& likely_regions) {
  std::vector<Finding> warnings;
  std::map<std::string, std::string> regions; // of the rows that name none, by cloud
  std::map<std::tuple<std::string, std::string, std::string>, QuotaLimit> known;
  for (const QuotaLimit& row : all) {
    known[{row.cloud, row.region, row.name}] = row;
  }
  std::map<std::pair<std::string, std::string>, const QuotaRule*> rules;
  for (const Cloud& cloud : catalog.clouds) {
    for (const QuotaRule& rule : cloud.quota_rules) {
      rules[{cloud.name, fold(rule.name)}] = &rule;
    }
  }
  bool has_any = false;
  for (QuotaLimit& row : rows) {
    const auto rule = rules.find({row.cloud, row.name});
    if (rule == rules.end()) {
      continue;
    }
    has_any = true;
    if (rule->second->is_global) {
      row.region.clear();
    } else if (row.region.empty()) {
      if (!regions.contains(row.cloud)) {
        regions[row.cloud] =
            region_of_file(*find_cloud(catalog, row.cloud), file, likely_regions, warnings);
      }
      row.region = regions.at(row.cloud);
    }
    if (known.try_emplace({row.cloud, row.region, row.name}, row).first->second != row) {
      throw InputError({"quotas-disagree",
                        {{"file", file}, {"name", rule->second->title}, {"region", row.region}},
                        "quota"});
    }
  }
  if (!has_any) {
    throw InputError({"no-machine-quota", {{"file", file}}, "quota"});
  }
  all.clear();
  for (const auto& entry : known) {
    all.push_back(entry.second);
  }
  return warnings;
}

} // namespace advisor
