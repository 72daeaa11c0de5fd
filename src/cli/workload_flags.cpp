#include "workload_flags.hpp"

#include "advisor/base/files.hpp"
#include "advisor/catalog/lookup.hpp"
#include "advisor/probe/profiler.hpp"
#include "advisor/workload/shipped.hpp"
#include "console.hpp"

#include <fmt/core.h>

namespace advisor::cli {
namespace {

constexpr std::int64_t max_samples = 1'000'000'000'000'000;
constexpr double max_epochs = 1e6;

std::filesystem::path profiles_folder() { return data_directory() / "profiles"; }

void set_count(std::optional<int>& target, const Text& text, std::string_view flag, int most) {
  if (text) {
    target = static_cast<int>(parse_count(*text, flag, 1, most));
  }
}

KnownGpuRate parse_gpu_rate(const std::string& text, const Catalog& catalog) {
  const auto parts = split(text, '=');
  if (parts.size() != 2) {
    throw InputError(
        fmt::format("--gpu-rate: '{}' is not GPU=RATE. Write it like a10g=750.", text));
  }
  return {resolve_gpu(catalog, parts[0]).id, parse_rate(parts[1], "--gpu-rate")};
}

KnownCpuTime parse_cpu_time(const std::string& text, const Catalog& catalog) {
  const auto equals = text.find('=');
  std::string ms = lower(equals == std::string::npos ? text : text.substr(equals + 1));
  ms.resize(ms.size() - (ms.ends_with("ms") ? 2 : 0));
  return {equals == std::string::npos ? "" : resolve_cpu(catalog, text.substr(0, equals)).name,
          parse_amount(ms, "--cpu-ms")};
}

void apply_job_flags(const WorkloadFlags& flags, Profile& profile) {
  if (flags.model) {
    profile.model = shipped_model(profiles_folder(), *flags.model);
  }
  set_count(profile.input_size, flags.input_size, "--input-size", max_input_size);
  set_count(profile.batch_per_gpu, flags.batch_size, "--batch-size", max_batch);
  set_count(profile.global_batch, flags.global_batch, "--global-batch", max_batch);
  if (flags.precision) {
    profile.precision = parse_name<Precision>(*flags.precision, "--precision");
  }
  if (flags.layout) {
    profile.layout = parse_name<Layout>(*flags.layout, "--layout");
  }
  if (flags.epochs) {
    profile.epochs = parse_amount(*flags.epochs, "--epochs");
    if (profile.epochs > max_epochs) {
      throw InputError(fmt::format("--epochs: {} is above the limit of a million.", *flags.epochs));
    }
  }
}

// A rate holds for the job that it was measured on, and would silently override any other.
void drop_stale_rates(const Profile& saved, Profile& profile) {
  const auto step_of = [](const Profile& p) {
    return std::tuple(p.model ? p.model->name : "", input_size_of(p), p.batch_per_gpu, p.precision,
                      p.layout);
  };
  if (!profile.gpu_rates.empty() && step_of(saved) != step_of(profile)) {
    profile.gpu_rates.clear();
    print_warning("the profile's GPU rates are for another model, size, batch, precision or "
                  "layout, so they are not used.");
  }
}

} // namespace

FlagGroup describe(WorkloadFlags& flags) {
  FlagGroup group{
      "Workload",
      {{"--profile", "FILE", "A saved profile; the other flags override it", &flags.profile},
       {"--model", "NAME", "A shipped model; see `advisor models`", &flags.model},
       {"--input-size", "N", "Image side; default: the model's", &flags.input_size},
       {"--batch-size", "N", "Per GPU; default: the model's customary one", &flags.batch_size},
       {"--global-batch", "N", "Fixed overall, with accumulation as needed", &flags.global_batch},
       {"--precision", "P", "fp32, tf32, amp (default) or bf16", &flags.precision},
       {"--layout", "L", "nchw (default) or nhwc", &flags.layout},
       {"--data", "PATH", "Image folders or shards, probed now; quote a glob or range",
        &flags.data},
       {"--dataset", "NAME", "A shipped dataset profile", &flags.dataset},
       {"--samples", "N", "The whole dataset's size, if --data is a part or absent",
        &flags.samples},
       {"--epochs", "N", "Default: 1", &flags.epochs},
       {"--gpu-rate", "GPU=RATE", "Samples/s of one GPU with no input stall", &flags.gpu_rates},
       {"--cpu-ms", "[CPU=]MS", "CPU time a sample: on any vCPU, or on one core of CPU",
        &flags.cpu_ms},
       {"--time-limit", "TIME", "For all probes together; default: 30s", &flags.time_limit}}};
  const std::vector<Flag> loader = describe(flags.loader);
  group.flags.insert(group.flags.end(), loader.begin(), loader.end());
  return group;
}

Profile build_profile(const WorkloadFlags& flags, const Catalog& catalog, ModelIs need) {
  if (flags.dataset && !flags.data.empty()) {
    throw InputError("--data and --dataset both name the data. Give one of them.");
  }
  const Profile saved = flags.profile ? load_profile(*flags.profile) : Profile{};
  Profile profile = saved;
  apply_job_flags(flags, profile);
  if (!profile.model && need == ModelIs::required) {
    throw InputError("the job has no model. Give --model NAME; `advisor models` lists what ships.");
  }
  if (flags.gpu_rates.empty()) {
    drop_stale_rates(saved, profile);
  } else {
    profile.gpu_rates.clear();
    for (const std::string& rate : flags.gpu_rates) {
      profile.gpu_rates.push_back(parse_gpu_rate(rate, catalog));
    }
  }
  if (flags.cpu_ms) {
    profile.cpu_time = parse_cpu_time(*flags.cpu_ms, catalog);
  }
  const auto samples = flags.samples
                           ? std::optional(parse_count(*flags.samples, "--samples", 1, max_samples))
                           : std::nullopt;
  ProbeRequest request{.data = flags.data, .loader = apply_loader_flags(flags.loader, profile)};
  if (flags.time_limit) {
    request.time_limit_s = parse_seconds(*flags.time_limit, "--time-limit");
  }

  if (flags.dataset) {
    use_dataset(profile, shipped_dataset(profiles_folder(), *flags.dataset));
  }
  if (!request.data.empty() || request.loader) {
    ProgressLine line;
    request.progress = line.callback();
    run_probes(request, profile);
  }
  if (samples && profile.dataset) {
    profile.dataset = with_samples(*profile.dataset, *samples);
  } else if (samples) {
    profile.samples = samples;
  }
  for (const std::string& warning : warnings_of(profile)) {
    print_warning(warning);
  }
  return profile;
}

} // namespace advisor::cli
