// What a rehearsal learnt, before any flag changes it.

#include "advisor/base/plural.hpp"
#include "advisor/base/units.hpp"
#include "advisor/output/flags.hpp"
#include "advisor/output/layout.hpp"
#include "advisor/output/terminal.hpp"

#include <fmt/core.h>

namespace advisor {
namespace {

std::string rehearsed_model_phrase(const RehearsedJob& job) {
  const Rehearsal& seen = job.seen;
  const std::string input =
      job.model.input == InputKind::image  ? fmt::format(" at a side of {}", job.input_size)
      : job.model.input != InputKind::text ? ""
      : job.text ? fmt::format("; samples have {} tokens on average and at most {}",
                               format_number(mean_length(job.text->lengths)), job.input_size)
                 : fmt::format(" of {}", plural(job.input_size, "token"));
  return fmt::format("{}: {} parameters, {} trained; {} GFLOPs forward for a sample{}",
                     printable(job.model.name), format_number(seen.parameters),
                     seen.trainable_parameters == seen.parameters
                         ? "all"
                         : format_number(seen.trainable_parameters),
                     format_number(seen.forward_flops / 1e9), input);
}

// As the flags that would say the same.
std::string rehearsed_recipe_phrase(const RehearsedJob& job) {
  std::vector<std::string> settings;
  for (const RecipeField& field : recipe_fields()) {
    const auto found = job.recipe.find(field.key);
    if (found == job.recipe.end()) {
      continue;
    }
    const Recipe recipe = with_settings({}, {{&field, found->second}});
    if (field.get(recipe) != field.get({}) || field.key == "precision") {
      settings.push_back(as_assignments({{&field, field.get(recipe).value_or("")}}).front());
    }
  }
  return join(flags_for(settings), " ") +
         (job.seen.ranks > 1 ? fmt::format(", started on {} GPUs", job.seen.ranks) : "");
}

std::string rehearsed_length_phrase(const RehearsedJob& job) {
  std::vector<std::string> parts;
  const RehearsedLength& length = job.length;
  if (job.samples) {
    parts.push_back(plural(*job.samples, "sample"));
  }
  if (length.epochs || length.in_all) {
    parts.push_back(fmt::format("{}, from {}",
                                length.in_all
                                    ? "steps for " + plural(length.in_all.value_or(0), "sample")
                                    : plural(length.epochs.value_or(1), "epoch"),
                                printable(length.shown_by)));
  }
  if (job.validation_samples.value_or(0) > 0) {
    parts.push_back(fmt::format("{} evaluated in each epoch",
                                plural(job.validation_samples.value_or(0), "sample")));
  }
  return join(parts, "; ");
}

std::string rehearsed_loader_phrase(int workers, const std::optional<LoaderProbe>& loader) {
  std::vector<std::string> rates;
  for (const LoaderRun& run : loader ? loader->runs : std::vector<LoaderRun>()) {
    rates.push_back(fmt::format("{} samples/s with {}", format_number(run.samples_per_s),
                                plural(run.workers, "worker")));
  }
  return (workers > 0 ? "the script has " + plural(workers, "worker")
                      : "the script has no workers, and the answer counts on some") +
         (rates.empty() ? "" : ". Here, it gave " + join(rates, ", "));
}

} // namespace

std::string rehearsal_text(const RehearsedJob& job, const std::optional<LoaderProbe>& loader) {
  return labelled("Rehearsed", rehearsed_model_phrase(job)) +
         labelled("Its recipe", rehearsed_recipe_phrase(job)) +
         labelled("Its length", rehearsed_length_phrase(job)) +
         labelled("Its loader",
                  job.seen.workers ? rehearsed_loader_phrase(*job.seen.workers, loader) : "");
}

} // namespace advisor
