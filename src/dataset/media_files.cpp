#include "media_files.hpp"

#include "advisor/dataset/reader_process.hpp"
#include "bytes.hpp"
#include "image_folder.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace advisor {
namespace {

// Opening a video decodes a frame, which takes far longer than any header of sound.
constexpr double most_recordings = 2000;
constexpr double most_videos = 300;

struct Opened {
  SampleRef file;
  SampleKind kind = SampleKind::audio;
  std::string codec;
  double rate_hz = 0;
  double pixels = 0;
  double bytes = 0; // of a segment, its share of the file's
};

struct Inspection {
  std::vector<Opened> opened;
  FileCount checked;
};

Opened opened_from(const JsonView& json, SampleRef file) {
  const double whole_s = json["seconds"].positive();
  const double left_s = whole_s - file.start_s;
  file.length_s = file.length_s > 0 ? std::min(file.length_s, left_s) : left_s;
  const double bytes = static_cast<double>(file.bytes) * file.length_s / whole_s;
  return {std::move(file),       json["kind"].name<SampleKind>(), json["codec"].text(),
          json["rate"].number(), json["pixels"].number(),         bytes};
}

Inspection inspect(const FileGroup& group, const ScanLimits& limits, DatasetSummary& summary) {
  Inspection seen;
  double effort = 0;
  const auto take = [&](std::size_t index, const Reply& reply) {
    const SampleRef& file = group.sample[index];
    seen.checked.add({1, static_cast<double>(file.bytes)});
    if (!reply.json) {
      add_skipped(summary, file.path, reply.problem);
    } else if (Opened one = opened_from(*reply.json, file); one.file.length_s <= 0) {
      add_skipped(summary, file.path, in_words({"segment-past-the-end"}));
    } else {
      effort += one.kind == SampleKind::video ? most_recordings / most_videos : 1;
      seen.opened.push_back(std::move(one));
    }
    limits.progress(
        in_words({"checking-files", {{"done", index + 1}, {"all", group.sample.size()}}}));
    return effort < most_recordings;
  };
  read_in_process(media_reader("inspect", SampleKind::audio), group.sample, limits.stop_checking,
                  take);
  return seen;
}

void keep_usual_kind(std::vector<Opened>& opened, DatasetSummary& summary) {
  const auto videos = std::ranges::count(opened, SampleKind::video, &Opened::kind);
  const SampleKind usual = 2 * videos >= std::ssize(opened) ? SampleKind::video : SampleKind::audio;
  std::erase_if(opened, [&](const Opened& one) {
    if (one.kind != usual) {
      add_skipped(summary, one.file.path,
                  in_words({"other-kind-of-media", {{"kind", one.kind}, {"usual", usual}}}));
    }
    return one.kind != usual;
  });
}

// A file's size, which is known of all, says much about its length. `growth` is the mean size of
// all over that of these.
MediaSummary summary_of(const std::vector<Opened>& opened, double growth, double share_opened) {
  const auto count = static_cast<double>(opened.size());
  MediaSummary media{.kind = opened.front().kind};
  std::map<std::string, int> codecs;
  double mean_bytes = 0;
  for (const Opened& one : opened) {
    media.mean_seconds += one.file.length_s / count;
    media.longest_seconds = std::max(media.longest_seconds, one.file.length_s);
    media.rate_hz += one.rate_hz / count;
    media.frame_pixels += one.pixels / count;
    mean_bytes += static_cast<double>(one.file.bytes) / count;
    ++codecs[one.codec];
  }
  double squares = 0;
  for (const Opened& one : opened) {
    const double expected = growth != 1 ? static_cast<double>(one.file.bytes) / mean_bytes : 1;
    squares += std::pow(one.file.length_s / media.mean_seconds - expected, 2);
  }
  media.seconds_error = 1.96 * std::sqrt(squares * std::max(1 - share_opened, 0.0)) / count;
  media.mean_seconds *= growth;
  media.codec =
      std::ranges::max_element(codecs, {}, [](const auto& entry) { return entry.second; })->first;
  return media;
}

} // namespace

bool looks_like_media(ByteView head) {
  if (has_at(head, 4, "ftyp")) { // these are still images
    return std::ranges::none_of(std::array{"avif", "heic", "heix", "mif1"},
                                [&](const char* brand) { return has_at(head, 8, brand); });
  }
  const auto starts = [&](const char* mark) { return has_at(head, 0, mark); };
  // FF FE starts UTF-16 text, and would be MPEG's layer I, which nobody keeps.
  const bool is_mpeg_frame = head.size() > 2 && head[0] == 0xFF && (head[1] & 0xE0U) == 0xE0U &&
                             (head[1] & 0x06U) != 0x06U && head[2] < 0xF0;
  return is_mpeg_frame || has_at(head, 8, "WAVE") || has_at(head, 8, "AVI ") ||
         has_at(head, 8, "AIF") ||
         std::ranges::any_of(
             std::array{"fLaC", "OggS", "ID3\x03", "ID3\x04", "NIST_1A", "\x1A\x45\xDF\xA3"},
             starts);
}

Dataset check_media_files(const Tree& tree, const ScanLimits& limits) {
  Dataset dataset{.summary = tree.skips};
  DatasetSummary& summary = dataset.summary;
  const FileGroup& group = tree.media;
  Inspection seen = inspect(group, limits, summary);
  keep_usual_kind(seen.opened, summary);
  if (seen.opened.empty()) {
    return dataset;
  }
  const auto good = static_cast<double>(seen.opened.size());
  const double files_each = group.files / seen.checked.files;
  const double bytes_each = group.bytes / seen.checked.bytes;
  // Segments of one recording all have its size.
  const bool has_segments =
      std::ranges::any_of(group.sample, [](const SampleRef& file) { return file.length_s > 0; });
  const double growth = has_segments ? 1 : bytes_each / files_each;
  const MediaSummary media = summary_of(seen.opened, growth, 1 / files_each);
  for (Opened& one : seen.opened) {
    summary.bytes += one.bytes * growth * files_each;
    dataset.sample.push_back(std::move(one.file));
  }
  summary.media = media;
  summary.format = std::string(name_of(media.kind)) + "-folder";
  summary.bytes = std::max(std::round(summary.bytes), 1.0);
  summary.samples = std::max(1LL, std::llround(good * files_each / tree.files_per_sample));
  summary.decodes_per_sample = tree.files_per_sample;
  summary.headers_read = std::llround(good);
  summary.skipped_count += std::llround((seen.checked.files - good) * (files_each - 1));
  summary.exact = files_each == 1 || good == seen.checked.files;
  add_count_warning(tree, dataset);
  return dataset;
}

} // namespace advisor
