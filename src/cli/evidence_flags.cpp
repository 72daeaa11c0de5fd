#include "evidence_flags.hpp"

#include "advisor/base/units.hpp"
#include "advisor/catalog/lookup.hpp"
#include "advisor/output/wording.hpp"
#include "advisor/probe/trace.hpp"
#include "advisor/workload/evidence.hpp"
#include "advisor/workload/unit.hpp"
#include "console.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace advisor::cli {
namespace {

std::pair<std::string, TypedRate> parse_gpu_rate(const std::string& text, const Catalog& catalog) {
  const auto parts = split(text, '=');
  if (parts.size() != 2) {
    throw InputError(fmt::format("--gpu-rate: '{}' is not GPU=RATE. Write it like a10g=750.", text),
                     "gpu-rate");
  }
  return {resolve_gpu(catalog, parts[0]).id, parse_rate(parts[1], "--gpu-rate")};
}

std::vector<Setting> parse_measured_with(const EvidenceFlags& flags) {
  std::vector<Setting> settings;
  for (const std::string& item : items_of(flags.measured_with, "--measured-with")) {
    const std::vector<std::string> parts = split(item, '=');
    if (parts.size() != 2) {
      throw InputError(
          fmt::format(
              "--measured-with: '{}' is not KEY=VALUE. Write it like batch-size=32,recompute=none.",
              item),
          "measured-with");
    }
    const RecipeField& field = recipe_field(parts[0]);
    Recipe checked;
    field.set(checked, parts[1], "--measured-with " + parts[0]);
    settings.push_back({&field, parts[1]});
  }
  return settings;
}

} // namespace

FlagGroup describe(EvidenceFlags& flags) {
  return {
      "GPU measurements",
      {{"--gpu-rate", "GPU=RATE", "Samples/s of one GPU with no input stall", &flags.gpu_rates},
       {"--trace", "FILE", "A PyTorch profiler trace, gzip or plain", &flags.trace},
       {"--train-cmd", "CMD",
        "Your training command, here or after --. It is traced on a GPU, and rehearsed without one",
        &flags.train_command},
       {"--rehearse", "", "Even where there is a GPU", &flags.rehearse},
       {"--reach", "HOST", "That the rehearsed command may contact, such as its data's",
        &flags.hosts},
       {"--unprotected", "", "Trace it with no sandbox, so that its writes are real",
        &flags.unprotected},
       {"--trace-gpu", "ID", "The trace's GPU, where it names none that we know", &flags.trace_gpu},
       {"--trace-batch", "N", "Its batch per GPU; default: what it shows, or --batch-size",
        &flags.trace_batch},
       {"--trace-precision", "P",
        "Its precision; default: what its kernels' names show, or --precision",
        &flags.trace_precision},
       {"--measured-with", "KEY=VALUE",
        "Where the measured run was not this job, such as recompute=none", &flags.measured_with}}};
}

void read_evidence(const EvidenceFlags& flags, const Catalog& catalog, bool in_place,
                   Profile& profile) {
  if (flags.trace && flags.train_command) {
    throw InputError("--trace and --train-cmd both give the trace. Give one of them.", "trace");
  }
  if ((flags.trace_gpu || flags.trace_batch || flags.trace_precision) && !flags.trace &&
      !flags.train_command && first_seen<TraceSummary>(profile.observations) == nullptr) {
    throw InputError("--trace-gpu, --trace-batch and --trace-precision describe a trace. Give "
                     "--trace FILE too.");
  }
  if (!parse_measured_with(flags).empty() && !flags.trace && !flags.train_command &&
      flags.gpu_rates.empty()) {
    throw InputError("--measured-with describes a --gpu-rate, --trace or --train-cmd that is given "
                     "beside it; a profile's own know what they were made with. Leave it out.",
                     "measured-with");
  }
  std::set<std::string> rated;
  for (const std::string& text : flags.gpu_rates) {
    if (const std::string gpu = parse_gpu_rate(text, catalog).first; !rated.insert(gpu).second) {
      throw InputError(fmt::format("--gpu-rate names {} twice. Give it one rate.", gpu),
                       "gpu-rate");
    }
  }
  // What is measured again is not lost, whichever model it was of.
  const std::uint64_t model = profile.observations.empty() ? 0 : circumstances_of(profile).model;
  std::erase_if(profile.observations, [&](const Observation& earlier) {
    const auto& made = earlier.circumstances;
    return shows<TraceSummary>(earlier)
               ? flags.trace || flags.train_command
               : shows<GpuRate>(earlier) && rated.contains(earlier.machine) && made &&
                     (model == 0 || made->model != model ||
                      made->input_size != input_size_of(profile));
  });
  for (const Finding& finding : forget_other_models(profile, in_place)) {
    print_warning(sentence_of(finding));
  }
  if (flags.trace) {
    ProgressLine line;
    replace_observation(profile.observations,
                        {.seen = read_profiler_trace(*flags.trace, line.callback())});
  }
}

void settle_trace(const EvidenceFlags& flags, const ModelFlags& model, const Catalog& catalog,
                  Profile& profile) {
  TraceSummary* trace = first_seen<TraceSummary>(profile.observations);
  if (trace == nullptr) {
    return;
  }
  const bool is_new = flags.trace || flags.train_command;
  const Recipe made =
      is_new ? with_settings(profile.recipe, parse_measured_with(flags)) : profile.recipe;
  if (is_new && flags.gpu_rates.empty()) { // what the user says outranks what the trace shows
    for (const Setting& stated : parse_measured_with(flags)) {
      const std::string_view key = stated.field->key;
      trace->batch = key == "batch_size" ? made.batch_size : trace->batch;
      trace->precision = key == "precision" ? made.precision : trace->precision;
      trace->layout = key == "layout" ? made.layout : trace->layout;
    }
  }
  if (flags.trace_gpu) {
    trace->gpu = resolve_gpu(catalog, *flags.trace_gpu).id;
    trace->gpu_memory_gib = 0;
  }
  if (flags.trace_batch) {
    trace->batch = static_cast<int>(parse_count(*flags.trace_batch, "--trace-batch", 1, max_batch));
  } else if (!trace->batch) {
    trace->batch = made.batch_size;
  }
  if (flags.trace_precision) {
    trace->precision = parse_name<Precision>(*flags.trace_precision, "--trace-precision");
  } else if (!trace->precision) {
    trace->precision = made.precision;
  } else if (is_new && states(model, "precision") &&
             precision_shown(*trace, made.precision) != made.precision) {
    print_warning(fmt::format("the trace's kernels look like {}, so its rate is scaled to {}. If "
                              "that is wrong, give --trace-precision.",
                              name_of(*trace->precision), name_of(profile.recipe.precision)));
  }
  if (is_new || !profile.recipe.batch_size) {
    adopt_settings(*trace,
                   {states(model, "batch_size"), states(model, "precision"),
                    states(model, "layout"), model.input_size.has_value()},
                   profile);
  }
}

void settle_evidence(const EvidenceFlags& flags, const Catalog& catalog, Profile& profile) {
  const std::vector<Setting> differences = parse_measured_with(flags);
  settle_circumstances(profile, differences);
  for (const std::string& text : flags.gpu_rates) {
    const auto [gpu, rate] = parse_gpu_rate(text, catalog);
    Circumstances made = circumstances_of(profile);
    made.recipe.accumulation = profile.recipe.accumulation; // its updates are in the rate
    made.recipe = with_settings(made.recipe, differences);
    const auto stated_batch = with_settings(profile.recipe, differences).batch_size;
    replace_observation(
        profile.observations,
        {gpu, GpuRate{in_job_units(rate, profile, "--gpu-rate", stated_batch)}, made});
  }
}

} // namespace advisor::cli
