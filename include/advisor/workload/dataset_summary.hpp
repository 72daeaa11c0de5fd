#pragma once

#include "advisor/base/json.hpp"
#include "advisor/workload/media.hpp"
#include "advisor/workload/text_summary.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace advisor {

inline constexpr std::int64_t max_samples = 1'000'000'000'000'000;

struct SkippedFile {
  std::string path;
  std::string reason;
};

struct DatasetSummary {
  std::string name; // a shipped name, or the path as given
  // "image-folder", "audio-folder", "video-folder" or "manifest"; a record format, such as
  // "webdataset"; "zip", "parquet" or "arrow"; "arrays" for pixels that need no decoding; "jsonl"
  // or "json" for text; "loader-files" or "loader-stream" for what only the user's loader can read.
  std::string format;
  std::string source; // of a shipped profile
  std::int64_t samples = 0;
  double bytes = 0;
  bool exact = true;                         // false when the count is extrapolated
  std::optional<std::int64_t> samples_found; // where the data at hand is a part of the whole
  std::int64_t validation_samples = 0;
  std::optional<std::int64_t> shards;
  bool splittable = false; // several processes can read one shard
  std::optional<double>
      mean_image_bytes; // where a sample holds more than its image, or is compressed
  std::optional<double> mean_pixels;
  std::optional<double> max_pixels;
  std::int64_t headers_read = 0;    // what the two above rest on
  std::vector<SkippedFile> skipped; // at most `max_listed_skips`
  std::int64_t skipped_count = 0;
  std::optional<TextSummary> text;
  std::optional<MediaSummary> media;
  std::string layout; // "coco", "yolo", "masks" or "frames", where one was recognized
  // The means above are of one image or recording, and a sample may have several.
  double decodes_per_sample = 1;
  double masks_per_sample = 0; // among those
  double read_share = 1;       // of its bytes in an epoch, where a sample is a clip of a file
};

inline constexpr std::size_t max_listed_skips = 1000;

double bytes_per_sample(const DatasetSummary& dataset);

// Of one sample. Where they are loose, each of its files takes requests of its own.
struct SampleSize {
  double bytes = 0;
  double files = 1;
};
SampleSize stored_size(const DatasetSummary& dataset);
SampleSize read_size(const DatasetSummary& dataset); // in training, which may take only a clip

SampleKind kind_of_samples(const DatasetSummary& dataset);

// Of audio or video, in all the training samples.
std::optional<double> seconds_in(const DatasetSummary& dataset);

// Of one image or recording.
double image_bytes_per_sample(const DatasetSummary& dataset);

// How many processes can share the reading: a shard without an index has one reader.
std::optional<std::int64_t> max_readers(const DatasetSummary& dataset);

// True where a sample costs a request of its own; false where samples are read in sequence.
bool is_loose_files(const DatasetSummary& dataset);

// Loose files, once they are packed into WebDataset shards.
DatasetSummary packed(DatasetSummary files);

// The whole dataset, of which `part` is a fair sample.
DatasetSummary with_samples(DatasetSummary part, std::int64_t samples);
DatasetSummary with_bytes(const DatasetSummary& part, double bytes);

void add_skipped(DatasetSummary& dataset, std::string path, std::string reason);
void add_skipped(DatasetSummary& dataset, const DatasetSummary& part);

DatasetSummary read_dataset_summary(const JsonView& json);
Json to_json(const DatasetSummary& dataset);

} // namespace advisor
