#include "advisor/output/layout.hpp"
#include "advisor/output/terminal.hpp"
#include "phrases.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace {

bool is_implausible(const StageChange& change) { return change.factor > 4 || change.factor < 0.25; }

} // namespace

std::string calibration_text(const Calibrated& result) {
  std::vector<std::string> changes;
  const bool are_bounds = result.changes.size() > 1 && !result.is_shared;
  changes.reserve(result.changes.size());
  for (const StageChange& change : result.changes) {
    changes.push_back(fmt::format("the {} stage runs at {:.3g} times its predicted speed{}",
                                  name_of(change.stage), change.factor,
                                  are_bounds && change.factor > 1 ? " or more" : ""));
  }
  return labelled("The run", machine_phrase(result.before) + "; " + setup_phrase(result.before)) +
         labelled("Predicted", speed_phrase(result.before)) +
         labelled("Corrected", join(changes, "; ")) + labelled("Now", speed_phrase(result.after)) +
         labelled("Assumed", result.is_shared ? "the run shows only what these stages do together. "
                                                "The less certain one took more of the correction."
                                              : "") +
         labelled("Note", std::ranges::any_of(result.changes, is_implausible)
                              ? "that is far outside the predicted range. Check --observed, and "
                                "that the model, batch size, workers and storage are the run's. If "
                                "you know what limited it, give --stage."
                              : "");
}

} // namespace advisor
