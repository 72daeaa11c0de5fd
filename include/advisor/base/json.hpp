#pragma once

// A thin layer over nlohmann/json. It names the file and field in every error, and keeps a header
// that takes seconds to compile in one source file.

#include "advisor/base/error.hpp"
#include "advisor/base/names.hpp"

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace advisor {

inline constexpr int schema_version = 1;

// A place in a parsed document. Every accessor throws an InputError on a mismatch, and on a number
// that is absurd for the unit in its key.
class JsonView {
public:
  static constexpr double largest = 1e19;

  static JsonView parse(std::string_view text, std::string origin);

  // As Python's json module writes it: a bare Infinity or NaN reads as null.
  static JsonView parse_python(std::string_view text, std::string origin);

  // One of our own files. Both refuse a newer `schema_version`.
  static JsonView parse_versioned(std::string_view text, std::string origin);
  static JsonView load(const std::filesystem::path& path);

  // Hands over each object of the list at `key` as it is parsed, and leaves it out of the result,
  // so that a long list is never in memory.
  using Take = std::function<void(const JsonView&)>;
  static JsonView load(const std::filesystem::path& path, std::string_view key, const Take& take);

  JsonView operator[](std::string_view key) const;
  [[nodiscard]] std::optional<JsonView> find(std::string_view key) const; // null counts as absent
  [[nodiscard]] std::vector<JsonView> items() const;
  [[nodiscard]] std::vector<std::pair<std::string, JsonView>> members() const;
  [[nodiscard]] bool is_null() const;
  [[nodiscard]] bool is_list() const;
  [[nodiscard]] bool is_object() const;
  [[nodiscard]] std::string dump() const; // on one line

  [[nodiscard]] double number(double least = 0, double most = largest) const;
  [[nodiscard]] double positive(double most = largest) const { return number(1e-12, most); }
  [[nodiscard]] int integer(int least = 0, int most = 1'000'000'000) const;
  [[nodiscard]] std::int64_t count() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string date() const;
  [[nodiscard]] bool flag() const;

  template <class Enum> [[nodiscard]] Enum name() const {
    const std::string spelled = text();
    try {
      return parse_name<Enum>(spelled, "value");
    } catch (const InputError& error) {
      fail(error.finding());
    }
  }

  [[nodiscard]] std::optional<double> optional_number(std::string_view key) const;
  [[nodiscard]] double number_or(std::string_view key, double fallback) const;
  [[nodiscard]] std::string text_or_empty(std::string_view key) const;
  [[nodiscard]] bool flag_or_false(std::string_view key) const;

  // Maps the array at `key`, which may be absent.
  template <class Read> [[nodiscard]] auto list(std::string_view key, Read read) const {
    std::vector<std::invoke_result_t<Read, JsonView>> result;
    if (const auto array = find(key)) {
      const std::vector<JsonView> listed = array->items();
      result.reserve(listed.size());
      for (const JsonView& item : listed) {
        result.push_back(read(item));
      }
    }
    return result;
  }
  // Reads the value at `key`, which may be absent.
  template <class Read> [[nodiscard]] auto optional(std::string_view key, Read read) const {
    const auto found = find(key);
    return found ? std::optional(read(*found)) : std::nullopt;
  }
  [[nodiscard]] std::vector<std::string> texts(std::string_view key) const;

  // The sentences at `key`, each with the code that `findings` gives it, if that is there.
  [[nodiscard]] std::vector<Finding> findings(std::string_view key = "warnings") const;

  [[noreturn]] void fail(const Finding& problem) const;

private:
  struct Document;
  explicit JsonView(Document document);
  JsonView(std::shared_ptr<const Document> document, const void* node, std::string_view key = {})
      : document_(std::move(document)), node_(node), key_(key) {}
  [[nodiscard]] JsonView member(std::string_view key, const void* node) const;

  std::shared_ptr<const Document> document_;
  const void* node_;
  std::string_view key_; // the nearest one above it that may name a unit
};

// A value to write. Keys keep their order, and a non-finite number becomes null.
class Json {
public:
  using Member = std::pair<std::string, Json>;

  Json();
  Json(bool value);
  Json(double value);
  Json(std::int64_t value);
  Json(int value) : Json(std::int64_t{value}) {}
  Json(std::string_view value);
  Json(const std::string& value) : Json(std::string_view(value)) {}
  Json(const char* value) : Json(std::string_view(value)) {}
  Json(const Finding& value) : Json(in_words(value)) {}
  template <class Enum>
    requires std::is_enum_v<Enum>
  Json(Enum value) : Json(name_of(value)) {}
  template <class T> Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}
  template <class T>
  Json(const std::vector<T>& values) : Json(array(values, [](const T& v) { return Json(v); })) {}

  static Json object(std::initializer_list<Member> members = {});
  static Json text_or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

  template <class Items, class Write> static Json array(const Items& items, Write write) {
    Json result = empty_array();
    for (const auto& item : items) {
      result.push(write(item));
    }
    return result;
  }

  Json& set(const std::string& key, const Json& value);
  Json& merge(const Json& members);
  [[nodiscard]] std::string dump() const; // indented, with a final line feed

private:
  struct Value;
  static Json empty_array();
  void push(const Json& value);
  Value& own();

  std::shared_ptr<Value> value_;
};

// A list of each one's code, severity and text.
Json findings_json(const std::vector<Finding>& findings);

} // namespace advisor
