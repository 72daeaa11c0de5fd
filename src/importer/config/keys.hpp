#pragma once

#include "advisor/base/json.hpp"

#include <functional>
#include <map>

namespace advisor::hf {

inline constexpr int max_width = 1 << 22;
inline constexpr int max_layers = 1024;

// A family's own name for a key.
struct Spelling {
  std::string_view usual;
  std::string_view own;
};

// One object of a config. A key that is absent takes the fallback, as it does in transformers.
class Keys {
public:
  explicit Keys(JsonView json, const std::vector<Spelling>& spellings = {});

  // Null is a fault.
  [[nodiscard]] std::int64_t size(std::string_view key, std::int64_t fallback,
                                  int most = max_width) const;
  // Null is zero, which stands for none, or for what follows from the other sizes.
  [[nodiscard]] std::int64_t size_or_zero(std::string_view key, std::int64_t fallback,
                                          int most = max_width) const;
  [[nodiscard]] double number(std::string_view key, double fallback, double most) const;
  [[nodiscard]] bool flag(std::string_view key, bool fallback) const; // null is false
  [[nodiscard]] std::string text(std::string_view key, std::string_view fallback) const;
  // A list of layers, by their numbers.
  [[nodiscard]] std::vector<int> layers(std::string_view key, std::vector<int> fallback) const;

  [[nodiscard]] bool names_class(std::string_view part) const;
  [[nodiscard]] const JsonView& json() const { return json_; }

private:
  [[nodiscard]] const JsonView* stated(std::string_view key) const;

  JsonView json_;
  std::map<std::string, JsonView, std::less<>> values_;
};

} // namespace advisor::hf
