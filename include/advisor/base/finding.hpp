#pragma once

// Something that the user should hear of, as data. Its sentence, and any flag in that, is a row of
// src/output/text/sentences/.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace advisor {

// An error stops the job, a warning could cost money, and a note says what a figure rests on.
enum class Severity : std::uint8_t { note, warning, error };
constexpr auto spellings(Severity /*tag*/) {
  return std::to_array<std::string_view>({"note", "warning", "error"});
}

struct Detail;

struct Finding {
  std::string code; // stable, since scripts act on it
  std::vector<Detail> details;
  std::string field; // the setting that it is about, if it is about one
  Severity severity = Severity::warning;
  std::string text; // of one that was put into words already, as in a saved file
};

// A figure or a name in a finding, or the findings that it is made of.
struct Detail {
  template <class Value> Detail(std::string_view key, const Value& value) : name(key) {
    hold(value);
  }

  std::string name;
  std::optional<double> number;
  std::vector<std::string> texts;
  std::vector<Finding> parts;

private:
  template <class Value> void hold(const Value& value) {
    if constexpr (std::is_arithmetic_v<Value>) {
      number = static_cast<double>(value);
    } else if constexpr (std::is_enum_v<Value>) {
      texts.emplace_back(spellings(Value{}).at(static_cast<std::size_t>(value)));
    } else if constexpr (std::is_same_v<Value, Finding>) {
      parts.push_back(value);
    } else if constexpr (std::is_convertible_v<Value, std::string_view>) {
      texts.emplace_back(value);
    } else if constexpr (requires { value.has_value(); }) {
      if (value.has_value()) {
        hold(*value);
      }
    } else {
      for (const auto& item : value) {
        hold(item);
      }
    }
  }
};

// In JSON, a finding is its sentence. These are each written with their code and severity too.
struct CodedFindings {
  std::vector<Finding> all;
};

inline Finding with_severity(Finding finding, Severity severity) {
  finding.severity = severity;
  return finding;
}

// For text that came from elsewhere: a saved file, another program, or a layer that may word it.
inline Finding as_worded(std::string text, std::string field = "") {
  return {.code = "other", .field = std::move(field), .text = std::move(text)};
}

// In the words that `output` lends with `use_wording`. A program without that layer gets the code
// and the details.
std::string in_words(const Finding& finding);
void use_wording(std::string (*wording)(const Finding&));

} // namespace advisor
