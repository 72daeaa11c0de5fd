#include "advisor/base/json.hpp"

#include "advisor/base/files.hpp"
#include "advisor/base/units.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "advisor/base/date.hpp"
#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace advisor {
namespace {

// The library's ordered map copies every value, with all below it, each time that it grows: its
// keys are const, so its vector will not move them. That doubles the memory that a catalog takes.
template <class Key, class Value, class... Rest>
struct Members : nlohmann::ordered_map<Key, Value, Rest...> {
  using Map = nlohmann::ordered_map<Key, Value, Rest...>;
  using Map::Map;

  Value& operator[](const Key& key) {
    if (this->size() == this->capacity()) {
      Map larger;
      larger.reserve(std::max<std::size_t>(2, 2 * this->size()));
      for (auto& [name, value] : *this) {
        larger.emplace_back(name, std::move(value));
      }
      this->swap(larger);
    }
    return Map::operator[](key);
  }
};

using Node = nlohmann::basic_json<Members>;

constexpr std::size_t max_file_bytes = 64U << 20U;
constexpr std::size_t max_depth = 32;
constexpr double max_keys = 30'000;

const Node& node_at(const void* pointer) { return *static_cast<const Node*>(pointer); }

// Only errors need a path, so it is searched for then rather than carried along.
std::optional<std::string> path_to(const Node& from, const Node* wanted) {
  if (&from == wanted) {
    return "";
  }
  if (from.is_structured()) {
    for (const auto& child : from.items()) {
      if (const auto rest = path_to(child.value(), wanted)) {
        return (from.is_array() ? "[" + child.key() + "]" : "." + child.key()) + *rest;
      }
    }
  }
  return std::nullopt;
}

// Far above anything real, by the first unit that a key holds.
constexpr double least_ceiling = 1e4;
constexpr auto ceilings =
    std::to_array<std::pair<std::string_view, double>>({{"_usd_gib", least_ceiling},
                                                        {"_usd_per_1k_", least_ceiling},
                                                        {"_speed_", least_ceiling},
                                                        {"_ratio_", least_ceiling},
                                                        {"_share_", least_ceiling},
                                                        {"_exponent_", least_ceiling},
                                                        {"_vcpus_", 1e6},
                                                        {"_gbps_", 1e6},
                                                        {"_gb_s_", 1e6},
                                                        {"_ms_", 1e9},
                                                        {"_month_", 1e9},
                                                        {"_unit_usd_", 1e9},
                                                        {"_usd_per_hour_", 1e9},
                                                        {"_pixels_", 1e10},
                                                        {"_mib_s_", 1e10},
                                                        {"_iops_", 1e12},
                                                        {"_gib_", 1e12},
                                                        {"_per_s_", 1e12},
                                                        {"_s_", 1e12},
                                                        {"_macs_", 5e18},
                                                        {"_bytes_", most_bytes}});

double ceiling_for(std::string_view key) {
  const std::string words = fmt::format("_{}_", key);
  const auto* found = std::ranges::find_if(
      ceilings, [&](const auto& unit) { return words.find(unit.first) != std::string::npos; });
  return found != ceilings.end() ? found->second : 1e16;
}

// Where the string or comment that starts at `at` ends; `at` itself if none starts there.
std::size_t end_of_prose(std::string_view text, std::size_t at) {
  if (text[at] == '"') {
    for (++at; at < text.size() && text[at] != '"'; at += text[at] == '\\' ? 2 : 1) {
    }
    return at;
  }
  if (text[at] != '/') {
    return at;
  }
  const std::size_t end =
      text.substr(at, 2) == "/*" ? text.find("*/", at + 2) : text.find_first_of("\r\n", at);
  return end == std::string_view::npos ? text.size() : end + static_cast<int>(text[end] == '*');
}

// The parser recurses for each level, and looks through an object's keys for each new one.
void check_shape(std::string_view text, const std::string& origin) {
  std::vector<double> keys = {0};
  double comparisons = 0;
  for (std::size_t i = 0; i < text.size(); i = end_of_prose(text, i) + 1) {
    if (text[i] == '[' || text[i] == '{') {
      keys.push_back(0);
    } else if ((text[i] == ']' || text[i] == '}') && keys.size() > 1) {
      keys.pop_back();
    } else if (text[i] == ':') {
      comparisons += keys.back()++;
    }
    if (keys.size() > max_depth + 1) {
      throw InputError({"json-too-deep", {{"origin", origin}, {"max_depth", max_depth}}});
    }
    if (comparisons > max_keys * max_keys / 2) {
      throw InputError({"json-too-wide", {{"origin", origin}, {"max_keys", max_keys}}});
    }
  }
}

Node parse_node(std::string_view text, const std::string& origin,
                const Node::parser_callback_t& keep = nullptr) {
  check_shape(text, origin);
  try {
    return Node::parse(text, keep, true, true);
  } catch (const Node::exception& error) {
    const std::string_view what = error.what();
    throw InputError(
        {"not-json", {{"origin", origin}, {"cause", what.substr(what.find("] ") + 2, 160)}}});
  }
}

JsonView of_known_version(JsonView root) {
  const JsonView version = root["schema_version"];
  if (version.integer(1) > schema_version) {
    version.fail({"newer-format", {{"version", version.integer()}, {"ours", schema_version}}});
  }
  return root;
}

} // namespace

struct JsonView::Document {
  Node root;
  std::string origin;
  std::string path; // of the root, where it is part of a file
};

JsonView::JsonView(Document document)
    : document_(std::make_shared<const Document>(std::move(document))), node_(&document_->root) {}

JsonView JsonView::parse(std::string_view text, std::string origin) {
  Node root = parse_node(text, origin);
  return JsonView(Document{std::move(root), std::move(origin)});
}

JsonView JsonView::parse_python(std::string_view text, std::string origin) {
  static constexpr auto words = std::to_array<std::string_view>({"-Infinity", "Infinity", "NaN"});
  std::string strict;
  for (std::size_t i = 0; i < text.size();) {
    const auto* word = std::ranges::find_if(
        words, [&](std::string_view spelling) { return text.substr(i).starts_with(spelling); });
    const std::size_t length = word != words.end() ? word->size() : end_of_prose(text, i) + 1 - i;
    strict += word != words.end() ? "null" : text.substr(i, length);
    i += length;
  }
  return parse(strict, std::move(origin));
}

JsonView JsonView::load(const std::filesystem::path& path) {
  return parse_versioned(read_text(path, max_file_bytes), path.string());
}

JsonView JsonView::load(const std::filesystem::path& path, std::string_view key, const Take& take) {
  using Event = Node::parse_event_t;
  bool is_in_list = false;
  int index = 0;
  const auto keep = [&](int depth, Event event, Node& parsed) {
    if (depth == 1 && event == Event::key) {
      is_in_list = parsed.get_ref<const std::string&>() == key;
    }
    if (!is_in_list || depth != 2 || event != Event::object_end) {
      return true;
    }
    take(JsonView(Document{std::move(parsed), path.string(), fmt::format("{}[{}]", key, index++)}));
    return false;
  };
  Node root = parse_node(read_text(path, max_file_bytes), path.string(), keep);
  return of_known_version(JsonView(Document{std::move(root), path.string()}));
}

JsonView JsonView::parse_versioned(std::string_view text, std::string origin) {
  return of_known_version(parse(text, std::move(origin)));
}

void JsonView::fail(const Finding& problem) const {
  const std::string path = document_->path + path_to(document_->root, &node_at(node_)).value_or("");
  throw InputError({"at-field",
                    {{"origin", document_->origin},
                     {"path", path.substr(path.starts_with('.') ? 1 : 0)},
                     {"problem", problem}}});
}

JsonView JsonView::member(std::string_view key, const void* node) const {
  const bool end_of_range = key == "low" || key == "mid" || key == "high";
  return {document_, node, end_of_range ? key_ : key};
}

std::optional<JsonView> JsonView::find(std::string_view key) const {
  const Node& node = node_at(node_);
  if (!node.is_object()) {
    fail({"not-an-object"});
  }
  for (const auto& [name, value] : node.get_ref<const Node::object_t&>()) {
    if (name == key && !value.is_null()) {
      return member(name, &value);
    }
  }
  return std::nullopt;
}

JsonView JsonView::operator[](std::string_view key) const {
  if (auto found = find(key)) {
    return *found;
  }
  fail({"missing-field", {{"key", key}}});
}

std::vector<JsonView> JsonView::items() const {
  if (!node_at(node_).is_array()) {
    fail({"not-a-list"});
  }
  std::vector<JsonView> result;
  result.reserve(node_at(node_).size());
  for (const Node& item : node_at(node_)) {
    result.push_back({document_, &item, key_});
  }
  return result;
}

std::vector<std::pair<std::string, JsonView>> JsonView::members() const {
  if (!node_at(node_).is_object()) {
    fail({"not-an-object"});
  }
  std::vector<std::pair<std::string, JsonView>> result;
  for (const auto& [name, value] : node_at(node_).get_ref<const Node::object_t&>()) {
    result.emplace_back(name, member(name, &value));
  }
  return result;
}

std::string JsonView::dump() const {
  return node_at(node_).dump(-1, ' ', false, Node::error_handler_t::replace);
}

bool JsonView::is_null() const { return node_at(node_).is_null(); }
bool JsonView::is_list() const { return node_at(node_).is_array(); }
bool JsonView::is_object() const { return node_at(node_).is_object(); }

double JsonView::number(double least, double most) const {
  const Node& node = node_at(node_);
  if (!node.is_number() || node.get<double>() < least || node.get<double>() > least_ceiling) {
    most = std::min(most, ceiling_for(key_));
  }
  if (!node.is_number() || node.get<double>() < least || node.get<double>() > most) {
    fail({"out-of-range", {{"least", least}, {"most", most}}});
  }
  return node.get<double>();
}

int JsonView::integer(int least, int most) const {
  const double value = number(least, most);
  if (value != std::floor(value)) {
    fail({"not-whole"});
  }
  return static_cast<int>(value);
}

std::int64_t JsonView::count() const { return std::llround(number(0, 1e18)); }

std::string JsonView::text() const {
  if (!node_at(node_).is_string()) {
    fail({"not-text"});
  }
  return node_at(node_).get<std::string>();
}

std::string JsonView::date() const {
  const std::string written = text();
  try {
    return parse_date(written);
  } catch (const InputError&) {
    fail({"not-a-date"});
  }
}

bool JsonView::flag() const {
  if (!node_at(node_).is_boolean()) {
    fail({"not-a-switch"});
  }
  return node_at(node_).get<bool>();
}

std::optional<double> JsonView::optional_number(std::string_view key) const {
  const auto found = find(key);
  return found ? std::optional(found->number()) : std::nullopt;
}

double JsonView::number_or(std::string_view key, double fallback) const {
  return optional_number(key).value_or(fallback);
}

std::string JsonView::text_or_empty(std::string_view key) const {
  const auto found = find(key);
  return found ? found->text() : "";
}

bool JsonView::flag_or_false(std::string_view key) const {
  const auto found = find(key);
  return found && found->flag();
}

std::vector<std::string> JsonView::texts(std::string_view key) const {
  return list(key, [](const JsonView& item) { return item.text(); });
}

struct Json::Value {
  Node node;
};

Json::Json() : value_(std::make_shared<Value>()) {}
Json::Json(bool value) : Json() { value_->node = value; }
Json::Json(std::int64_t value) : Json() { value_->node = value; }
Json::Json(std::string_view value) : Json() { value_->node = std::string(value); }

Json::Json(double value) : Json() {
  if (std::abs(value) < 1e15 && value == std::floor(value)) {
    value_->node = static_cast<std::int64_t>(value);
  } else if (std::isfinite(value)) {
    value_->node = value;
  }
}

Json Json::object(std::initializer_list<Member> members) {
  Json result;
  result.value_->node = Node::object();
  for (const auto& [key, value] : members) {
    result.set(key, value);
  }
  return result;
}

Json Json::empty_array() {
  Json result;
  result.value_->node = Node::array();
  return result;
}

Json::Value& Json::own() {
  if (value_.use_count() > 1) {
    value_ = std::make_shared<Value>(*value_);
  }
  return *value_;
}

void Json::push(const Json& value) { own().node.push_back(value.value_->node); }

Json& Json::set(const std::string& key, const Json& value) {
  own().node[key] = value.value_->node;
  return *this;
}

Json& Json::merge(const Json& members) {
  own().node.update(members.value_->node);
  return *this;
}

std::string Json::dump() const {
  return value_->node.dump(2, ' ', false, Node::error_handler_t::replace) + "\n";
}

std::vector<Finding> JsonView::findings(std::string_view key) const {
  std::map<std::string, Finding> coded;
  for (const JsonView& item : list("findings", [](const JsonView& each) { return each; })) {
    const std::string text = item["text"].text();
    coded[text] = {
        .code = item["code"].text(), .severity = item["severity"].name<Severity>(), .text = text};
  }
  return list(key, [&](const JsonView& item) {
    return coded.try_emplace(item.text(), as_worded(item.text())).first->second;
  });
}

Json findings_json(const std::vector<Finding>& findings) {
  return Json::array(findings, [](const Finding& finding) {
    return Json::object(
        {{"code", finding.code}, {"severity", finding.severity}, {"text", finding}});
  });
}

} // namespace advisor
