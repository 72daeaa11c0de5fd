#include "advisor/base/plural.hpp"
#include "advisor/output/flags.hpp"
#include "advisor/output/layout.hpp"
#include "advisor/output/terminal.hpp"
#include "advisor/output/wording.hpp"
#include "buying_text.hpp"
#include "gravity.hpp"
#include "phrases.hpp"
#include "verdict_phrases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

std::string bill_phrase(const Candidate& candidate) {
  std::vector<std::string> parts;
  for (const CostLine& line : candidate.cost_lines) {
    if (line.usd >= 0.005) {
      parts.push_back(fmt::format("{} {}", line.item, format_usd(line.usd)));
    }
  }
  const double idle_usd = candidate.idle_gpu_usd.value_or(0);
  return join(parts, ", ") + (idle_usd >= 0.005
                                  ? fmt::format("; idle GPU time is {} of it", format_usd(idle_usd))
                                  : "");
}

std::string evidence_phrase(const Candidate& candidate) {
  std::vector<std::string> parts;
  for (const StageReport& stage : candidate.stages) {
    if (stage.range) {
      parts.push_back(fmt::format("{} {} ({})", name_of(stage.stage),
                                  format_number(stage.range->mid), name_of(stage.basis)));
    }
  }
  return join(parts, ", ");
}

std::vector<std::string> row_of(const Candidate& row, std::size_t rank) {
  const auto whole_usd = [cents = row.cost_usd && row.cost_usd->mid < 10](double usd) {
    return cents ? fmt::format("{:.2f}", usd) : format_number(std::round(usd));
  };
  const std::string cost =
      row.cost_usd ? fmt::format("${} ({}-{})", whole_usd(row.cost_usd->mid),
                                 whole_usd(row.cost_usd->low), whole_usd(row.cost_usd->high))
                   : format_usd(all_usd_per_hour(row).value_or(0)) + "/h";
  return {std::to_string(rank),
          std::string(trim(row.cloud + " " + market_prefix(row))),
          row.region,
          fmt::format("{} x {}", row.nodes, row.instance),
          fmt::format("{} x {}", row.gpus_per_node, row.gpu),
          fmt::format("{:.3g}", row.vcpus_per_node / row.gpus_per_node),
          row.storage ? row.storage->tier : "-",
          changes_phrase(row),
          row.hours ? format_hours(row.hours->mid) : format_number(row.samples_per_s.mid) + "/s",
          cost,
          std::string(name_of(row.bottleneck))};
}

std::string ranking(const Candidate& winner, const Plan& plan) {
  std::vector<std::vector<std::string>> rows = {row_of(winner, 1)};
  for (const Candidate& alternative : plan.alternatives) {
    rows.push_back(row_of(alternative, rows.size() + 1));
  }
  // The default regions go without saying; any other does not.
  const Filters& filters = plan.request.filters;
  const int region_dispensable = filters.any_region || filters.regions.size() > 1 ? 1 : 6;
  std::vector<Column> columns = {
      {"#", true},           {"Cloud"},          {"Region", false, region_dispensable},
      {"Machines"},          {"GPUs", false, 3}, {"vCPU/GPU", true, 2},
      {"Storage", false, 5}, {"Changes"},        {winner.hours ? "Time" : "Rate", true},
      {"Cost", true},        {"Limit", false, 4}};
  constexpr std::ptrdiff_t changes = 7;
  if (std::ranges::all_of(rows, [](const auto& row) { return row[changes].empty(); })) {
    columns.erase(columns.begin() + changes);
    for (auto& row : rows) {
      row.erase(row.begin() + changes);
    }
  }
  return table(columns, rows);
}

// A few of the frontier's points, each much faster than the last.
std::string faster_phrase(const Plan& plan, const Candidate& winner) {
  std::vector<std::string> parts;
  double hours = winner.hours ? winner.hours->mid : 0;
  for (const Candidate& point : plan.frontier) {
    if (point.hours && point.cost_usd && point.hours->mid < hours / 2 && parts.size() < 3) {
      hours = point.hours->mid;
      const std::string changes = changes_phrase(point);
      parts.push_back(fmt::format("{} for {} on {}{}", format_hours(hours),
                                  format_usd(point.cost_usd->mid), sentence_of(machines_of(point)),
                                  changes.empty() ? "" : " (" + changes + ")"));
    }
  }
  return join(parts, "; ");
}

std::string what_to_set(const Candidate& candidate) {
  std::string text;
  for (const std::string& sentence :
       {chosen_sentence(candidate), trials_sentence(candidate), raised_batch_sentence(candidate)}) {
    text += sentence.empty() ? "" : paragraph(sentence);
  }
  return text;
}

std::string details(const Candidate& candidate) {
  const auto limit = std::ranges::find(candidate.stages, candidate.bottleneck, &StageReport::stage);
  return labelled("Set-up", setup_phrase(candidate)) +
         labelled("Recipe", recipe_phrase(candidate)) + labelled("Speed", speed_phrase(candidate)) +
         labelled("Stage limits", evidence_phrase(candidate)) +
         labelled("Rests on", limit != candidate.stages.end() ? sentence_of(limit->evidence) : "") +
         labelled("GPU memory", memory_phrase(candidate)) +
         labelled("Time", time_phrase(candidate.hours_by_phase)) +
         labelled("Bill", bill_phrase(candidate)) + labelled("Spot", spot_phrase(candidate)) +
         terms_lines(candidate) + quota_lines(candidate);
}

std::string other_choices_phrase(const Plan& plan) {
  std::vector<std::string> parts;
  for (const auto& [contrast, row] : plan.other_choices) {
    const std::string changes = changes_phrase(row);
    parts.push_back(fmt::format("{}{} ({})", choice_phrase(row),
                                changes.empty() ? "" : ", with " + changes,
                                contrast_phrase(contrast)));
  }
  return join(parts, "; ");
}

std::string remedy_lines(const Plan& plan, const std::vector<std::string>& asked) {
  std::string text;
  for (const Remedy& remedy : plan.remedies) {
    text += labelled("To meet it", fmt::format("{}. That gives {}.", remedy_phrase(remedy),
                                               choice_phrase(remedy.candidate)));
    text += asked.empty() ? ""
                          : command_text("recommend", without_keys(asked, remedy.dropped),
                                         remedy.settings, label_width);
  }
  return text;
}

std::string graded_lines(const Plan& plan) {
  std::string text;
  for (const GradedWarning& warning : graded_warnings(plan)) {
    text += labelled(is_grave(warning) ? "Warning" : "Note", warning.text);
  }
  return text;
}

} // namespace

std::string plan_text(const Plan& plan, const std::vector<std::string>& asked) {
  std::string text = plan.slurm ? slurm_text(*plan.slurm) + "\n" : "";
  const bool has_cluster = plan.slurm && plan.slurm->request;
  const Candidate* shown = nullptr;
  if (plan.recommendation) {
    shown = &*plan.recommendation;
    text += paragraph(fmt::format("{} {}: {}.", has_cluster ? "Or rent" : "Rent",
                                  machine_phrase(*shown), outcome_phrase(*shown)));
    text += what_to_set(*shown);
  } else if (plan.infeasible) {
    text += paragraph(fmt::format(
        "Nothing {}meets the target. The last candidate was removed by the {} constraint: {}.",
        plan.slurm ? "that can be rented " : "", name_of(plan.infeasible->constraint),
        sentence_of(plan.infeasible->reason)));
    if (plan.infeasible->nearest && !plan.infeasible->nearest->misfit) {
      shown = &*plan.infeasible->nearest;
      text += "\n" + paragraph(fmt::format("The nearest plan is {}: {}.", machine_phrase(*shown),
                                           outcome_phrase(*shown)));
      text += what_to_set(*shown);
    }
  }
  text += "\n" + labelled("Job", job_phrase(plan.workload)) +
          labelled("Target", target_phrase(plan.request.target, plan.workload));
  text += shown != nullptr ? details(*shown) : "";
  text += "\n" + (plan.recommendation ? ranking(*plan.recommendation, plan) + "\n" : "");
  text += labelled("Tie", plan.tie ? tie_phrase(*plan.tie) : "") +
          labelled("On spot", lost_spot_phrase(plan)) +
          labelled("Today", plan.current ? current_phrase(*plan.current, plan) : "") +
          labelled("Faster", plan.recommendation ? faster_phrase(plan, *plan.recommendation) : "");
  text += labelled("Other choices", other_choices_phrase(plan)) + remedy_lines(plan, asked);
  if (plan.lowest_hourly) {
    const Candidate& loser = plan.lowest_hourly->candidate;
    text += labelled(
        "Lowest hourly",
        fmt::format("{} on {}, at {} an hour, lost. At its best ({}) it {}.", loser.instance,
                    loser.cloud, format_usd(loser.usd_per_hour.value_or(0) / loser.nodes),
                    plural(loser.nodes, "node"), sentence_of(plan.lowest_hourly->why_it_lost)));
  }
  for (const Suggestion& suggestion : plan.suggestions) {
    text += labelled("Worth trying", sentence_of(suggestion.summary));
    text += suggestion.change == "quota" ? quota_requests(suggestion.candidate)
            : asked.empty()              ? ""
                            : command_text("recommend", asked, suggestion.settings, label_width);
  }
  if (shown != nullptr) {
    const bool same_date = shown->price_as_of == plan.prices_as_of;
    text += labelled("Prices", price_phrase(*shown) +
                                   (same_date ? ""
                                              : "; the oldest machine price in the table is from " +
                                                    plan.prices_as_of));
    text += labelled("Assumed", join(sentences_of(shown->assumptions), "; "));
  }
  return text + labelled("Not modelled", join(sentences_of(plan.not_modelled), "; ")) +
         graded_lines(plan) +
         labelled("Searched", format_number(static_cast<double>(plan.configurations)) +
                                  " configurations, priced or ruled out by a bound. Ranges run "
                                  "from the 10th to the 90th percentile.");
}

} // namespace advisor
