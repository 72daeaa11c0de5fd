#include "advisor/probe/profiler.hpp"

#include "advisor/base/plural.hpp"
#include "advisor/base/units.hpp"
#include "advisor/dataset/bucket.hpp"
#include "advisor/probe/conversion.hpp"
#include "advisor/probe/cpu_probe.hpp"
#include "advisor/probe/gpu_probe.hpp"
#include "advisor/probe/media_probe.hpp"
#include "advisor/probe/storage_probe.hpp"
#include "advisor/probe/text_probe.hpp"
#include "advisor/probe/trace.hpp"

#include <fmt/core.h>
#include <oneapi/tbb/global_control.h>

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

// When each step must end, as shares of the time limit. One that ends early leaves more to the
// next.
constexpr double counting_ends = 0.5;
constexpr double checking_ends = 0.6;
constexpr double storage_share = 0.1;
constexpr double reading_ends = 0.8;
constexpr double least_bucket_s = 3; // a far bucket needs this for its first replies
constexpr double timing_ends = 0.88;
constexpr double probing_ends = 0.95;
constexpr double data_share_beside_a_loader = 0.25;

// Text gets a budget of bytes from the time limit, so that the same command reads the same rows.
constexpr double text_bytes_a_second = gib / 30;
constexpr double least_tokenizing_s = 20;

constexpr double gpu_share = 0.25;
constexpr double most_gpu_s = 8;
constexpr double share_beside_a_command = 0.3; // it needs the rest to start
constexpr double most_s_beside_a_command = 30;

constexpr int max_probed_size = 8192;
constexpr std::size_t gpu_images = 128;
constexpr double max_gpu_image_bytes = 4 * gib; // decoded, together

void add_skip_warning(const DatasetSummary& dataset, std::vector<Finding>& warnings) {
  if (!dataset.skipped.empty()) {
    warnings.push_back({"files-skipped",
                        {{"skipped_count", dataset.skipped_count},
                         {"path", dataset.skipped.front().path},
                         {"reason", dataset.skipped.front().reason},
                         {"max_listed_skips", max_listed_skips}},
                        "data"});
  }
}

void add_warnings(const CpuProbe& probe, const DatasetSummary& dataset,
                  std::vector<Finding>& warnings) {
  add_skip_warning(dataset, warnings);
  if (probe.stopped_by == "time-limit") {
    warnings.push_back({"cpu-probe-timed-out",
                        {{"images", probe.samples_timed}, {"percent", 100 * probe.relative_error}},
                        "time-limit"});
  }
}

void add_gpu_images(const Dataset& dataset, GpuRequest& request) {
  std::mt19937 random;
  double looked_at = 0;
  double decoded_bytes = 0;
  for (const SampleRef& sample : dataset.sample) {
    if (request.images.size() == gpu_images || looked_at == 4 * gpu_images ||
        decoded_bytes > max_gpu_image_bytes) {
      break;
    }
    ++looked_at;
    try {
      ProbeImage image;
      read_sample(sample, image.jpeg);
      image.size = read_image_size(image.jpeg);
      image.crop = random_crop(image.size, random);
      if (image.jpeg.front() == 0xFF) { // of our formats, only JPEG starts so
        decoded_bytes += 3 * pixels_of(image.size);
        request.images.push_back(std::move(image));
      }
    } catch (const BadSample&) {
      continue; // the CPU probe names it
    }
  }
  request.jpeg_share = static_cast<double>(request.images.size()) / std::max(looked_at, 1.0);
}

void add_gpu_probe(const ProbeRequest& request, GpuRequest& gpu, Profile& profile) {
  gpu.settings = {batch_per_gpu_of(profile), profile.recipe.precision, profile.recipe.layout};
  gpu.input_size = input_size_of(profile);
  if (profile.model) {
    gpu.operators = operator_shapes(rescaled(*profile.model, gpu.input_size), gpu.settings);
  }
  std::string why_not;
  if (auto probe = probe_gpu(gpu, request.python, request.progress, why_not)) {
    replace_observation(profile.observations, {.seen = std::move(*probe)});
  } else {
    profile.warnings.push_back({"gpu-not-probed", {{"why_not", why_not}}});
  }
}

void locate(const Bucket& bucket, Profile& profile) {
  profile.data_location = {"aws", bucket.region()};
  if (!bucket.is_on_aws()) {
    profile.warnings.push_back(
        {"bucket-elsewhere", {{"region", bucket.region()}}, "data-location"});
  }
}

void check_clip(const ClipRequest& clip, const DatasetSummary* dataset) {
  const SampleKind kind = dataset != nullptr ? kind_of_samples(*dataset) : SampleKind::image;
  const bool has_frames =
      kind == SampleKind::video || (dataset != nullptr && dataset->layout == "frames");
  const auto check = [](bool given, bool suits, const char* setting, const char* what) {
    if (given && !suits) {
      throw InputError({"clip-without-media", {{"setting", setting}, {"what", what}}, setting});
    }
  };
  check(clip.frames.has_value(), has_frames, "frames", "video");
  check(clip.frame_stride.has_value(), has_frames, "frame-stride", "video");
  check(clip.seconds.has_value(), kind != SampleKind::image, "clip-seconds", "media");
  check(clip.sample_rate_hz.has_value(), kind == SampleKind::audio, "sample-rate", "audio");
}

// A loader that a saved profile names stays, if it can read the new data.
void choose_loader(const std::vector<LoaderDescription>& loaders, const DatasetSummary& dataset,
                   Profile& profile) {
  const auto now = std::ranges::find(loaders, profile.loader, &LoaderDescription::name);
  if (!dataset.text && now != loaders.end() &&
      (!now->usual_for.empty() || now->name == Profile{}.loader ||
       now->takes != kind_of_samples(dataset))) {
    profile.loader = usual_loader(loaders, dataset).name;
  }
}

void add_media_probe(const ProbeRequest& request, const LocalMachine& machine, double limit_s,
                     Dataset& dataset, Profile& profile) {
  const ClipSettings usual;
  const ClipSettings clip{request.clip.frames.value_or(usual.frames),
                          request.clip.frame_stride.value_or(usual.frame_stride),
                          request.clip.seconds,
                          request.clip.sample_rate_hz.value_or(usual.sample_rate_hz)};
  MediaProbe probe =
      probe_media(dataset, {clip, input_size_of(profile), limit_s, request.progress});
  probe.cpu_model = machine.cpu_model;
  add_skip_warning(dataset.summary, profile.warnings);
  if (constexpr double rough = 0.1; probe.relative_error > rough) {
    profile.warnings.push_back(
        {"media-probe-rough",
         {{"clips", probe.samples_timed}, {"percent", 100 * probe.relative_error}},
         "time-limit"});
  }
  profile.media_probe = probe;
  profile.dataset = dataset.summary; // less what did not decode
}

// `gpu`, if not null, is given some of the images.
void probe_data(const ProbeRequest& request, double limit_s, const LocalMachine& machine,
                Profile& profile, GpuRequest* gpu) {
  const double start = wall_seconds();
  const auto seconds_until = [&](double share) {
    return std::max(start + share * limit_s - wall_seconds(), 0.0);
  };

  // oneTBB sees the affinity mask but not a CPU quota.
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism,
                                    static_cast<std::size_t>(thread_counts(machine).back()));
  Dataset dataset = open_dataset(
      request.data,
      {after_seconds(counting_ends * limit_s), after_seconds(checking_ends * limit_s),
       request.progress, request.size_is_given, std::max(reading_ends * limit_s, least_bucket_s),
       text_bytes_a_second * limit_s, request.python, request.clip.frames});
  check_clip(request.clip, &dataset.summary);
  if (dataset.text) {
    dataset.summary.text =
        probe_text(*dataset.text,
                   {request.tokenizer, profile.model ? profile.model->name : "", request.python,
                    std::max(seconds_until(1), least_tokenizing_s), request.progress},
                   dataset.warnings);
  } else if (request.tokenizer) {
    throw InputError({"tokenizer-without-text", {}, "tokenizer"});
  }
  use_dataset(profile, dataset.summary);
  profile.warnings = dataset.warnings;
  choose_loader(request.shipped_loaders, dataset.summary, profile);
  if (dataset.bucket && request.locate_data) {
    locate(*dataset.bucket, profile);
  }
  if (dataset.text) {
    add_skip_warning(dataset.summary, profile.warnings);
    return;
  }
  if (input_size_of(profile) > max_probed_size) {
    throw InputError({"image-too-large",
                      {{"size", input_size_of(profile)}, {"max_probed_size", max_probed_size}},
                      "input-size"});
  }
  if (profile.loader == synthetic_loader) { // only the count matters
    return;
  }

  std::string why_not;
  try {
    profile.storage_probe =
        dataset.bucket ? probe_bucket(dataset, storage_share * limit_s, request.progress)
                       : probe_storage(dataset, storage_share * limit_s, request.progress, why_not);
  } catch (const OutOfTime&) {
    profile.storage_probe.reset();
    why_not = in_words({"bucket-too-slow"});
  }
  if (!profile.storage_probe) {
    profile.warnings.push_back({"storage-not-measured", {{"why_not", why_not}}});
  }
  if (dataset.summary.media) {
    add_media_probe(request, machine, seconds_until(timing_ends), dataset, profile);
    return;
  }
  CpuProbe probe = probe_cpu(dataset, machine,
                             {.output_size = input_size_of(profile),
                              .time_limit_s = seconds_until(timing_ends),
                              .progress = request.progress});
  probe.resized =
      probe_resizing(dataset, probe.output_size, after_seconds(seconds_until(probing_ends)));
  add_warnings(probe, dataset.summary, profile.warnings);
  profile.cpu_probe = probe;
  profile.dataset = dataset.summary; // less what did not decode
  if (gpu != nullptr) {
    add_gpu_images(dataset, *gpu);
  }
}

void probe_loader(const ProbeRequest& request, const UserLoader& loader, double limit_s,
                  const LocalMachine& machine, Profile& profile) {
  const LoaderSweep sweep =
      sweep_loader(loader, batch_per_gpu_of(profile), machine, limit_s, request.progress);
  profile.loader_probe = sweep.probe;
  if (!profile.dataset && sweep.probe.runs.front().read_bytes < 1) {
    profile.loader_probe->warnings.push_back({"loader-reads-nothing", {}, "loader"});
  }
  if (sweep.total_samples && !samples_of(profile)) {
    // A Python dataset counts the model's samples; a command is asked for its own units.
    profile.samples =
        std::max(1LL, std::llround(*sweep.total_samples *
                                   (loader.command.empty() ? units_per_sample(profile) : 1)));
  }
}

} // namespace

void run_probes(const ProbeRequest& request, Profile& profile) {
  const double start = wall_seconds();
  if (request.tokenizer && request.data.empty()) {
    throw InputError({"tokenizer-without-text", {}, "tokenizer"});
  }
  if (request.data.empty()) {
    check_clip(request.clip, nullptr);
  }
  const bool probes_gpu = request.gpu && may_have_gpu();
  if (request.data.empty() && !request.loader && !probes_gpu && !request.train_command) {
    return;
  }
  const double others_s =
      request.train_command
          ? std::min(share_beside_a_command * request.time_limit_s, most_s_beside_a_command)
          : request.time_limit_s;
  GpuRequest gpu{.time_limit_s = probes_gpu ? std::min(gpu_share * others_s, most_gpu_s) : 0};
  const double cpu_s = others_s - gpu.time_limit_s;
  const LocalMachine machine = this_machine();
  if (!request.data.empty()) {
    probe_data(request, cpu_s * (request.loader ? data_share_beside_a_loader : 1), machine, profile,
               probes_gpu ? &gpu : nullptr);
  }
  if (request.loader) {
    probe_loader(request, *request.loader, start + probing_ends * cpu_s - wall_seconds(), machine,
                 profile);
  }
  if (probes_gpu && (profile.model || !gpu.images.empty())) {
    add_gpu_probe(request, gpu, profile);
  }
  if (request.train_command) {
    const double left_s = start + probing_ends * request.time_limit_s - wall_seconds();
    replace_observation(profile.observations,
                        {.seen = trace_command(
                             {*request.train_command, request.python, left_s, request.unprotected},
                             request.progress)});
  }
}

} // namespace advisor
