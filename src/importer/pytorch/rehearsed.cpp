#include "advisor/importer/rehearsed.hpp"

#include "../routes.hpp"
#include "../trainers/shared.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr double token_bytes = 4; // in a tokenized dataset

double block_linear_macs(const ModelDescription& model) {
  double macs = 0;
  for (const Operator& op : model.operators) {
    macs += op.in_block && op.parameters > 0 ? op.count * op.macs : 0;
  }
  return macs;
}

// The constants for language models were fitted to what a config gives, and that knows the heads.
// So it serves where the rehearsal bears it out: a script may change the model, or run it twice.
std::optional<ModelDescription> borne_out(const std::string& config, const ModelDescription& seen,
                                          ImportOptions options) {
  constexpr double most_apart = 0.02;
  options.input_size =
      seen.input == InputKind::text ? std::nullopt : std::optional(seen.input_size);
  options.images = 0;
  try {
    auto model = import_config(JsonView::parse_python(config, seen.name), options);
    if (!model || model->input != seen.input || model->parameters != seen.parameters) {
      return std::nullopt;
    }
    model->position_parameters = 0; // the script's model keeps its table at any length
    const double macs = block_linear_macs(rescaled(*model, seen.input_size));
    return std::abs(block_linear_macs(seen) / macs - 1) < most_apart ? model : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

ModelDescription rehearsed_model(const JsonView& report, const ImportOptions& options) {
  const ModelDescription seen = read_model(report["model"]);
  const std::string config = report.text_or_empty("config");
  const auto known = config.empty() ? std::nullopt : borne_out(config, seen, options);
  ModelDescription model = known.value_or(seen);
  model.name = seen.name;
  model.source = in_words(
      {"rehearsed-source", {{"torch", report["torch"].text()}, {"has_config", known.has_value()}}});
  model.from_config = false;
  return model;
}

Finding read_note(const JsonView& note) {
  const std::string code = note["code"].text();
  const bool is_warning = code != "rehearsal-computed" && code != "rehearsal-shapes-vary" &&
                          code != "rehearsal-larger-batches" && code != "rehearsal-repeats";
  constexpr auto codes = std::to_array<std::string_view>(
      {"rehearsal-computed", "rehearsal-shapes-vary", "rehearsal-larger-batches",
       "rehearsal-made-up", "rehearsal-own-kernel", "rehearsal-idle-weights",
       "rehearsal-partly-recomputed", "rehearsal-unquantized", "rehearsal-repeats",
       "rehearsal-unread-loop"});
  if (std::ranges::count(codes, code) == 0) {
    note.fail({"rehearsal-garbled"});
  }
  return {code,
          {{"place", note["place"].text()},
           {"name", note["name"].text()},
           {"number", note["number"].number()}},
          "train-cmd",
          is_warning ? Severity::warning : Severity::note};
}

void read_rehearsed_lengths(const JsonView& lengths, RehearsedJob& job) {
  const std::vector<double> parts =
      lengths.list("parts", [](const JsonView& part) { return part.number(1, max_input_size); });
  job.input_size = lengths["longest"].integer(1, max_input_size);
  job.has_lengths = true;
  if (parts.empty() || parts.front() == job.input_size) {
    return;
  }
  job.recipe["pad_to_length"] = lengths["is_constant"].flag() ? "true" : "false";
  const double error = lengths["error"].number();
  job.text = {.layout = "batches",
              .rows_read = lengths["rows_read"].count(),
              .lengths = {parts, 1.0 * job.input_size, {error, error}}};
}

} // namespace

RehearsedJob import_rehearsal(const JsonView& report, const ImportOptions& options) {
  const auto count = [](const JsonView& value) { return value.count(); };
  RehearsedJob job{.seen = read_rehearsal(report),
                   .model = rehearsed_model(report, options),
                   .input_size = report["model"]["input_size"].integer(1),
                   .samples = report.optional("samples", count),
                   .validation_samples = report.optional("validation_samples", count),
                   .kept_checkpoints = report.optional(
                       "kept_checkpoints", [](const JsonView& kept) { return kept.integer(1); }),
                   .is_one_process = report.flag_or_false("one_process"),
                   .findings = report.list("notes", read_note)};
  job.options = read_texts_by_key(report, "options");
  job.machines = read_texts_by_key(report, "machines");
  for (const auto& [key, value] : report["recipe"].members()) {
    job.recipe[key] = value.text();
  }
  if (const std::string name = report["optimizer"].text(); !name.empty()) {
    const trainers::NearestOptimizer nearest = trainers::nearest_optimizer(name);
    job.recipe["optimizer"] = name_of(nearest.optimizer);
    if (!nearest.is_exact) {
      job.findings.push_back(
          {"rehearsal-optimizer", {{"name", name}, {"nearest", nearest.optimizer}}, "optimizer"});
    }
  }
  if (const auto lengths = report.find("lengths")) {
    read_rehearsed_lengths(*lengths, job);
  }

  Recipe recipe;
  for (const auto& [key, value] : job.recipe) {
    recipe_field(key).set(recipe, value, key);
  }
  const int step = std::max(job.seen.ranks / recipe.tp, 1) * recipe.batch_size.value_or(1);
  const auto in_samples = [&](std::string_view key) {
    return report.optional(key, [&](const JsonView& batches) { return step * batches.positive(); });
  };
  job.length = {report["shown_by"].text(), report.optional_number("epochs"), in_samples("batches"),
                in_samples("most_batches"), in_samples("batches_per_epoch")};
  // Steps are an amount of work only at one global batch.
  if (job.length.in_all && job.seen.ranks > 1) {
    job.recipe["global_batch"] = std::to_string(step * recipe.accumulation);
  } else if (job.length.in_all) {
    job.findings.push_back({"rehearsal-steps-of-one-gpu",
                            {{"samples", *job.length.in_all}},
                            "global-batch",
                            Severity::note});
  }
  return job;
}

void use_rehearsed_data(const RehearsedJob& job, std::optional<std::int64_t> samples,
                        Profile& profile) {
  if (!samples && job.length.in_all) {
    samples = std::llround(*job.length.in_all);
  }
  profile.dataset.reset();
  profile.cpu_probe.reset();
  profile.media_probe.reset();
  profile.storage_probe.reset();
  profile.samples = samples;
  if (job.text && samples) {
    const double bytes = token_bytes * mean_length(job.text->lengths);
    profile.dataset = {.name = in_words({"loader-data"}),
                       .format = "loader-stream",
                       .samples = *samples,
                       .bytes = bytes * static_cast<double>(*samples),
                       .text = job.text};
    profile.samples.reset();
  }
}

void settle_rehearsed_length(const RehearsedLength& length, Profile& profile) {
  const auto samples = samples_of(profile);
  if (!samples) {
    if (length.most_in_epoch || length.most_in_all) {
      const double in_all = length.most_in_all.value_or(HUGE_VAL);
      const double in_epoch = std::min(length.most_in_epoch.value_or(in_all), in_all);
      profile.samples = std::llround(in_epoch);
      profile.epochs = std::min(profile.epochs, in_all / in_epoch);
    }
    return;
  }
  const double size = static_cast<double>(*samples) / units_per_sample(profile);
  const double by_epochs = profile.epochs * std::min(length.most_in_epoch.value_or(size), size);
  const double in_all =
      length.in_all.value_or(std::min(by_epochs, length.most_in_all.value_or(by_epochs)));
  profile.epochs = std::clamp(in_all / size, 1e-9, 1e6);
}

} // namespace advisor
