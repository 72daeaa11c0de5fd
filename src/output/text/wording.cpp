// Puts a Finding into words. A sentence is a format string whose fields are the finding's details:
//
//   {name}            text as it is, a number in full, and a list with commas
//   {name:.2g}        a number, in any of fmt's ways
//   {name:number}     a number for people; also usd, hours, bytes and percent
//   {name:#worker}    "3 workers"; #batch/es gives another ending
//   {name:or}         a list joined by that word; also and, and ; for semicolons
//   {name:sentence}   with a full stop if it has none; `brief` keeps what comes before the first
//   {name:flag}       the flag that sets the field of that name
//   {name:flags}      the flags that make a list of key=value settings
//   {name:change}     the row change-NAME, or the name itself if there is none
//   {name:?yes|no}    one of two sentences, by whether it is there and not zero

#include "advisor/output/wording.hpp"

#include "advisor/base/plural.hpp"
#include "advisor/base/text.hpp"
#include "advisor/output/flags.hpp"

#include <fmt/args.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace advisor {
namespace {

const std::map<std::string_view, std::string_view>& sentences() {
  static const std::map<std::string_view, std::string_view> by_code = {
#include "sentences/advice.inc"
#include "sentences/base.inc"
#include "sentences/catalog.inc"
#include "sentences/dataset.inc"
#include "sentences/diagnosis.inc"
#include "sentences/evidence.inc"
#include "sentences/importer.inc"
#include "sentences/market.inc"
#include "sentences/media.inc"
#include "sentences/plans.inc"
#include "sentences/probe.inc"
#include "sentences/rehearsal.inc"
#include "sentences/sandbox.inc"
#include "sentences/trainers.inc"
#include "sentences/workload.inc"
  };
  return by_code;
}

// Of the first `mark` that no braces enclose; or the text's length.
std::size_t outside_braces(std::string_view text, char mark) {
  std::size_t at = 0;
  for (int depth = 0; at < text.size() && (depth > 0 || text[at] != mark); ++at) {
    depth += text[at] == '{' ? 1 : text[at] == '}' ? -1 : 0;
  }
  return at;
}

std::string number_as(double number, std::string_view style) {
  static const std::map<std::string_view, std::string (*)(double)> for_people = {
      {"number", format_number},
      {"usd", format_usd},
      {"hours", format_hours},
      {"bytes", format_bytes},
      {"percent", [](double share) { return fmt::format("{:.0f}%", 100 * share); }}};
  if (const auto known = for_people.find(style); known != for_people.end()) {
    return known->second(number);
  }
  if (style.starts_with('#')) {
    const std::vector<std::string> forms = split(style.substr(1), '/');
    return plural(number, forms.front(), forms.size() > 1 ? forms.back() : "s");
  }
  return fmt::format(fmt::runtime(fmt::format("{{:{}}}", style)), number);
}

std::string words_as(const Detail& detail, std::string_view style) {
  static const std::map<std::string_view, std::string_view> joints = {
      {"or", " or "}, {"and on", " and on "}, {";", "; "}, {"; or", "; or "}};
  std::vector<std::string> items = detail.texts;
  std::ranges::transform(detail.parts, std::back_inserter(items), sentence_of);
  if (style == "and" && items.size() > 1) {
    return join({items.begin(), items.end() - 1}, ", ") + " and " + items.back();
  }
  const auto joint = joints.find(style);
  std::string text = join(items, joint != joints.end() ? joint->second : ", ");
  if (style == "sentence") {
    return text.ends_with('.') || text.ends_with('?') ? text : text + ".";
  }
  if (style == "brief") {
    return text.substr(0, std::min(text.find(". "), text.find_last_not_of('.') + 1));
  }
  if (style == "change") {
    const auto known = sentences().find("change-" + text);
    return known != sentences().end() ? std::string(known->second) : text;
  }
  if (style == "flags") {
    return join(flags_for(items), " ");
  }
  return style == "flag" ? flag_of(text) : text;
}

bool is_there(const Detail& detail) {
  return detail.number.value_or(0) != 0 || !detail.parts.empty() ||
         std::ranges::any_of(detail.texts, [](const std::string& text) { return !text.empty(); });
}

// A detail, as fmt sees it.
struct Field {
  const Detail* detail = nullptr;
};

} // namespace
} // namespace advisor

template <> struct fmt::formatter<advisor::Field> {
  std::string_view style;

  auto parse(format_parse_context& context) {
    const std::string_view rest(context.begin(), context.end());
    style = rest.substr(0, advisor::outside_braces(rest, '}'));
    return context.begin() + style.size();
  }

  // Not format_to: Clang gives that template another symbol than a libfmt built with GCC has.
  auto format(advisor::Field field, format_context& context) const {
    const std::string text = words(*field.detail, context.args());
    return std::copy(text.begin(), text.end(), context.out());
  }

  [[nodiscard]] std::string words(const advisor::Detail& detail, format_args details) const {
    if (style.starts_with('?')) {
      const std::size_t bar = advisor::outside_braces(style, '|');
      return fmt::vformat(advisor::is_there(detail) ? style.substr(1, bar - 1)
                                                    : style.substr(std::min(bar + 1, style.size())),
                          details);
    }
    return detail.number ? advisor::number_as(*detail.number, style)
                         : advisor::words_as(detail, style);
  }
};

namespace advisor {

std::string sentence_of(const Finding& finding) {
  if (!finding.text.empty() || finding.code == "other") {
    return finding.text;
  }
  fmt::dynamic_format_arg_store<fmt::format_context> fields;
  for (const Detail& detail : finding.details) {
    fields.push_back(fmt::arg(detail.name.c_str(), Field{&detail}));
  }
  return fmt::vformat(sentences().at(finding.code), fields);
}

std::vector<std::string> sentences_of(const std::vector<Finding>& findings) {
  std::vector<std::string> texts(findings.size());
  std::ranges::transform(findings, texts.begin(), sentence_of);
  return texts;
}

namespace {

// So that an error's `what()` and a saved profile's warnings are sentences too.
[[maybe_unused]] const bool is_lent = (use_wording(sentence_of), true);

} // namespace
} // namespace advisor
