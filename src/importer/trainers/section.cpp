#include "section.hpp"

#include "advisor/base/error.hpp"
#include "advisor/base/text.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>

namespace advisor::trainers {
namespace {

bool is_off(const Node& node) {
  if (node.kind != NodeKind::scalar) {
    return std::ranges::all_of(node.children, is_off);
  }
  return !truth_of(node.text).value_or(true) || lower(node.text) == "none" ||
         decimal_number(node.text) == 0.0;
}

bool has_value(const Node& node, const std::string& value) {
  const auto number = decimal_number(value);
  return lower(node.text) == value || (number && number == decimal_number(node.text)) ||
         (truth_of(value) && truth_of(value) == truth_of(node.text));
}

class OtherKeySorter {
public:
  OtherKeySorter(const OtherKeys& others, Document& document, std::string prefix)
      : costly_(split(others.costly, '|')), harmless_(split(others.harmless, '|')),
        document_(&document), prefix_(std::move(prefix)) {}

  void sort_within(const Node& parent, const std::string& path) const {
    for (const Node& node : parent.children) {
      if (node.is_read || node.kind == NodeKind::null) {
        continue;
      }
      if (!node.is_opened) {
        sort(node, path + node.key);
      } else {
        sort_within(node, parent.kind == NodeKind::list ? path : path + node.key + ".");
      }
    }
  }

private:
  void sort(const Node& node, const std::string& key) const {
    const auto fits = [&](const std::string& pattern) {
      return ::fnmatch(pattern.substr(0, pattern.find('=')).c_str(), key.c_str(), 0) == 0;
    };
    if (const auto rule = std::ranges::find_if(costly_, fits); rule != costly_.end()) {
      const std::size_t equals = rule->find('=');
      const bool is_usual =
          equals == std::string::npos ? is_off(node) : has_value(node, rule->substr(equals + 1));
      if (!is_usual && !(document_->defers && lower(node.text) == "auto")) {
        document_->unmodelled.insert(prefix_ + key);
      }
    } else if (std::ranges::none_of(harmless_, fits)) {
      document_->unknown.insert(prefix_ + key);
    }
  }

  std::vector<std::string> costly_;
  std::vector<std::string> harmless_;
  Document* document_;
  std::string prefix_;
};

} // namespace

std::optional<bool> truth_of(std::string_view text) {
  const std::string word = lower(text);
  if (matches(word, "true|yes|on|1")) {
    return true;
  }
  return matches(word, "false|no|off|0") ? std::optional(false) : std::nullopt;
}

bool matches(const std::string& text, std::string_view patterns) {
  return std::ranges::any_of(split(patterns, '|'), [&](const std::string& pattern) {
    return ::fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
  });
}

std::pair<Node*, std::string> Section::find(std::string_view keys) const {
  for (const std::string& key : split(keys, '|')) {
    Node* node = exists() ? node_at(*node_, key) : nullptr;
    if (node != nullptr && node->kind != NodeKind::null &&
        !(document_->defers && lower(node->text) == "auto")) {
      return {node, key};
    }
  }
  return {nullptr, std::string(keys.substr(0, keys.find('|')))};
}

bool Section::mentions(std::string_view keys) const {
  return exists() && std::ranges::any_of(split(keys, '|'), [&](const std::string& key) {
           return node_at(*node_, key) != nullptr;
         });
}

NodeKind Section::kind(std::string_view keys) const {
  const Node* node = find(keys).first;
  return node != nullptr ? node->kind : NodeKind::null;
}

std::string Section::peek(std::string_view keys) const {
  const Node* node = find(keys).first;
  return node != nullptr ? node->text : "";
}

void Section::skip(std::string_view keys) const {
  for (const std::string& path : split(keys, '|')) {
    Node* node = node_;
    for (const std::string& key : split(path, '.')) {
      if (node != nullptr) {
        node->is_opened = node->kind == NodeKind::map;
        node = child_of(*node, key);
      }
    }
    if (node != nullptr) {
      node->is_read = true;
    }
  }
}

std::vector<std::string> Section::texts(std::string_view keys) const {
  skip(keys);
  const Node* node = find(keys).first;
  if (node == nullptr) {
    return {};
  }
  std::vector<std::string> all;
  for (const Node& item : node->kind == NodeKind::list ? node->children : std::vector{*node}) {
    if (item.kind > NodeKind::scalar) {
      fail(keys, Finding{"trainer-wants-value"});
    }
    if (item.text.find("${") != std::string::npos) {
      fail(keys, Finding{"trainer-unresolved"});
    }
    if (item.kind == NodeKind::scalar) {
      all.push_back(item.text);
    }
  }
  return all;
}

std::optional<std::string> Section::text(std::string_view keys) const {
  const std::vector<std::string> all = texts(keys); // PyYAML writes an enum as a list of one
  if (all.size() > 1) {
    fail(keys, Finding{"trainer-wants-value"});
  }
  return all.empty() ? std::nullopt : std::optional(all.front());
}

std::string Section::word(std::string_view keys, std::string_view absent) const {
  return lower(text(keys).value_or(std::string(absent)));
}

std::optional<double> Section::number(std::string_view keys, double least, double most) const {
  const auto typed = text(keys);
  const auto value = typed ? decimal_number(replaced(*typed, "_", "")) : std::nullopt;
  if (typed && (!value || *value < least || *value > most)) {
    fail(keys, {"trainer-wants-number", {{"least", least}, {"most", most}}});
  }
  return value;
}

std::optional<int> Section::count(std::string_view keys, int least, int most) const {
  const auto value = number(keys, least, most);
  if (value && *value != std::floor(*value)) {
    fail(keys, Finding{"trainer-wants-whole"});
  }
  return value ? std::optional(static_cast<int>(*value)) : std::nullopt;
}

std::optional<bool> Section::flag(std::string_view keys) const {
  const auto typed = text(keys);
  if (typed && !truth_of(*typed)) {
    fail(keys, Finding{"trainer-wants-switch"});
  }
  return typed ? truth_of(*typed) : std::nullopt;
}

bool Section::is_on(std::string_view keys) const {
  return std::ranges::count_if(split(keys, '|'), [&](const std::string& key) {
           return flag(key).value_or(false);
         }) > 0;
}

Section Section::opened(Node& node, const std::string& key) const {
  if (node.kind != NodeKind::map) {
    fail(key, Finding{"trainer-wants-keys"});
  }
  node.is_opened = true;
  return {document_, &node, prefix_ + key + "."};
}

Section Section::section(std::string_view keys) const {
  const auto [node, key] = find(keys);
  return node != nullptr ? opened(*node, key) : Section(document_, nullptr, prefix_ + key + ".");
}

Section Section::member(const std::string& key) const {
  Node* node = exists() ? child_of(*node_, key) : nullptr;
  return node != nullptr ? opened(*node, key) : Section(document_, nullptr, prefix_ + key + ".");
}

std::vector<Section> Section::members() const {
  std::vector<Section> all;
  for (std::size_t at = 0; exists() && at < node_->children.size(); ++at) {
    all.push_back(opened(node_->children[at], node_->children[at].key));
  }
  return all;
}

std::vector<Section> Section::sections(std::string_view keys) const {
  const auto [node, key] = find(keys);
  if (node == nullptr || node->kind != NodeKind::list) {
    return node != nullptr ? std::vector{opened(*node, key)} : std::vector<Section>{};
  }
  node->is_opened = true;
  std::vector<Section> all;
  all.reserve(node->children.size());
  for (Node& item : node->children) {
    all.push_back(opened(item, key));
  }
  return all;
}

void Section::name_unmodelled(std::string_view keys) const {
  skip(keys);
  for (const std::string& key : split(keys, '|')) {
    if (has(key)) {
      document_->unmodelled.insert(prefix_ + key);
    }
  }
}

void Section::name_other_keys(const OtherKeys& others) const {
  if (exists()) {
    OtherKeySorter(others, *document_, prefix_).sort_within(*node_, "");
    node_->is_read = true;
  }
}

void Section::fail(std::string_view keys, const Finding& problem) const {
  const auto [node, key] = find(keys);
  const Node* nearest = node != nullptr ? node : node_;
  throw InputError({"trainer-bad-key",
                    {{"file", path().string()},
                     {"line", nearest != nullptr ? nearest->line : 1},
                     {"key", prefix_ + key},
                     {"problem", problem}},
                    "train-config"});
}

} // namespace advisor::trainers
