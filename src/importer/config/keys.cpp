#include "keys.hpp"

#include "advisor/base/text.hpp"

namespace advisor::hf {

Keys::Keys(JsonView json, const std::vector<Spelling>& spellings) : json_(std::move(json)) {
  for (auto& member : json_.members()) {
    values_.insert(std::move(member));
  }
  for (const auto& [usual, own] : spellings) {
    if (const JsonView* value = stated(own); value != nullptr && !value->is_null()) {
      values_.insert_or_assign(std::string(usual), *value);
    }
  }
}

const JsonView* Keys::stated(std::string_view key) const {
  const auto found = values_.find(key);
  return found == values_.end() ? nullptr : &found->second;
}

std::int64_t Keys::size(std::string_view key, std::int64_t fallback, int most) const {
  const JsonView* value = stated(key);
  return value != nullptr ? value->integer(1, most) : fallback;
}

std::int64_t Keys::size_or_zero(std::string_view key, std::int64_t fallback, int most) const {
  const JsonView* value = stated(key);
  if (value == nullptr) {
    return fallback;
  }
  return value->is_null() ? 0 : value->integer(0, most);
}

double Keys::number(std::string_view key, double fallback, double most) const {
  const JsonView* value = stated(key);
  if (value == nullptr) {
    return fallback;
  }
  return value->is_null() ? 0 : value->number(0, most);
}

bool Keys::flag(std::string_view key, bool fallback) const {
  const JsonView* value = stated(key);
  return value != nullptr ? !value->is_null() && value->flag() : fallback;
}

std::string Keys::text(std::string_view key, std::string_view fallback) const {
  const JsonView* value = stated(key);
  const std::string text = value != nullptr && !value->is_null() ? lower(trim(value->text())) : "";
  return text.empty() ? std::string(fallback) : text;
}

std::vector<int> Keys::layers(std::string_view key, std::vector<int> fallback) const {
  if (!json_.find(key)) {
    return fallback;
  }
  std::vector<int> numbers =
      json_.list(key, [](const JsonView& layer) { return layer.integer(-max_layers, max_layers); });
  if (numbers.size() > max_layers) {
    json_[key].fail({"too-many-layers", {{"most", max_layers}}});
  }
  return numbers;
}

bool Keys::names_class(std::string_view part) const {
  return join(json_.texts("architectures"), " ").find(part) != std::string::npos;
}

} // namespace advisor::hf
