#pragma once

// Writes and reads any struct that lists its fields with the rules `SavedAs`.

#include "advisor/base/json.hpp"
#include "advisor/base/range.hpp"
#include "advisor/base/record.hpp"
#include "advisor/workload/recipe.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <span>

namespace advisor {

template <class T>
concept SavedRecord = std::same_as<typename T::Rules, SavedAs>;
template <class T>
concept IsOptional = std::same_as<T, std::optional<typename T::value_type>>;
template <class T>
concept IsList = std::same_as<T, std::vector<typename T::value_type>>;

template <class Field> std::string_view key_of(const Field& field) {
  return field.rules.key.empty() ? field.name : field.rules.key;
}

// None means all.
using Keys = std::span<const std::string_view>;
inline bool is_among(std::string_view key, Keys keys) {
  return keys.empty() || std::ranges::count(keys, key) > 0;
}

template <SavedRecord Record> Json record_json(const Record& record, Keys keys = {});
template <SavedRecord Record> Record read_record(const JsonView& json, Keys keys = {});

Range read_range(const JsonView& json);

template <class T> Json value_json(const T& value) {
  if constexpr (IsOptional<T>) {
    return value ? value_json(*value) : Json();
  } else if constexpr (IsList<T>) {
    return Json::array(value, value_json<typename T::value_type>);
  } else if constexpr (SavedRecord<T>) {
    return record_json(value);
  } else if constexpr (std::same_as<T, Range>) {
    return Json::object({{"low", value.low}, {"mid", value.mid}, {"high", value.high}});
  } else if constexpr (std::same_as<T, Recipe>) {
    return to_json(value);
  } else if constexpr (std::same_as<T, CodedFindings>) {
    return findings_json(value.all);
  } else {
    return Json(value);
  }
}

template <class T> Json field_json(const T& value, const SavedAs& rules) {
  if constexpr (IsOptional<T>) {
    if constexpr (SavedRecord<typename T::value_type>) {
      if (!value && rules.null_inside) {
        Json nulls = Json::object();
        for_each_field<typename T::value_type>(
            [&](const auto& field) { nulls.set(std::string(key_of(field)), {}); });
        return nulls;
      }
    }
  } else if constexpr (!IsList<T> && std::equality_comparable<T>) {
    if (rules.blank_is_null && value == T{}) {
      return {};
    }
  }
  return value_json(value);
}

template <SavedRecord Record> Json record_json(const Record& record, Keys keys) {
  Json json = Json::object();
  for_each_field<Record>([&](const auto& field) {
    if (is_among(key_of(field), keys)) {
      json.set(std::string(key_of(field)),
               field_json(std::invoke(field.access, record), field.rules));
    }
  });
  return json;
}

template <class T> T read_value(const JsonView& json, const SavedAs& rules = {}) {
  if constexpr (IsOptional<T>) {
    const auto is_null = [](const auto& member) { return member.second.is_null(); };
    return rules.null_inside && std::ranges::all_of(json.members(), is_null)
               ? std::nullopt
               : T(read_value<typename T::value_type>(json, rules));
  } else if constexpr (IsList<T>) {
    T items;
    for (const JsonView& item : json.items()) {
      items.push_back(read_value<typename T::value_type>(item));
    }
    return items;
  } else if constexpr (SavedRecord<T>) {
    return read_record<T>(json);
  } else if constexpr (std::same_as<T, Range>) {
    return read_range(json);
  } else if constexpr (std::same_as<T, Recipe>) {
    return read_recipe(json);
  } else if constexpr (std::same_as<T, Finding>) {
    return as_worded(json.text());
  } else if constexpr (std::same_as<T, std::string>) {
    return json.text();
  } else if constexpr (std::same_as<T, bool>) {
    return json.flag();
  } else if constexpr (std::same_as<T, int>) {
    return json.integer(
        static_cast<int>(rules.least),
        static_cast<int>(std::min<double>(rules.most, std::numeric_limits<int>::max())));
  } else if constexpr (std::is_enum_v<T>) {
    return json.name<T>();
  } else {
    return json.number(rules.least, rules.most);
  }
}

template <SavedRecord Record> Record read_record(const JsonView& json, Keys keys) {
  Record record;
  for_each_field<Record>([&](const auto& field) {
    if constexpr (std::is_member_pointer_v<decltype(field.access)>) {
      auto& member = record.*field.access;
      using T = std::remove_reference_t<decltype(member)>;
      const SavedAs& rules = field.rules;
      const bool may_lack = (IsOptional<T> || IsList<T> || rules.blank_is_null || rules.added) &&
                            !rules.needed && !rules.null_inside;
      if (is_among(key_of(field), keys) && (!may_lack || json.find(key_of(field)))) {
        member = read_value<T>(json[key_of(field)], rules);
      }
    }
  });
  return record;
}

// What a point of the frontier has of a candidate's keys.
inline constexpr auto point_keys =
    std::to_array<std::string_view>({"cloud", "region", "instance", "market", "nodes",
                                     "data_format", "placement", "hours", "cost_usd"});

} // namespace advisor
