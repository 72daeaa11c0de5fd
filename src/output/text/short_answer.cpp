// The answer that fits on a screen. It starts from the least that can be said, and takes in each
// further part, the most important first, for as long as the whole still fits.

#include "advisor/base/plural.hpp"
#include "advisor/output/flags.hpp"
#include "advisor/output/layout.hpp"
#include "advisor/output/terminal.hpp"
#include "advisor/output/wording.hpp"
#include "buying_text.hpp"
#include "gravity.hpp"
#include "verdict_phrases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

namespace advisor {
namespace {

constexpr std::ptrdiff_t most_lines = 20;
constexpr std::size_t margin = 9;
constexpr std::size_t most_changes = 2;

// How much of each part is shown.
struct Extent {
  std::size_t paragraph_lines = 1; // past which one is cut
  std::size_t warnings = 0;
  std::size_t whole_warnings = 0; // the others stop after their first sentence
  std::size_t choices = 0;
  std::size_t changes = 0;
  std::size_t commands = 0; // the other changes name their flags
  bool more_gpus = false;
  bool quota = false;
  bool gaps = false;
};

// A change to the job or to the question.
struct Advice {
  std::string with_command; // the sentence, where the command follows it
  std::string command;      // empty if it cannot be shown
  std::string without_command;
};

std::string cut_to(std::string lines, std::size_t most) {
  std::size_t end = 0;
  for (std::size_t i = 0; i < most && end < lines.size(); ++i) {
    end = lines.find('\n', end) + 1;
  }
  if (end == lines.size()) {
    return lines;
  }
  constexpr std::string_view dots = "...";
  const std::size_t start = end > 1 ? lines.rfind('\n', end - 2) + 1 : 0;
  end = std::min(end - 1, start + terminal_columns - dots.size());
  while (end > start && (static_cast<unsigned char>(lines[end]) & 0xC0U) == 0x80U) {
    --end;
  }
  lines.resize(end);
  return fmt::format("{}{}\n", lines, dots);
}

std::string if_narrow(const std::string& lines) {
  for (std::size_t start = 0; start < lines.size(); start = lines.find('\n', start) + 1) {
    if (lines.find('\n', start) - start > terminal_columns) {
      return "";
    }
  }
  return lines;
}

std::string first_sentence(const std::string& text) {
  const std::size_t stop = text.find(". ");
  return stop == std::string::npos ? text : text.substr(0, stop + 1);
}

bool is_tied(const Plan& plan, const Candidate& row) {
  return plan.tie && std::ranges::any_of(plan.tie->alternatives, [&](int place) {
           const Candidate& tied = plan.alternatives.at(static_cast<std::size_t>(place));
           return tied.cloud == row.cloud && tied.instance == row.instance;
         });
}

// The best, and the best of those that make other changes.
std::vector<const Suggestion*> distinct_suggestions(const Plan& plan) {
  std::vector<const Suggestion*> picked;
  std::vector<std::string> made;
  for (const Suggestion& suggestion : plan.suggestions) {
    const std::vector<std::string> names = changes_named(suggestion);
    if (std::ranges::find_first_of(names, made) == names.end()) {
      picked.push_back(&suggestion);
      made.insert(made.end(), names.begin(), names.end());
    }
  }
  return picked;
}

class ShortAnswerWriter {
public:
  ShortAnswerWriter(const Plan& plan, const Asking& asking)
      : plan_(plan), asking_(asking), warnings_(graded_warnings(plan)) {
    if (plan.slurm && plan.slurm->request && plan.slurm->candidate) {
      cluster_ = &*plan.slurm->request;
      best_ = &*plan.slurm->candidate;
    } else if (plan.recommendation) {
      best_ = &*plan.recommendation;
    }
    list_choices();
    if (cluster_ == nullptr) { // all of it is about renting
      list_advice();
    }
  }

  ShortAnswer write() {
    const auto grave = static_cast<std::size_t>(std::ranges::count_if(warnings_, is_grave));
    const bool is_unmet = best_ == nullptr;
    widen(&Extent::changes, is_unmet ? 1 : 0);
    widen(&Extent::paragraph_lines, 2);
    widen(&Extent::warnings, grave);
    widen(&Extent::paragraph_lines, 4);
    widen(&Extent::commands, is_unmet ? 1 : 0);
    widen(&Extent::choices, 1);
    widen(&Extent::changes, 1);
    widen(&Extent::whole_warnings, grave);
    widen(&Extent::commands, 1);
    widen(&Extent::choices, choices_.size());
    take([&](Extent& more) { more.changes = more.commands = most_changes; });
    widen(&Extent::changes, most_changes);
    take([](Extent& more) { more.quota = true; });
    for (std::size_t count = grave + 1; count <= warnings_.size(); ++count) {
      take([&](Extent& more) { more.warnings = more.whole_warnings = count; });
    }
    take([](Extent& more) { more.more_gpus = true; });
    take([](Extent& more) { more.gaps = true; });

    ShortAnswer answer{text_of(extent_)};
    for (std::size_t i = extent_.warnings; i < grave; ++i) {
      answer.grave_left_out.push_back(warnings_[i].text);
    }
    return answer;
  }

private:
  bool take(const std::function<void(Extent&)>& change) {
    Extent more = extent_;
    change(more);
    const bool fits = std::ranges::count(text_of(more), '\n') <= most_lines;
    extent_ = fits ? more : extent_;
    return fits;
  }

  void widen(std::size_t Extent::* part, std::size_t most) {
    while (extent_.*part < most && take([&](Extent& more) { ++(more.*part); })) {
    }
  }

  void list_choices() {
    if (cluster_ != nullptr && plan_.recommendation) {
      choices_.push_back("rent " + choice_phrase(*plan_.recommendation));
    }
    for (const auto& [contrast, row] : plan_.other_choices) {
      // Beside a cluster, those that are merely next to the best rented one add little.
      if (contrast != Contrast::more_gpus &&
          (cluster_ == nullptr || contrast >= Contrast::large_cloud)) {
        const std::string phrase = (cluster_ != nullptr ? "rent " : "") + choice_phrase(row);
        const std::string told = fmt::format("{}; {}", phrase,
                                             contrast < Contrast::large_cloud && is_tied(plan_, row)
                                                 ? "within the uncertainty"
                                                 : contrast_phrase(contrast));
        choices_.push_back(margin + told.size() <= terminal_columns ? told : phrase);
      }
    }
  }

  [[nodiscard]] std::string command_with(const std::vector<std::string>& settings,
                                         const std::vector<std::string>& dropped = {}) const {
    return asking_.settings.empty()
               ? ""
               : if_narrow(runnable_text("recommend", without_keys(asking_.settings, dropped),
                                         settings, margin + 2));
  }

  void add_advice(const Suggestion& suggestion) {
    const std::string sentence = saving_phrase(suggestion, plan_.request.target.minimize);
    if (suggestion.change == "quota") {
      advice_.push_back(
          {sentence + ":", if_narrow(quota_requests(suggestion.candidate, margin + 2)), sentence});
    } else {
      advice_.push_back(
          {sentence + ":", command_with(suggestion.settings),
           fmt::format("{}: add {}", sentence, join(flags_for(suggestion.settings), " "))});
    }
  }

  void list_advice() {
    std::vector<const Suggestion*> suggestions = distinct_suggestions(plan_);
    // Where more quota would meet the target, nothing about the job or the target need change.
    if (const auto raise = std::ranges::find(suggestions, "quota", &Suggestion::change);
        best_ == nullptr && raise != suggestions.end()) {
      add_advice(**raise);
      suggestions.erase(raise);
    }
    for (const Remedy& remedy : plan_.remedies) {
      const std::string sentence = fmt::format("{}{}. That gets you {}", remedy_phrase(remedy),
                                               advice_.empty() ? ", the smallest change found" : "",
                                               choice_phrase(remedy.candidate));
      advice_.push_back({sentence, command_with(remedy.settings, remedy.dropped), sentence});
    }
    for (const Suggestion* suggestion : suggestions) {
      add_advice(*suggestion);
    }
  }

  static std::string row(const Extent& extent, std::string_view label, std::string_view text) {
    return cut_to(paragraph(text, fmt::format("{:<{}}", label, margin)), extent.paragraph_lines);
  }

  [[nodiscard]] std::string verdict(const Extent& extent) const {
    std::vector<std::string> sentences;
    if (cluster_ != nullptr) {
      sentences = {cluster_sentence(*cluster_, *best_), cluster_time_sentence(*cluster_, *best_),
                   sureness_sentence(*best_)};
    } else if (best_ != nullptr) {
      sentences = {rent_sentence(*best_), time_and_cost_sentence(*best_),
                   large_item_sentence(*best_) + " " + sureness_sentence(*best_)};
    } else if (plan_.infeasible) {
      sentences = {fmt::format("Nothing {}meets the target: {}.",
                               plan_.slurm ? "that can be rented " : "",
                               failure_phrase(plan_.infeasible->reason))};
    }
    if (plan_.slurm && cluster_ == nullptr) {
      sentences.push_back(slurm_sentences(*plan_.slurm));
    }
    std::string text;
    for (const std::string& sentence : sentences) {
      text += cut_to(paragraph(sentence), extent.paragraph_lines);
    }
    return text;
  }

  [[nodiscard]] std::string about_the_best(const Extent& extent) const {
    const std::string today = row(extent, "Today", today_phrase(plan_));
    if (best_ == nullptr) {
      const auto& failure = plan_.infeasible;
      const bool is_slow = failure && (failure->constraint == Constraint::throughput ||
                                       failure->constraint == Constraint::deadline);
      return today + row(extent, "Limit",
                         is_slow && failure->nearest ? bottleneck_phrase(*failure->nearest) : "");
    }
    const bool scales = extent.more_gpus && cluster_ == nullptr;
    return row(extent, "Terms", cluster_ == nullptr ? terms_phrase(*best_) : "") + today +
           row(extent, "Set", settings_phrase(*best_)) +
           row(extent, "", global_batch_phrase(*best_)) +
           row(extent, "Limit", bottleneck_phrase(*best_)) +
           row(extent, "", scales ? more_gpus_sentence(plan_) : "");
  }

  [[nodiscard]] std::string options(const Extent& extent) const {
    std::string text;
    for (std::size_t i = 0; i < std::min(extent.choices, choices_.size()); ++i) {
      text += row(extent, i == 0 ? "Or" : "", choices_[i]);
    }
    for (std::size_t i = 0; i < std::min(extent.changes, advice_.size()); ++i) {
      const Advice& advice = advice_[i];
      text += i < extent.commands && !advice.command.empty()
                  ? row(extent, "Try", advice.with_command) + advice.command
                  : row(extent, "Try", advice.without_command);
    }
    if (best_ == nullptr && advice_.empty()) {
      text += row(
          extent, "Try",
          "changing the job itself, since no looser target or wider filter was found to be enough");
    }
    return text;
  }

  [[nodiscard]] std::string cautions(const Extent& extent) const {
    std::string text;
    for (std::size_t i = 0; i < std::min(extent.warnings, warnings_.size()); ++i) {
      const GradedWarning& warning = warnings_[i];
      text += row(extent, is_grave(warning) ? "Warning" : "Note",
                  i < extent.whole_warnings ? warning.text : first_sentence(warning.text));
    }
    return text +
           row(extent, "Quota", extent.quota && best_ != nullptr ? quota_phrase(*best_) : "");
  }

  [[nodiscard]] std::string next_step(const Extent& extent) const {
    std::string text;
    if (cluster_ != nullptr) {
      const std::vector<std::string> words = sbatch_command(*cluster_);
      text = if_narrow(command_lines(words, margin));
      text = text.empty() || extent.paragraph_lines == 1 ? row(extent, "Next", join(words, " "))
                                                         : text.replace(0, 4, "Next");
    } else {
      text = row(extent, "Next", next_step_phrase(plan_, asking_));
    }
    const std::size_t unshown = warnings_.size() - std::min(extent.warnings, warnings_.size());
    return text +
           row(extent, text.empty() ? "Next" : "",
               fmt::format("{}add --details for {}{}",
                           cluster_ != nullptr ? "`advisor export --to slurm` writes job.sh; " : "",
                           unshown > 0 ? plural(unshown, "more warning") + ", " : "",
                           cluster_ != nullptr ? "the rented plans"
                           : best_ != nullptr  ? "the bill, the ranking and what was assumed"
                                               : "the nearest plan and what was assumed"));
  }

  [[nodiscard]] std::string text_of(const Extent& extent) const {
    const std::string blank = extent.gaps ? "\n" : "";
    return verdict(extent) + blank + about_the_best(extent) + options(extent) + cautions(extent) +
           next_step(extent);
  }

  const Plan& plan_;
  const Asking& asking_;
  const SlurmRequest* cluster_ = nullptr; // where that is the answer
  const Candidate* best_ = nullptr;       // null where nothing meets the target
  std::vector<GradedWarning> warnings_;
  std::vector<std::string> choices_;
  std::vector<Advice> advice_;
  Extent extent_;
};

} // namespace

ShortAnswer short_answer(const Plan& plan, const Asking& asking) {
  return ShortAnswerWriter(plan, asking).write();
}

} // namespace advisor
