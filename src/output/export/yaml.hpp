#pragma once

#include "advisor/base/json.hpp"

#include <initializer_list>
#include <string>
#include <vector>

namespace advisor {

// Without the members that are null, but for those of `secrets`, where SkyPilot then asks for a
// value. Every string is quoted or a block, so that none can turn into a number, a flag or
// structure.
std::string to_yaml(const std::vector<Json>& documents);

inline Json list_of(std::initializer_list<Json> items) { return std::vector<Json>(items); }

// A Kubernetes requirement on a label.
inline Json is_one_of(const char* key, const std::vector<std::string>& values) {
  return Json::object({{"key", key}, {"operator", "In"}, {"values", values}});
}

template <class Pairs> Json object_of(const Pairs& pairs) {
  Json json = Json::object();
  for (const auto& [key, value] : pairs) {
    json.set(key, value);
  }
  return json;
}

} // namespace advisor
