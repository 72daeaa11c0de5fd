#include "evidence_flags.hpp"

#include "advisor/base/units.hpp"
#include "advisor/catalog/lookup.hpp"
#include "advisor/probe/trace.hpp"
#include "advisor/workload/unit.hpp"
#include "console.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace advisor::cli {
namespace {

std::pair<std::string, TypedRate> parse_gpu_rate(const std::string& text, const Catalog& catalog) {
  const auto parts = split(text, '=');
  if (parts.size() != 2) {
    throw InputError(
        fmt::format("--gpu-rate: '{}' is not GPU=RATE. Write it like a10g=750.", text));
  }
  return {resolve_gpu(catalog, parts[0]).id, parse_rate(parts[1], "--gpu-rate")};
}

// Batch, precision and layout carry over. Under any other change, a measurement would silently
// override the new job's estimate.
void drop_stale(const Profile& saved, bool in_place, Profile& profile) {
  const auto work_of = [](const Profile& p) {
    return std::tuple(p.model ? p.model->name : "", input_size_of(p), p.training);
  };
  const bool probed = profile.gpu_probe && !profile.gpu_probe->operators.empty();
  if (work_of(saved) == work_of(profile) || (!saved.model && profile.model)) {
    return;
  }
  const bool measured = !profile.gpu_rates.empty() || profile.trace || probed;
  if (in_place && (measured || !profile.corrections.sync.empty())) {
    throw InputError("the profile's GPU measurements are of another model, input size or way of "
                     "training, and saving over it would lose them. Give -o another file.");
  }
  if (!profile.corrections.sync.empty()) {
    profile.corrections.sync.clear();
    print_warning("the profile's observed gradient exchange is of another model, input size or way "
                  "of training, so it is not used.");
  }
  if (!measured) {
    return;
  }
  if (!profile.model) {
    throw InputError(
        "the profile has a GPU measurement and no model, so another input size or way of "
        "training cannot be predicted. Give --model too, or measure again.");
  }
  profile.gpu_rates.clear();
  profile.trace.reset();
  if (profile.gpu_probe) {
    profile.gpu_probe->operators.clear();
  }
  print_warning("the profile's GPU measurements are of another model, input size or way of "
                "training, so they are not used.");
}

void adopt_settings(const TraceSummary& trace, const ModelFlags& flags, Profile& profile) {
  if (!flags.batch_size && trace.batch) {
    profile.batch_per_gpu = trace.batch;
  }
  profile.precision =
      flags.precision ? profile.precision : trace.precision.value_or(profile.precision);
  profile.layout = flags.layout ? profile.layout : trace.layout;
  const bool resizable = !profile.model || (profile.model->input == InputKind::image &&
                                            !profile.model->fixed_input_size);
  if (!flags.input_size && resizable && trace.image_side && trace.image_side <= max_input_size) {
    profile.input_size = trace.image_side;
  }
}

} // namespace

FlagGroup describe(EvidenceFlags& flags) {
  return {
      "GPU measurements",
      {{"--gpu-rate", "GPU=RATE", "Samples/s of one GPU with no input stall", &flags.gpu_rates},
       {"--trace", "FILE", "A PyTorch profiler trace, gzip or plain", &flags.trace},
       {"--train-cmd", "CMD", "A training command, traced through CUPTI and then killed",
        &flags.train_command},
       {"--trace-gpu", "ID", "The trace's GPU, where it names none that we know", &flags.trace_gpu},
       {"--trace-batch", "N", "Its batch per GPU; default: what it shows, or --batch-size",
        &flags.trace_batch},
       {"--trace-precision", "P",
        "Its precision; default: what its kernels' names show, or --precision",
        &flags.trace_precision}}};
}

void read_evidence(const EvidenceFlags& flags, const Catalog& catalog, const Profile& saved,
                   bool in_place, Profile& profile) {
  if (flags.trace && flags.train_command) {
    throw InputError("--trace and --train-cmd both give the trace. Give one of them.");
  }
  if (flags.train_command && trim(*flags.train_command).empty()) {
    throw InputError("--train-cmd is empty. Give the command that you train with.");
  }
  if ((flags.trace_gpu || flags.trace_batch || flags.trace_precision) && !flags.trace &&
      !flags.train_command && !profile.trace) {
    throw InputError("--trace-gpu, --trace-batch and --trace-precision describe a trace. Give "
                     "--trace FILE too.");
  }
  if (flags.trace || flags.train_command) {
    profile.trace.reset();
  }
  std::map<std::string, double> given_per_s;
  for (const std::string& text : flags.gpu_rates) {
    const auto [gpu, rate] = parse_gpu_rate(text, catalog);
    if (!given_per_s.try_emplace(gpu, rate.per_s).second) {
      throw InputError(fmt::format("--gpu-rate names {} twice. Give it one rate.", gpu));
    }
  }
  std::erase_if(profile.gpu_rates,
                [&](const KnownGpuRate& rate) { return given_per_s.contains(rate.gpu); });
  drop_stale(saved, in_place, profile);
  for (const auto& [gpu, per_s] : given_per_s) {
    profile.gpu_rates.push_back({gpu, per_s});
  }
  if (flags.trace) {
    ProgressLine line;
    profile.trace = read_profiler_trace(*flags.trace, line.callback());
  }
}

void settle_evidence(const EvidenceFlags& flags, const ModelFlags& model, const Catalog& catalog,
                     Profile& profile) {
  if (profile.trace) {
    TraceSummary& trace = *profile.trace;
    if (flags.trace_gpu) {
      trace.gpu = resolve_gpu(catalog, *flags.trace_gpu).id;
      trace.gpu_memory_gib = 0;
    }
    if (flags.trace_batch) {
      trace.batch =
          static_cast<int>(parse_count(*flags.trace_batch, "--trace-batch", 1, max_batch));
    } else if (!trace.batch) {
      trace.batch = profile.batch_per_gpu;
    }
    if (flags.trace_precision) {
      trace.precision = parse_name<Precision>(*flags.trace_precision, "--trace-precision");
    } else if (!trace.precision) {
      trace.precision = profile.precision;
    } else if ((flags.trace || flags.train_command) && model.precision &&
               trace.precision != profile.precision) {
      print_warning(fmt::format("the trace's kernels look like {}, so its rate is scaled to {}. If "
                                "that is wrong, give --trace-precision.",
                                name_of(*trace.precision), name_of(profile.precision)));
    }
    if (flags.trace || flags.train_command || !profile.batch_per_gpu) {
      adopt_settings(trace, model, profile);
    }
  }
  for (KnownGpuRate& rate : profile.gpu_rates) {
    rate.settings = rate.settings.value_or(settings_of(profile));
  }
}

void settle_rates(const EvidenceFlags& flags, const Catalog& catalog, Profile& profile) {
  for (const std::string& text : flags.gpu_rates) {
    const auto [gpu, rate] = parse_gpu_rate(text, catalog);
    std::ranges::find(profile.gpu_rates, gpu, &KnownGpuRate::gpu)->samples_per_s =
        in_job_units(rate, profile, "--gpu-rate", profile.batch_per_gpu);
  }
}

} // namespace advisor::cli
