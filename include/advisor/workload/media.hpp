#pragma once

// What is known of a dataset of audio or video, and what a sample of it costs.

#include "advisor/base/json.hpp"
#include "advisor/workload/measurements.hpp"

#include <optional>
#include <string>

namespace advisor {

enum class SampleKind : std::uint8_t { image, audio, video };
constexpr auto spellings(SampleKind /*tag*/) {
  return std::to_array<std::string_view>({"image", "audio", "video"});
}

// Of one file or recording, as means.
struct MediaSummary {
  SampleKind kind = SampleKind::audio;
  std::string codec; // of most, as FFmpeg names it
  double mean_seconds = 0;
  double longest_seconds = 0;
  double seconds_error = 0; // half the 95% interval of the mean, as a share of it
  double rate_hz = 0;       // of sound, or of frames
  double frame_pixels = 0;
};

inline constexpr int max_clip_frames = 4096;

// The part of a file that one sample is.
struct ClipSettings {
  int frames = 16;
  int frame_stride = 4;
  std::optional<double> seconds; // unset: all of a recording, or what the stride spans
  int sample_rate_hz = 16'000;
};

// Of one clip, on one core.
struct MediaWork {
  double open_ms = 0;    // these three through FFmpeg
  double decode_ms = 0;  // with the seek, and the frames that are not kept
  double convert_ms = 0; // to the sample rate, or to RGB
  double spectrogram_ms = 0;
  double sndfile_ms = 0; // opening and decoding through libsndfile instead
  double seconds = 0;
  double source_values = 0;    // of sound, in all channels
  double resampled_values = 0; // in one channel, where the rate differs
  double frames_decoded = 0;
  double frames_kept = 0;
  double pixels_decoded = 0;
  double pixels_kept = 0;
  double read_bytes = 0;
};

MediaWork operator+(MediaWork a, const MediaWork& b);
MediaWork operator*(MediaWork work, double factor);
double total_ms(const MediaWork& work);

// The same clip of a recording that is so many times as long.
MediaWork lengthened(const MediaWork& work, double factor);

// Once every file is 16-bit WAV at the job's rate, or H.264 with a key frame each second.
struct ConvertedMedia {
  MediaWork work;
  int short_side = 0;
  double bytes_per_second = 0;
  double cpu_ms_per_second = 0; // to convert it
};

struct MediaProbe {
  std::string cpu_model;
  ClipSettings clip;
  MediaWork work;          // the mean
  StageTimes reference_ms; // as in a CpuProbe
  int samples_timed = 0;
  double relative_error = 0; // half the 95% interval of the total
  double unpack_ms = 0;      // a sample, where shards are compressed
  std::optional<ConvertedMedia> converted;
  double disturbance = 0;
};

MediaWork read_media_work(const JsonView& json);
MediaSummary read_media_summary(const JsonView& json);
MediaProbe read_media_probe(const JsonView& json);
Json to_json(const MediaWork& work);
Json to_json(const MediaSummary& media);
Json to_json(const MediaProbe& probe);

} // namespace advisor
