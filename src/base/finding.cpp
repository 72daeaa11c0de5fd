#include "advisor/base/finding.hpp"

#include <fmt/format.h>

namespace advisor {
namespace {

std::string plainly(const Finding& finding) {
  std::string text = finding.code;
  for (const Detail& detail : finding.details) {
    text += fmt::format(" {}={}", detail.name, fmt::join(detail.texts, ","));
    text += detail.number ? fmt::format("{}", *detail.number) : "";
    for (const Finding& part : detail.parts) {
      text += fmt::format("({})", in_words(part));
    }
  }
  return text;
}

std::string (*lent_wording)(const Finding&) = plainly;

} // namespace

std::string in_words(const Finding& finding) {
  return finding.text.empty() ? lent_wording(finding) : finding.text;
}

void use_wording(std::string (*wording)(const Finding&)) { lent_wording = wording; }

} // namespace advisor
