#include "advisor/probe/media_probe.hpp"

#include "advisor/dataset/bucket.hpp"
#include "advisor/dataset/reader_process.hpp"
#include "advisor/probe/reference.hpp"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

namespace advisor {
namespace {

constexpr std::size_t least_clips = 48; // fewer can look precise by luck
constexpr std::size_t most_clips = 600;
constexpr double wanted_clip_error = 0.03;
constexpr double converting_share = 0.25; // of the time
constexpr std::size_t converted_recordings = 48;
constexpr std::size_t converted_videos = 4;

// Keeps this thread, and the programs that it starts, on its CPU. The reference photo is timed here
// and the clips in another process, and two CPUs can differ: one may be an efficiency core, or
// share its core with a busy neighbour.
class OnOneCpu {
public:
  OnOneCpu() {
    if (const int cpu = ::sched_getcpu();
        cpu >= 0 && ::sched_getaffinity(0, sizeof before_, &before_) == 0) {
      cpu_set_t one{};
      CPU_SET(cpu, &one);
      is_held_ = ::sched_setaffinity(0, sizeof one, &one) == 0;
    }
  }
  OnOneCpu(const OnOneCpu&) = delete;
  OnOneCpu& operator=(const OnOneCpu&) = delete;
  OnOneCpu(OnOneCpu&&) = delete;
  OnOneCpu& operator=(OnOneCpu&&) = delete;
  ~OnOneCpu() {
    if (is_held_) {
      ::sched_setaffinity(0, sizeof before_, &before_);
    }
  }

private:
  cpu_set_t before_{};
  bool is_held_ = false;
};

MediaWork timed_at(MediaWork work, double scale) {
  for (double* ms :
       {&work.open_ms, &work.decode_ms, &work.convert_ms, &work.spectrogram_ms, &work.sndfile_ms}) {
    *ms *= scale;
  }
  return work;
}

struct Clips {
  std::vector<MediaWork> each;
  bool by_length = false; // a sample is a whole recording, so its cost follows its length

  [[nodiscard]] MediaWork mean() const {
    MediaWork sum;
    for (const MediaWork& work : each) {
      sum = sum + work;
    }
    return sum * (1 / static_cast<double>(each.size()));
  }

  [[nodiscard]] MediaWork mean_at(double seconds) const {
    const MediaWork work = mean();
    return by_length ? lengthened(work, seconds / work.seconds) : work;
  }

  [[nodiscard]] double relative_error() const {
    const MediaWork usual = mean();
    double squares = 0;
    for (const MediaWork& work : each) {
      const MediaWork expected =
          by_length ? lengthened(usual, work.seconds / usual.seconds) : usual;
      squares += std::pow(total_ms(work) - total_ms(expected), 2);
    }
    const auto count = static_cast<double>(each.size());
    constexpr double enough_to_judge = 5;
    return count < enough_to_judge
               ? 1
               : std::min(1.0, 1.96 * std::sqrt(squares) / count / total_ms(usual));
  }
};

// Each file that was tried stands for as many as the others do.
void drop_recordings(const std::set<std::size_t>& bad, std::size_t tried, Dataset& dataset) {
  DatasetSummary& summary = dataset.summary;
  const double kept = 1 - static_cast<double>(bad.size()) / static_cast<double>(tried);
  const auto files = static_cast<double>(summary.samples) * summary.decodes_per_sample;
  summary.exact = summary.exact && (bad.empty() || static_cast<double>(tried) >= files);
  summary.samples = std::max(1LL, std::llround(kept * static_cast<double>(summary.samples)));
  summary.bytes = std::max(std::round(kept * summary.bytes), 1.0);
  if (summary.media && !bad.empty()) {
    double all_s = 0;
    double bad_s = 0;
    for (std::size_t i = 0; i < tried; ++i) {
      all_s += dataset.sample[i].length_s;
      bad_s += bad.contains(i) ? dataset.sample[i].length_s : 0;
    }
    summary.media->mean_seconds *= (1 - bad_s / all_s) / kept;
  }
  for (const std::size_t index : std::views::reverse(bad)) {
    dataset.sample.erase(dataset.sample.begin() + static_cast<std::ptrdiff_t>(index));
  }
}

Clips time_clips(Dataset& dataset, const MediaProbeOptions& options, const TimeUp& time_up,
                 MediaProbe& probe) {
  const SampleKind kind = kind_of_samples(dataset.summary);
  const std::size_t files = std::min(dataset.sample.size(), most_clips);
  // A small dataset goes round again, from other places in its files. Whole rounds keep it even.
  const std::size_t round = files <= 4 * least_clips ? files : 1;
  Clips clips{.by_length = kind == SampleKind::audio && !options.clip.seconds};
  ReferenceTimer reference;
  reference.run(1);
  std::set<std::size_t> bad;
  std::size_t tried = 0;
  const auto take = [&](std::size_t i, const Reply& reply) {
    tried = std::min(i + 1, files);
    if (reply.json) {
      clips.each.push_back(read_media_work(*reply.json));
      reference.run(2);
    } else if (bad.insert(i % files).second) {
      add_skipped(dataset.summary, dataset.sample[i % files].path, reply.problem);
    }
    options.progress(in_words({"timing-clips", {{"clips", clips.each.size()}}}));
    return bad.size() < files && (clips.each.size() < least_clips || (i + 1) % round != 0 ||
                                  clips.relative_error() > wanted_clip_error);
  };
  read_in_process(media_reader("time", kind, options.clip), std::span(dataset.sample).first(files),
                  time_up, take, std::clamp<std::size_t>(most_clips / files, 1, least_clips));
  if (clips.each.empty() || bad.size() == tried) {
    const SkippedFile& last = dataset.summary.skipped.back();
    throw InputError(
        {"no-clip-decodes",
         {{"name", dataset.summary.name}, {"path", last.path}, {"reason", last.reason}}});
  }
  drop_recordings(bad, tried, dataset);
  // At the speed that the machine had for most of the time.
  const UsualTimes usual = usual_times(reference.runs());
  const double scale =
      usual.ms[NativeStage::decode] / mean_without_spikes(reference.runs())[NativeStage::decode];
  for (MediaWork& work : clips.each) {
    work = timed_at(work, scale);
  }
  probe.reference_ms = usual.ms;
  probe.disturbance = usual.disturbance;
  return clips;
}

std::optional<ConvertedMedia> probe_converting(const Dataset& dataset, const MediaSummary& media,
                                               const MediaProbeOptions& options,
                                               const TimeUp& time_up) try {
  const bool is_video = media.kind == SampleKind::video;
  const int short_side = is_video ? options.output_size * 8 / 7 : 0; // as for images
  Clips clips{.by_length = !is_video && !options.clip.seconds};
  double seconds = 0;
  double bytes = 0;
  double cpu_ms = 0;
  const auto files = std::span(dataset.sample)
                         .first(std::min(dataset.sample.size(),
                                         is_video ? converted_videos : converted_recordings));
  read_in_process(media_reader("convert", media.kind, options.clip, short_side), files, time_up,
                  [&](std::size_t /*index*/, const Reply& reply) {
                    if (reply.json && reply.json->find("timings")) {
                      std::ranges::move(reply.json->list("timings", read_media_work),
                                        std::back_inserter(clips.each));
                      seconds += (*reply.json)["seconds"].number();
                      bytes += (*reply.json)["bytes"].number();
                      cpu_ms += (*reply.json)["cpu_ms"].number();
                    }
                    return true;
                  });
  if (clips.each.empty()) {
    return std::nullopt;
  }
  return ConvertedMedia{clips.mean_at(media.mean_seconds), short_side, bytes / seconds,
                        cpu_ms / seconds};
} catch (const OutOfTime&) {
  return std::nullopt;
}

// A long file is read from its bucket again for each clip, and that is paid for.
TimeUp within_download_limit(TimeUp time_up, const Dataset& dataset) {
  constexpr std::uint64_t most_bytes = 128U << 20U;
  if (!dataset.bucket) {
    return time_up;
  }
  return [time_up = std::move(time_up), &bucket = *dataset.bucket,
          before = dataset.bucket->bytes_read()] {
    return time_up() || bucket.bytes_read() > before + most_bytes;
  };
}

} // namespace

MediaProbe probe_media(Dataset& dataset, const MediaProbeOptions& options) {
  const TimeUp time_up = within_download_limit(after_seconds(options.time_limit_s), dataset);
  const OnOneCpu held;
  MediaProbe probe{.clip = options.clip, .unpack_ms = dataset.unpack_ms};
  const Clips clips = time_clips(
      dataset, options,
      within_download_limit(after_seconds((1 - converting_share) * options.time_limit_s), dataset),
      probe);
  DatasetSummary& summary = dataset.summary;
  const MediaSummary media = summary.media.value_or(MediaSummary{});
  probe.work = clips.mean_at(media.mean_seconds);
  probe.samples_timed = static_cast<int>(clips.each.size());
  probe.relative_error =
      std::hypot(clips.relative_error(), clips.by_length ? media.seconds_error : 0);
  if (dataset.shards.empty() && !clips.by_length) {
    summary.read_share =
        std::clamp(probe.work.read_bytes / image_bytes_per_sample(summary), 1e-9, 1.0);
  }
  const bool is_plain_wave = media.codec == "pcm_s16le" && probe.work.resampled_values == 0;
  if (!is_plain_wave && !time_up()) {
    probe.converted = probe_converting(dataset, media, options, time_up);
  }
  return probe;
}

} // namespace advisor
