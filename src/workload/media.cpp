#include "advisor/workload/media.hpp"

#include <algorithm>

namespace advisor {
namespace {

constexpr auto work_fields = std::to_array<std::pair<const char*, double MediaWork::*>>(
    {{"open_ms", &MediaWork::open_ms},
     {"decode_ms", &MediaWork::decode_ms},
     {"convert_ms", &MediaWork::convert_ms},
     {"spectrogram_ms", &MediaWork::spectrogram_ms},
     {"sndfile_ms", &MediaWork::sndfile_ms},
     {"seconds", &MediaWork::seconds},
     {"source_values", &MediaWork::source_values},
     {"resampled_values", &MediaWork::resampled_values},
     {"frames_decoded", &MediaWork::frames_decoded},
     {"frames_kept", &MediaWork::frames_kept},
     {"pixels_decoded", &MediaWork::pixels_decoded},
     {"pixels_kept", &MediaWork::pixels_kept},
     {"read_bytes", &MediaWork::read_bytes}});

ConvertedMedia read_converted(const JsonView& json) {
  return {.work = read_media_work(json["work"]),
          .short_side = json["short_side"].integer(),
          .bytes_per_second = json["bytes_per_second"].positive(),
          .cpu_ms_per_second = json["cpu_ms_per_second"].number()};
}

} // namespace

Json to_json(const MediaWork& work) {
  Json json = Json::object();
  for (const auto& [key, field] : work_fields) {
    json.set(key, work.*field);
  }
  return json;
}

MediaWork operator+(MediaWork a, const MediaWork& b) {
  for (const auto& [key, field] : work_fields) {
    a.*field += b.*field;
  }
  return a;
}

MediaWork operator*(MediaWork work, double factor) {
  for (const auto& [key, field] : work_fields) {
    work.*field *= factor;
  }
  return work;
}

double total_ms(const MediaWork& work) {
  return work.open_ms + work.decode_ms + work.convert_ms + work.spectrogram_ms;
}

MediaWork lengthened(const MediaWork& work, double factor) {
  MediaWork longer = work * factor;
  longer.open_ms = work.open_ms;
  return longer;
}

MediaWork read_media_work(const JsonView& json) {
  MediaWork work;
  for (const auto& [key, field] : work_fields) {
    work.*field = json[key].number();
  }
  return work;
}

MediaSummary read_media_summary(const JsonView& json) {
  return {.kind = json["kind"].name<SampleKind>(),
          .codec = json["codec"].text(),
          .mean_seconds = json["mean_seconds"].positive(),
          .longest_seconds = json["longest_seconds"].number(),
          .seconds_error = json["seconds_error"].number(),
          .rate_hz = json["rate_hz"].number(),
          .frame_pixels = json["frame_pixels"].number()};
}

MediaProbe read_media_probe(const JsonView& json) {
  return {.cpu_model = json["cpu_model"].text(),
          .clip = {.frames = json["frames"].integer(1, max_clip_frames),
                   .frame_stride = json["frame_stride"].integer(1),
                   .seconds = json.optional_number("clip_seconds"),
                   .sample_rate_hz = json["sample_rate_hz"].integer(1)},
          .work = read_media_work(json["work"]),
          .reference_ms = read_reference_times(json["reference_ms"]),
          .samples_timed = json["samples_timed"].integer(),
          .relative_error = json["relative_error"].number(),
          .unpack_ms = json["unpack_ms"].number(),
          .converted = json.optional("converted", read_converted),
          .disturbance = read_disturbance(json)};
}

Json to_json(const MediaSummary& media) {
  return Json::object({{"kind", media.kind},
                       {"codec", media.codec},
                       {"mean_seconds", media.mean_seconds},
                       {"longest_seconds", media.longest_seconds},
                       {"seconds_error", media.seconds_error},
                       {"rate_hz", media.rate_hz},
                       {"frame_pixels", media.frame_pixels}});
}

Json to_json(const MediaProbe& probe) {
  const auto& converted = probe.converted;
  return Json::object(
      {{"cpu_model", probe.cpu_model},
       {"frames", probe.clip.frames},
       {"frame_stride", probe.clip.frame_stride},
       {"clip_seconds", probe.clip.seconds},
       {"sample_rate_hz", probe.clip.sample_rate_hz},
       {"work", to_json(probe.work)},
       {"reference_ms", to_json(probe.reference_ms)},
       {"samples_timed", probe.samples_timed},
       {"relative_error", probe.relative_error},
       {"unpack_ms", probe.unpack_ms},
       {"disturbance", probe.disturbance},
       {"converted", converted ? Json::object({{"work", to_json(converted->work)},
                                               {"short_side", converted->short_side},
                                               {"bytes_per_second", converted->bytes_per_second},
                                               {"cpu_ms_per_second", converted->cpu_ms_per_second}})
                               : Json()}});
}

} // namespace advisor
