#include "workload_flags.hpp"

#include "advisor/base/files.hpp"
#include "advisor/base/locations.hpp"
#include "advisor/catalog/lookup.hpp"
#include "advisor/catalog/source.hpp"
#include "advisor/output/wording.hpp"
#include "advisor/probe/profiler.hpp"
#include "advisor/workload/shipped.hpp"
#include "advisor/workload/unit.hpp"
#include "console.hpp"
#include "script_flags.hpp"
#include "source_flags.hpp"
#include "trainer_flags.hpp"

#include <algorithm>
#include <cmath>
#include <fmt/core.h>

namespace advisor::cli {
namespace {

constexpr double max_epochs = 1e6;
// Training is slow to start, and is stopped once it is steady.
constexpr double command_limit_s = 180;

std::filesystem::path profiles_folder() { return data_directory() / "profiles"; }

KnownCpuTime parse_cpu_time(const std::string& text, const Catalog& catalog) {
  const auto equals = text.find('=');
  const std::string ms = equals == std::string::npos ? text : text.substr(equals + 1);
  return {equals == std::string::npos ? "" : resolve_cpu(catalog, text.substr(0, equals)).name,
          parse_ms(ms, "--cpu-ms")};
}

DataLocation parse_location(const std::string& text, const Catalog& catalog) {
  const std::vector<std::string> parts = split(text, '/');
  // A cloud of the user's is often in one place, which has no name.
  if (const Cloud* own = parts.size() == 1 ? find_cloud(catalog, lower(parts[0])) : nullptr;
      own != nullptr && (regions_of(*own).size() == 1 || own->object_store.empty()) &&
      !regions_of(*own).empty()) {
    return parse_location(own->name + "/" + regions_of(*own).front(), catalog);
  }
  if (parts.size() != 2) {
    throw InputError(
        fmt::format("--data-location: '{}' is not CLOUD/REGION. Write it like aws/us-east-1.",
                    text),
        "data-location");
  }
  DataLocation location{resolve_cloud(catalog, parts[0]), resolve_region(catalog, parts[1])};
  // Refuses a region of another cloud before any probe has run.
  data_source(catalog, *find_cloud(catalog, location.cloud), location.region, location.cloud,
              location.region);
  return location;
}

// A bucket can be in a region that has no prices, or in a store that calls its region "auto".
void drop_unknown_location(const Catalog& catalog, Profile& profile) {
  const DataLocation place = profile.data_location;
  const Cloud* cloud = find_cloud(catalog, place.cloud);
  const StorageTier* store = cloud != nullptr ? find_tier(*cloud, cloud->object_store) : nullptr;
  if (store != nullptr && price_in(*store, place.region) == nullptr) {
    profile.data_location = {};
    std::erase_if(profile.warnings,
                  [](const Finding& each) { return each.code == "bucket-elsewhere"; });
    profile.warnings.push_back(
        {"bucket-region-unknown", {{"region", place.region}}, "data-location"});
  }
}

void apply_data_flags(const WorkloadFlags& flags, const Catalog& catalog, Profile& profile) {
  if (flags.dataset && !flags.data.empty()) {
    throw InputError("--data and --dataset both name the data. Give one of them.", "data");
  }
  if (flags.epochs) {
    profile.epochs = parse_amount(*flags.epochs, "--epochs");
    if (profile.epochs > max_epochs) {
      throw InputError(fmt::format("--epochs: {} is above the limit of a million.", *flags.epochs),
                       "epochs");
    }
  }
  if (flags.trials) {
    profile.trials = static_cast<int>(parse_count(*flags.trials, "--trials", 1, max_trials));
  }
  if (flags.validation_samples) {
    profile.validation_samples =
        parse_count(*flags.validation_samples, "--validation-samples", 0, max_samples);
  }
  if (flags.checkpoint_every) {
    profile.checkpoint_every_s = parse_seconds(*flags.checkpoint_every, "--checkpoint-every");
  }
  if (flags.checkpoint_mib_s) {
    profile.checkpoint_mib_s = parse_mib_s(*flags.checkpoint_mib_s, "--checkpoint-mib-s");
  }
  if (flags.keep_checkpoints) {
    profile.kept_checkpoints = static_cast<int>(
        parse_count(*flags.keep_checkpoints, "--keep-checkpoints", 1, max_kept_checkpoints));
  }
  if (flags.spot_life) {
    profile.spot_life_s = parse_seconds(*flags.spot_life, "--spot-life");
  }
  if (flags.cpu_ms) {
    profile.cpu_time = parse_cpu_time(*flags.cpu_ms, catalog);
    forget_cpu_runs(profile.corrections);
  }
  if (flags.data_location) {
    profile.data_location = parse_location(*flags.data_location, catalog);
  }
  if (flags.dataset) {
    use_dataset(profile, shipped_dataset(profiles_folder(), *flags.dataset));
  }
}

void apply_size(std::optional<std::int64_t> samples, double bytes, Profile& profile) {
  if (bytes > 0 && !profile.dataset) {
    throw InputError("--data-size needs --data or --dataset, to tell a sample's size. Without "
                     "them, give --samples N.",
                     "data-size");
  }
  if (samples && text_of(profile) != nullptr) { // it is in the job's unit, and the dataset in rows
    samples =
        std::max(1LL, std::llround(static_cast<double>(*samples) / units_per_sample(profile)));
  }
  if (profile.dataset && (bytes > 0 || samples)) {
    profile.dataset =
        samples ? with_samples(*profile.dataset, *samples) : with_bytes(*profile.dataset, bytes);
  } else if (samples) {
    profile.samples = samples;
  }
  if (profile.dataset && profile.dataset->bytes > most_bytes) {
    throw InputError("the dataset would be over 100 PB. Check --samples.");
  }
}

void check_predictable(const EvidenceFlags& flags, const Profile& profile) {
  const TraceSummary* trace = first_seen<TraceSummary>(profile.observations);
  if (flags.trace && trace != nullptr && !has_gpu_steps(*trace)) {
    throw InputError("--trace: " + join(sentences_of(trace->warnings), " "), "trace");
  }
  if (!profile.model && trace == nullptr && !flags.train_command && flags.gpu_rates.empty() &&
      first_seen<GpuRate>(profile.observations) == nullptr) {
    throw InputError(Finding{"no-model"});
  }
}

Profile shrunk(const Profile& profile) {
  const auto smaller = with_resized_images(profile);
  if (!smaller) {
    throw InputError("--shrink-images needs a probe of --data at this input size that found images "
                     "larger than it needs, and a shipped loader. Leave it out.",
                     "shrink-images");
  }
  return *smaller;
}

Profile converted(const Profile& profile) {
  const auto cheaper = with_converted_media(profile);
  if (!cheaper) {
    throw InputError("--convert-media needs a shipped loader, and a probe of --data that had time "
                     "to convert some audio or video. Plain WAV at the job's rate needs none. "
                     "Leave it out, or raise --time-limit.",
                     "convert-media");
  }
  return *cheaper;
}

ClipRequest clip_of(const WorkloadFlags& flags) {
  const auto count = [](const Text& text, const char* flag, int least, int most) {
    return text ? std::optional(static_cast<int>(parse_count(*text, flag, least, most)))
                : std::nullopt;
  };
  if (flags.frame_stride && flags.clip_seconds) {
    throw InputError(
        "--frame-stride and --clip-seconds both say how far a clip reaches. Give one of them.",
        "frame-stride");
  }
  return {count(flags.frames, "--frames", 1, max_clip_frames),
          count(flags.frame_stride, "--frame-stride", 1, 100'000),
          flags.clip_seconds ? std::optional(parse_amount(*flags.clip_seconds, "--clip-seconds"))
                             : std::nullopt,
          count(flags.sample_rate, "--sample-rate", 1000, 384'000)};
}

} // namespace

std::vector<FlagGroup> describe(WorkloadFlags& flags, const std::vector<FlagGroup>& others) {
  std::vector<FlagGroup> groups = describe(flags.model);
  groups.push_back(
      {"A job from a file",
       {{"--profile", "FILE", "A saved profile; the other flags override it", &flags.profile},
        {"--train-config", "FILE",
         "A trainer's file: of Axolotl, LLaMA-Factory, TRL, torchtune, DeepSpeed or Accelerate",
         &flags.train_configs}}});
  groups.push_back(
      {"Data",
       {{"--data", "PATH", "Images, audio, video or text, here or at s3://; quote a glob",
         &flags.data},
        {"--tokenizer", "T", "ORG/NAME, a folder or a tokenizer.json; default: the model's",
         &flags.tokenizer},
        {"--dataset", "NAME", "A shipped dataset profile", &flags.dataset},
        {"--data-location", "CLOUD/REGION", "Of its bucket; default: beside the machines",
         &flags.data_location},
        {"--samples", "N", "The whole dataset's size, if --data is a part or absent",
         &flags.samples},
        {"--data-size", "SIZE", "The same in bytes, such as 1.5TB", &flags.data_size},
        {"--shrink-images", "", "As if --data had been shrunk once to what the model needs",
         &flags.shrink_images}}});
  groups.push_back(
      {"Audio and video",
       {{"--convert-media", "", "As if audio or video had been converted once, to load cheaply",
         &flags.convert_media},
        {"--frames", "N", "In a sample of video; default: 16", &flags.frames},
        {"--frame-stride", "N", "From one of those frames to the next; default: 4",
         &flags.frame_stride},
        {"--clip-seconds", "S", "That a sample spans; default: all of a recording",
         &flags.clip_seconds},
        {"--sample-rate", "HZ", "That audio is resampled to; default: 16000",
         &flags.sample_rate}}});
  groups.push_back(
      {"Length and checkpoints",
       {{"--epochs", "N", "Default: 1", &flags.epochs},
        {"--validation-samples", "N", "Evaluated in each epoch; default: the dataset's own",
         &flags.validation_samples},
        {"--trials", "N", "Independent runs of the job, side by side", &flags.trials},
        {"--checkpoint-every", "TIME", "Default: each epoch, and on spot at least hourly",
         &flags.checkpoint_every},
        {"--checkpoint-mib-s", "N",
         "How fast the job writes one; default: from the machine's disks", &flags.checkpoint_mib_s},
        {"--keep-checkpoints", "N", "How many stay on the disk; default: 2",
         &flags.keep_checkpoints},
        {"--spot-life", "TIME", "How long a spot machine lasts on average, if you know",
         &flags.spot_life}}});
  FlagGroup loader{"The loader and the probes", describe(flags.loader)};
  loader.flags.insert(
      loader.flags.end(),
      {{"--cpu-ms", "[CPU=]MS", "CPU time a sample: on any vCPU, or on one core of CPU",
        &flags.cpu_ms},
       {"--time-limit", "TIME", "For all probes together; default: 30s, or 3m with --train-cmd",
        &flags.time_limit}});
  groups.insert(groups.end(), {loader, describe(flags.evidence)});
  for (FlagGroup& group : groups) {
    group.is_of_job = true;
  }
  groups.insert(groups.end(), others.begin(), others.end());
  return groups;
}

Profile build_profile(const WorkloadFlags& typed, const Catalog& catalog, Purpose purpose,
                      const Text& saved_to) {
  const TrainerFiles trainer(typed);
  WorkloadFlags flags = trainer.flags();
  const bool has_command = flags.evidence.train_command.has_value();
  RehearsedScript script(flags);
  const Profile saved = trainer.over(flags.profile ? load_profile(*flags.profile) : Profile{});
  Profile profile = saved;
  apply_data_flags(flags, catalog, profile);
  const auto samples = flags.samples
                           ? std::optional(parse_count(*flags.samples, "--samples", 1, max_samples))
                           : std::nullopt;
  if (samples && flags.data_size) {
    throw InputError("--samples and --data-size both give the dataset's size. Give one of them.",
                     "samples");
  }
  const double whole_bytes = flags.data_size ? parse_bytes(*flags.data_size, "--data-size") : 0;
  const auto limit_s = flags.time_limit
                           ? std::optional(parse_seconds(*flags.time_limit, "--time-limit"))
                           : std::nullopt;
  ProbeRequest request{.data = flags.data,
                       .tokenizer = flags.tokenizer,
                       .clip = clip_of(flags),
                       .loader = apply_loader_flags(flags.loader, profile),
                       .shipped_loaders = flags.data.empty() || flags.loader.loader
                                              ? std::vector<LoaderDescription>()
                                              : shipped_loaders(profiles_folder()),
                       .train_command = flags.evidence.train_command,
                       .unprotected = flags.evidence.unprotected,
                       .gpu = purpose == Purpose::saving_with_gpu_probe,
                       .size_is_given = samples || flags.data_size,
                       .locate_data = !flags.data_location};
  request.python = flags.loader.python.value_or(request.python);
  request.time_limit_s = limit_s.value_or(has_command ? command_limit_s : request.time_limit_s);
  apply_model_flags(flags.model, flags.loader.python, limit_s, !flags.data.empty(), profile);
  if (const TextSummary* text = text_of(profile);
      text != nullptr && !text->tokenizer.empty() && flags.data.empty() && saved.model &&
      profile.model && saved.model->name != profile.model->name) {
    profile.warnings.push_back(
        {"tokens-of-another-model", {{"tokenizer", text->tokenizer}}, "data"});
  }
  const bool in_place = flags.profile && saved_to && is_same_file(*flags.profile, *saved_to);
  read_evidence(flags.evidence, catalog, in_place, profile);
  if (purpose == Purpose::gpu_prediction && !script.gives_model()) {
    check_predictable(flags.evidence, profile);
  }
  if (script.gives_model()) {
    const double start = wall_seconds();
    script.rehearse(flags, samples, request.time_limit_s, profile);
    const double left_s = std::max(request.time_limit_s - (wall_seconds() - start), 0.0);
    request.time_limit_s =
        request.train_command ? left_s : std::min(left_s, ProbeRequest().time_limit_s);
  }
  // A trace can set the batch and the image side that the probes then use.
  if (!request.train_command) {
    settle_trace(flags.evidence, flags.model, catalog, profile);
  }
  {
    ProgressLine line;
    request.progress = line.callback();
    run_probes(request, profile);
  }
  const auto has = [](const std::vector<Finding>& findings, std::string_view code) {
    return std::ranges::count(findings, code, &Finding::code) > 0;
  };
  if (flags.model.model && profile.model && has(profile.model->warnings, "no-images-assumed") &&
      has(profile.warnings, "media-not-counted")) {
    apply_model_flags(flags.model, flags.loader.python, limit_s, false, profile); // they hold some
  }
  if (request.locate_data && !flags.data.empty()) {
    drop_unknown_location(catalog, profile);
  }
  if (request.train_command) {
    settle_trace(flags.evidence, flags.model, catalog, profile);
  }
  if (flags.loader.unit) {
    change_unit(saved, profile);
  }
  settle_evidence(flags.evidence, catalog, profile);
  apply_size(samples, whole_bytes, profile);
  trainer.settle(saved, request, profile);
  script.settle(flags, profile);
  std::optional<JobSource> source = has_command ? std::optional(JobSource{}) : std::nullopt;
  script.describe_in(source);
  trainer.describe_in(source);
  settle_source(typed, std::move(source), profile);
  if (flags.shrink_images) {
    profile = shrunk(profile);
  }
  if (flags.convert_media) {
    profile = converted(profile);
  }
  check_data_suits_model(profile);
  if (purpose == Purpose::gpu_prediction) {
    assume_input_keeps_up(profile, flags.loader.loader.has_value());
  }
  for (const std::string& warning : sentences_of(warnings_of(profile))) {
    print_warning(warning);
  }
  return profile;
}

Basics::Basics(const PriceFlags& prices, const OutputFlags& output) : json(wants_json(output)) {
  catalog = load_priced_catalog(prices);
  calibration = load_calibration(profiles_folder());
}

} // namespace advisor::cli
