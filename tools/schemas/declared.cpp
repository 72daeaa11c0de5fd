// Prints the JSON Schemas of a candidate and a diagnosis, from the fields that they declare.

#include "../../src/output/json/records.hpp"
#include "advisor/advice/diagnosis.hpp"
#include "advisor/advice/plan.hpp"

#include <iostream>

namespace advisor {
namespace {

Json of_type(std::string_view type) { return Json::object({{"type", type}}); }

Json or_null(const Json& schema) {
  return Json::object({{"anyOf", std::vector{schema, of_type("null")}}});
}

Json number_schema(std::string_view type, const SavedAs& rules) {
  Json schema = of_type(type);
  if (rules.least >= 0) {
    schema.set("minimum", 0);
  }
  return rules.most == 1 ? schema.set("maximum", 1) : schema;
}

Json object_schema(std::string_view title, const std::vector<std::string>& required,
                   const Json& properties) {
  return Json::object(
      {{"title", title}, {"type", "object"}, {"required", required}, {"properties", properties}});
}

// No key is required, since each release adds some.
Json recipe_schema() {
  Json properties = Json::object();
  for (const RecipeField& field : recipe_fields()) {
    const Json value = field.is_switch       ? of_type("boolean")
                       : field.is_list       ? of_type("string")
                       : field.names.empty() ? number_schema("integer", {})
                                             : Json::object({{"enum", field.names}});
    properties.set(std::string(field.key), field.can_be_unset ? or_null(value) : value);
  }
  return object_schema("Recipe", {}, properties);
}

template <class T> Json schema_of(const SavedAs& rules = {});

template <SavedRecord Record> Json record_schema(bool all_nullable = false) {
  Json properties = Json::object();
  std::vector<std::string> required;
  for_each_field<Record>([&](const auto& field) {
    using T = std::remove_cvref_t<std::invoke_result_t<decltype(field.access), const Record&>>;
    const Json schema = schema_of<T>(field.rules);
    const bool also_null = !IsOptional<T> && (all_nullable || field.rules.blank_is_null);
    properties.set(std::string(key_of(field)), also_null ? or_null(schema) : schema);
    if (!field.rules.added) {
      required.emplace_back(key_of(field));
    }
  });
  const std::string_view name = Record::record_name;
  return object_schema(name.substr(0, name.find("Report")), required, properties);
}

template <class T> Json schema_of(const SavedAs& rules) {
  if constexpr (IsOptional<T>) {
    if constexpr (SavedRecord<typename T::value_type>) {
      if (rules.null_inside) {
        return record_schema<typename T::value_type>(true);
      }
    }
    return or_null(schema_of<typename T::value_type>(rules));
  } else if constexpr (IsList<T>) {
    return of_type("array").set("items", schema_of<typename T::value_type>());
  } else if constexpr (SavedRecord<T>) {
    return record_schema<T>();
  } else if constexpr (std::same_as<T, Range>) {
    const Json amount = number_schema("number", {});
    return object_schema("Range", {"low", "mid", "high"},
                         Json::object({{"low", amount}, {"mid", amount}, {"high", amount}}))
        .set("description", "Percentiles 10, 50 and 90.");
  } else if constexpr (std::same_as<T, Recipe>) {
    return recipe_schema();
  } else if constexpr (std::same_as<T, CodedFindings>) {
    const Json properties = Json::object({{"code", of_type("string")},
                                          {"severity", schema_of<Severity>()},
                                          {"text", of_type("string")}});
    return of_type("array").set("items",
                                object_schema("Finding", {"code", "severity", "text"}, properties));
  } else if constexpr (std::same_as<T, Finding> || std::same_as<T, std::string>) {
    return of_type("string");
  } else if constexpr (std::same_as<T, bool>) {
    return of_type("boolean");
  } else if constexpr (std::is_enum_v<T>) {
    return Json::object(
        {{"enum", Json::array(spellings(T{}), [](std::string_view name) { return Json(name); })}});
  } else {
    return number_schema(std::is_integral_v<T> ? "integer" : "number", rules);
  }
}

} // namespace
} // namespace advisor

// NOLINTNEXTLINE(bugprone-exception-escape)
int main() {
  using namespace advisor;
  std::cout << Json::object({{"candidate", schema_of<Candidate>()},
                             {"diagnosis", schema_of<Diagnosis>()},
                             {"slurm_request", schema_of<SlurmRequest>()}})
                   .dump();
}
