#include "advisor/output/diff.hpp"

#include "console.hpp"

#include <fmt/core.h>

namespace advisor::cli {
namespace {

struct DiffArgs {
  Text before;
  Text after;
  Text allowance;
  OutputFlags output;
};

Allowance parse_allowance(const std::string& typed) {
  constexpr std::string_view flag = "--fail-on-increase";
  const std::string text(trim(typed));
  const bool is_share = text.ends_with('%');
  if (text.find('0') != std::string::npos && text.find_first_not_of("$0.%") == std::string::npos) {
    return {};
  }
  if (!is_share && !text.starts_with('$') && !lower(text).ends_with("usd")) {
    throw InputError(
        fmt::format("{}: '{}' needs a unit. Write it like 10% or '$50'.", flag, typed));
  }
  return {is_share ? parse_amount(text.substr(0, text.size() - 1), flag) / 100
                   : parse_usd(text, flag),
          is_share};
}

Exit run_diff(const DiffArgs& flags) {
  if (!flags.before || !flags.after) {
    throw InputError("name two plans: advisor diff OLD NEW.");
  }
  const bool json = wants_json(flags.output);
  const auto allowance =
      flags.allowance ? std::optional(parse_allowance(*flags.allowance)) : std::nullopt;
  const SavedPlan before = load_plan(*flags.before);
  const SavedPlan after = load_plan(*flags.after);
  if (before.plan.slurm || after.plan.slurm) {
    print_warning("this compares the rented machines, and not the answers for your cluster.");
  }
  const PlanDiff diff = diff_plans(before, after);
  print_result(flags.output.path, json ? to_json(diff).dump() : diff_text(diff));
  if (allowance && exceeds(diff, *allowance)) {
    print_error(diff.after
                    ? "the bill rose past --fail-on-increase " + flags.allowance.value_or("") + "."
                    : "the new plan does not meet its target.");
    return Exit::dearer;
  }
  return Exit::done;
}

} // namespace

Command diff_command() {
  const auto flags = std::make_shared<DiffArgs>();
  return {"diff",
          "What changed between two saved plans, and why",
          {"diff main.json branch.json --fail-on-increase 10%"},
          {{"Plans",
            {{"old", "OLD", "From `recommend -o plan.json`", &flags->before},
             {"new", "NEW", "The same", &flags->after},
             {"--fail-on-increase", "10%|$50", "Exit with 4 if the bill rises by more",
              &flags->allowance}}},
           describe(flags->output)},
          [flags] { return run_diff(*flags); }};
}

} // namespace advisor::cli
