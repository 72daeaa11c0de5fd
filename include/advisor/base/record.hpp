#pragma once

// A struct that lists its own fields, so that each is declared in one line and whatever writes,
// reads or describes the struct can follow:
//
//   struct Disk {
//     ADVISOR_RECORD(Disk, SavedAs);
//     ADVISOR_FIELD(double, size_gib, .most = 1e12);
//   };
//
// It stays an aggregate. The arguments after a field's name are its rules.

#include <string_view>
#include <utility>

// A field is found again by the number of its line.
#define ADVISOR_RECORD(Name, RulesType)                                                            \
  using Self = Name;                                                                               \
  using Rules = RulesType;                                                                         \
  static constexpr std::string_view record_name = #Name;                                           \
  static constexpr int first_line = __LINE__

// NOLINTBEGIN(bugprone-macro-parentheses): types and names cannot be put in them
#define ADVISOR_FIELD_FROM(Type, name, initial, ...)                                               \
  static constexpr auto field_at(::advisor::Line<__LINE__> /*tag*/) {                              \
    return ::advisor::FieldOf{#name, &Self::name, Rules{__VA_ARGS__}};                             \
  }                                                                                                \
  Type name = initial
#define ADVISOR_FIELD(Type, name, ...) ADVISOR_FIELD_FROM(Type, name, {}, __VA_ARGS__)

// One that is only written, as an expression of `self`.
#define ADVISOR_DERIVED(name, expression, ...)                                                     \
  static constexpr auto field_at(::advisor::Line<__LINE__> /*tag*/) {                              \
    return ::advisor::FieldOf{#name, [](const Self& self) { return expression; },                  \
                              Rules{__VA_ARGS__}};                                                 \
  }                                                                                                \
  static_assert(true)
// NOLINTEND(bugprone-macro-parentheses)

namespace advisor {

template <int Number> struct Line {};

template <class Access, class Rules> struct FieldOf {
  std::string_view name;
  Access access; // a pointer to the member, or a function of the record
  Rules rules;
};
template <class Access, class Rules> FieldOf(const char*, Access, Rules) -> FieldOf<Access, Rules>;

// The rules of a field in our JSON.
struct SavedAs {
  std::string_view key; // where it is not the field's name
  double least = 0;
  double most = 1e19;
  bool blank_is_null = false; // empty text, or a record of zeros
  bool null_inside = false;   // an absent record is written with all of its keys null
  bool needed = false;        // it can be null, but not in a saved plan
  bool added = false;         // since the first release, so older files lack it
};

inline constexpr int most_record_lines = 160;

// Calls `visit` with each FieldOf, in order.
template <class Record, class Visit> void for_each_field(const Visit& visit) {
  const auto visit_line = [&]<int Number>(Line<Number> line) {
    if constexpr (requires { Record::field_at(line); }) {
      visit(Record::field_at(line));
    }
  };
  [&]<int... Offset>(std::integer_sequence<int, Offset...> /*tag*/) {
    (visit_line(Line<Record::first_line + Offset>()), ...);
  }(std::make_integer_sequence<int, most_record_lines>());
}

} // namespace advisor
