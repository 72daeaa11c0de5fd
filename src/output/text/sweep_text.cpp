#include "advisor/output/layout.hpp"
#include "advisor/output/terminal.hpp"
#include "advisor/output/wording.hpp"
#include "phrases.hpp"

#include <fmt/core.h>

namespace advisor {
namespace {

std::string value_of(const Candidate& row, Swept over) {
  if (over == Swept::placement) {
    return std::string(name_of(row.placement)) +
           (row.helpers ? fmt::format(" ({} x {})", row.helpers->count, row.helpers->instance)
                        : "");
  }
  if (over == Swept::storage) {
    return row.storage ? row.storage->tier : "-";
  }
  return format_number(over == Swept::vcpus   ? row.vcpus_per_node
                       : over == Swept::nodes ? row.nodes
                                              : row.loader_workers);
}

} // namespace

std::string sweep_text(const Sweep& sweep, const Profile& workload) {
  std::vector<std::vector<std::string>> rows;
  for (const Candidate& row : sweep.rows) {
    const Range& rate = row.samples_per_s;
    const bool fits = !row.misfit;
    const std::string cost = !fits          ? "-"
                             : row.cost_usd ? format_usd(row.cost_usd->mid)
                             : row.usd_per_hour
                                 ? format_usd(all_usd_per_hour(row).value_or(0)) + "/h"
                                 : "-";
    const std::string note = !fits ? "does not fit" : sweep.best == rows.size() ? "<- best" : "";
    rows.push_back({value_of(row, sweep.over), row.instance.empty() ? "-" : row.instance,
                    format_number(rate.mid),
                    fmt::format("{} to {}", format_number(rate.low), format_number(rate.high)),
                    fits && row.hours ? format_hours(row.hours->mid) : "-", cost,
                    std::string(name_of(row.bottleneck)), note});
  }
  const Candidate& shown = sweep.rows[sweep.best.value_or(0)];
  const bool named = sweep.over == Swept::storage || sweep.over == Swept::placement;
  const std::string verdict =
      !sweep.best ? fmt::format("The job fits on none of these: {}.", misfit_phrase(shown))
      : named     ? fmt::format("No {} pays {}better than {}: {}.", name_of(sweep.over),
                            sweep.over == Swept::storage ? "" : "clearly ",
                                value_of(shown, sweep.over), outcome_phrase(shown))
                  : fmt::format("More {} stop paying beyond {}: {}.",
                            sweep.over == Swept::vcpus ? "vCPUs" : name_of(sweep.over),
                                value_of(shown, sweep.over), outcome_phrase(shown));
  std::vector<std::string> notes = sentences_of(shown.warnings);
  for (const Candidate& row : sweep.rows) {
    if (sweep.best && row.misfit) {
      notes.push_back(
          fmt::format("{} does not fit: {}.", value_of(row, sweep.over), misfit_phrase(row)));
    }
  }
  return paragraph(verdict) + "\n" +
         table({{std::string(name_of(sweep.over)), !named},
                {"Instance", false, 1},
                {shown.unit + "/s", true},
                {"Range", true, 2},
                {"Time", true},
                {"Cost", true},
                {"Limit"},
                {""}},
               rows) +
         "\n" + labelled("Job", job_phrase(workload)) + warning_lines(notes);
}

} // namespace advisor
