#include "advisor/base/text.hpp"
#include "advisor/output/diff.hpp"
#include "advisor/output/layout.hpp"
#include "phrases.hpp"

#include <fmt/core.h>

#include <cmath>

namespace advisor {
namespace {

std::string signed_usd(double usd) {
  return (usd <= -0.005 ? "-" : "+") + format_usd(std::abs(usd));
}

std::string shortened(const std::string& value) {
  const auto number = decimal_number(value);
  return number && !whole_number(value) ? fmt::format("{:.6g}", *number) : value;
}

std::string settings_phrase(const std::vector<ChangedSetting>& changes) {
  std::vector<std::string> parts;
  parts.reserve(changes.size());
  for (const ChangedSetting& change : changes) {
    parts.push_back(fmt::format("{} from {} to {}", change.name, shortened(change.before),
                                shortened(change.after)));
  }
  return join(parts, "; ");
}

std::string causes(const PlanDiff& diff) {
  const auto part = [](std::optional<double> usd) { return usd ? signed_usd(*usd) + ": " : ""; };
  const std::string job =
      diff.remeasured
          ? "the same settings, with other measurements or another definition of the model"
          : settings_phrase(diff.workload);
  const bool asked = !diff.request.empty();
  const bool unexplained =
      job.empty() && !asked && std::abs(diff.workload_usd.value_or(0)) >= 0.005;
  return labelled("Workload", !job.empty() ? part(diff.workload_usd) + job
                              : unexplained
                                  ? part(diff.workload_usd) +
                                        "the same job, predicted by another version or catalog"
                                  : "unchanged") +
         labelled("Request", asked ? (job.empty() ? part(diff.workload_usd) : "") +
                                         settings_phrase(diff.request)
                                   : "") +
         labelled("Prices", !diff.repriced ? "unchanged"
                            : std::abs(diff.prices_usd.value_or(1)) < 0.005
                                ? "some changed, but none that is on this bill"
                                : part(diff.prices_usd) + "they changed") +
         labelled("Note",
                  diff.before && diff.after && !diff.prices_usd
                      ? "the old machine is not in the new plan, so the two causes cannot be told "
                        "apart. Make the new plan with --current and the old machine."
                      : "");
}

std::string outcome(const std::optional<Candidate>& row) {
  return row ? machine_phrase(*row) + ": " + outcome_phrase(*row) : "nothing meets the target";
}

} // namespace

std::string diff_text(const PlanDiff& diff) {
  std::string verdict = diff.after    ? "The target can now be met."
                        : diff.before ? "Nothing meets the target any more."
                                      : "Nothing meets the target in either plan.";
  if (diff.before_usd && diff.after_usd) {
    const double change = *diff.after_usd - *diff.before_usd;
    const std::string figures = fmt::format(
        "{} to {}{} ({:+.1f}%)", format_usd(*diff.before_usd), format_usd(*diff.after_usd),
        diff.hourly ? " an hour" : "", 100 * change / *diff.before_usd);
    if (diff.within_noise) {
      return fmt::format("No change beyond the noise of {:.0f}%: {}.\n", 100 * diff.noise, figures);
    }
    verdict = fmt::format("The bill {} by {}: {}.", change >= 0 ? "rises" : "falls",
                          format_usd(std::abs(change)), figures);
  }
  return verdict + "\n\n" + causes(diff) + labelled("Before", outcome(diff.before)) +
         labelled("After", outcome(diff.after));
}

Json to_json(const PlanDiff& diff) {
  const auto setting = [](const ChangedSetting& change) {
    return Json::object(
        {{"name", change.name}, {"before", change.before}, {"after", change.after}});
  };
  return Json::object({{"schema_version", schema_version},
                       {"kind", "diff"},
                       {"hourly", diff.hourly},
                       {"before_usd", diff.before_usd},
                       {"after_usd", diff.after_usd},
                       {"workload_usd", diff.workload_usd},
                       {"prices_usd", diff.prices_usd},
                       {"within_noise", diff.within_noise},
                       {"workload_changes", Json::array(diff.workload, setting)},
                       {"request_changes", Json::array(diff.request, setting)},
                       {"remeasured", diff.remeasured},
                       {"repriced", diff.repriced}});
}

} // namespace advisor
