#pragma once

#include "advisor/base/text.hpp"

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace advisor {

// An enum gets its spellings from an overload `spellings(E)` that lists them in enumerator order.
template <class Enum> std::string_view name_of(Enum value) {
  return spellings(Enum{}).at(static_cast<std::size_t>(value));
}

// Throws an InputError with suggestions; `what` names the flag or field.
template <class Enum> Enum parse_name(std::string_view text, std::string_view what) {
  const auto names = spellings(Enum{});
  const std::string wanted = lower(trim(text));
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == wanted) {
      return static_cast<Enum>(i);
    }
  }
  throw_unknown(what, text, std::vector<std::string>(names.begin(), names.end()));
}

} // namespace advisor
