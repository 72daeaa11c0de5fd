#include "advisor/output/layout.hpp"
#include "advisor/output/terminal.hpp"
#include "advisor/output/wording.hpp"
#include "buying_text.hpp"
#include "phrases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

// A stage a hundred times faster than the limit would flatten the bars that matter, so the scale
// ends at four times the slowest.
std::string stage_bars(const Candidate& candidate) {
  constexpr double columns = 40;
  double slowest = unlimited;
  double fastest = 0;
  for (const StageReport& stage : candidate.stages) {
    if (stage.range) {
      slowest = std::min(slowest, stage.range->mid);
      fastest = std::max(fastest, stage.range->mid);
    }
  }
  const double full_scale = std::min(fastest, 4 * slowest);
  std::vector<std::vector<std::string>> rows;
  for (const StageReport& stage : candidate.stages) {
    const std::string name(name_of(stage.stage));
    if (!stage.range) {
      rows.push_back({name, "no limit", "", "", ""});
      continue;
    }
    const Range rate = *stage.range;
    std::string bar(
        static_cast<std::size_t>(std::round(columns * std::min(rate.mid / full_scale, 1.0))), '#');
    bar += rate.mid > full_scale ? ">" : "";
    bar += stage.stage == candidate.bottleneck ? " <- limit" : "";
    rows.push_back({name, format_number(rate.mid),
                    rate.low < rate.high
                        ? fmt::format("{} to {}", format_number(rate.low), format_number(rate.high))
                        : "",
                    std::string(name_of(stage.basis)), bar});
  }
  return table({{"Stage"}, {candidate.unit + "/s", true}, {"Range", true, 1}, {"Basis"}, {""}},
               rows);
}

std::string bill_table(const Candidate& candidate) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(candidate.cost_lines.size());
  for (const CostLine& line : candidate.cost_lines) {
    rows.push_back({line.item, format_number(line.quantity), line.unit,
                    fmt::format("${:.4g}", line.unit_usd), format_usd(line.usd)});
  }
  return rows.empty() ? ""
                      : "\n" + table({{"Item"},
                                      {"Quantity", true},
                                      {"Unit"},
                                      {"Unit price", true},
                                      {"Cost", true}},
                                     rows);
}

} // namespace

std::string prediction_text(const Candidate& predicted, const Profile& workload) {
  const Candidate candidate = priced_if_it_fits(predicted);
  std::string text =
      !candidate.misfit
          ? paragraph(
                fmt::format("On {}: {}.", machine_phrase(candidate), outcome_phrase(candidate)))
          : paragraph(fmt::format("The job does not fit on {}: {}.", machine_phrase(candidate),
                                  misfit_phrase(candidate)));
  text += "\n" + stage_bars(candidate) + "\n";
  for (const StageReport& stage : candidate.stages) {
    text += labelled(name_of(stage.stage), sentence_of(stage.evidence));
  }
  text += "\n" + labelled("Job", job_phrase(workload)) +
          labelled("Set-up", setup_phrase(candidate)) + labelled("Speed", speed_phrase(candidate)) +
          labelled("Time", time_phrase(candidate.hours_by_phase)) + terms_lines(candidate) +
          quota_lines(candidate) + labelled("Spot", spot_phrase(candidate)) +
          labelled("Price", price_phrase(candidate)) +
          labelled("Assumed", join(sentences_of(candidate.assumptions), "; "));
  return text + warning_lines(sentences_of(candidate.warnings)) + bill_table(candidate);
}

std::string prediction_details(const Candidate& predicted) {
  return predicted.gpu.empty() ? ""
                               : "\n" + labelled("Recipe", recipe_phrase(predicted)) +
                                     labelled("GPU memory", memory_phrase(predicted));
}

} // namespace advisor
