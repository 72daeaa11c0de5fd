#include "advisor/output/diagnosis.hpp"
#include "advisor/output/layout.hpp"
#include "advisor/output/wording.hpp"
#include "phrases.hpp"

#include <fmt/core.h>

#include <cmath>

namespace advisor {
namespace {

std::string listed_under(std::string_view label, const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) {
    text += labelled(text.empty() ? label : "", item);
  }
  return text;
}

std::string whole_percent(double share) { return fmt::format("{}%", std::lround(100 * share)); }
std::string usd_or_loss(double usd) { return (usd < 0 ? "-" : "") + format_usd(std::abs(usd)); }

std::string saving_phrase(const Saving& saving, std::string (*format)(double)) {
  return format(saving.low) == format(saving.high)
             ? format(saving.mid)
             : fmt::format("{} ({} to {})", format(saving.mid), format(saving.low),
                           format(saving.high));
}

std::string gain_sentence(const Fix& fix) {
  if (!fix.speedup) {
    return "";
  }
  const auto [low, mid, high] = *fix.speedup;
  const bool is_unproven = fix.free && low <= 1;
  std::string text =
      high < 1.1 && low > 0.9 ? " That runs about as fast as today"
      : is_unproven
          ? fmt::format(" That runs up to {:.1f} times as fast", high)
          : fmt::format(" That runs {:.1f} times as fast ({:.1f} to {:.1f})", mid, low, high);
  if (const auto& share = fix.saving_share) {
    text += fmt::format(" and saves {} of the bill", is_unproven
                                                         ? "up to " + whole_percent(share->high)
                                                         : saving_phrase(*share, whole_percent));
  }
  if (const auto& usd = fix.saving_range_usd) {
    text += ", or " + (is_unproven ? usd_or_loss(usd->high) : saving_phrase(*usd, usd_or_loss));
  }
  if (fix.candidate && fix.candidate->cost_usd && !fix.saving_share) { // today's has no price
    const Range& bill = *fix.candidate->cost_usd;
    text += " and costs " + saving_phrase({bill.low, bill.mid, bill.high}, format_usd);
  }
  return text + ".";
}

std::string fix_lines(const Diagnosis& diagnosis, bool free) {
  std::vector<std::string> items;
  for (const Fix& fix : diagnosis.suggestions) {
    if (fix.free != free) {
      continue;
    }
    std::vector<std::string> parts = {sentence_of(fix.summary) + gain_sentence(fix)};
    if (fix.candidate && !fix.instance.empty() && !fix.candidate->chosen.empty()) {
      parts.push_back(chosen_sentence(*fix.candidate));
    }
    const auto place = &fix - diagnosis.suggestions.data() + 1;
    items.push_back(fmt::format("{}. {}", place, join(parts, " ")));
  }
  return listed_under(free ? "Free" : "Other set-ups", items);
}

} // namespace

std::string diagnosis_text(const Diagnosis& diagnosis) {
  std::string notes;
  for (const Finding& finding : diagnosis.findings.all) {
    notes +=
        labelled(finding.severity == Severity::note ? "Note" : "Warning", sentence_of(finding));
  }
  const auto& today = diagnosis.current;
  std::vector<std::string> blocks = {
      paragraph(sentence_of(diagnosis.summary)),
      listed_under("Evidence", sentences_of(diagnosis.evidence)) +
          listed_under("Would decide", sentences_of(diagnosis.would_decide)),
      labelled("Today", today
                            ? fmt::format("{}: {}.", machine_phrase(*today), outcome_phrase(*today))
                            : "") +
          fix_lines(diagnosis, true) + fix_lines(diagnosis, false),
      notes};
  std::erase(blocks, "");
  return join(blocks, "\n");
}

} // namespace advisor
