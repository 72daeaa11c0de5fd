#pragma once

#include "advisor/base/clock.hpp"
#include "advisor/dataset/image.hpp"
#include "advisor/dataset/text_sample.hpp"
#include "advisor/workload/dataset_summary.hpp"

#include <limits>
#include <memory>
#include <string>
#include <vector>

namespace advisor {

class Bucket;

struct SampleRef {
  std::string path; // of a record: its shard, "@" and its offset
  std::uint64_t bytes = 0;
  Bytes held;               // the image of a record or an object, since neither can be read at will
  Bucket* bucket = nullptr; // that the path is in
  double start_s = 0;       // of audio or video
  double length_s = 0;      // zero until it is known
};

struct Dataset {
  DatasetSummary summary;
  std::vector<SampleRef> sample; // drawn evenly from the whole, in random but repeatable order
  std::vector<SampleRef> shards;
  double unpack_ms = 0; // CPU time a sample, where shards are compressed
  std::vector<Finding> warnings;
  std::shared_ptr<Bucket> bucket; // where it is not on this machine
  std::optional<TextSample> text; // in place of `sample`
  std::string fold;               // the digits in the name of the list that was taken of several
};

struct ScanLimits {
  TimeUp stop_counting = [] { return false; }; // what is left is then extrapolated
  TimeUp stop_checking = [] { return false; }; // the unchecked are then taken to be like the rest
  Progress progress = [](std::string_view) {};
  bool size_is_given = false; // so that a count that cannot be made is no error
  double bucket_time_limit_s = std::numeric_limits<double>::infinity(); // cuts off a request
  double text_bytes = 1U << 30U;  // of text that is read whole; a figure, so that runs repeat
  std::string python = "python3"; // that reads tables
  std::optional<int> frames;      // where each folder of images is a video, those in a sample
};

// Finds, counts and samples what `--data` names: folders, files, globs and brace ranges, here or in
// a bucket. Throws an InputError if nothing there is usable.
Dataset open_dataset(const std::vector<std::string>& patterns, const ScanLimits& limits);

// The files and folders on this machine that `--data` names. Throws an InputError.
std::vector<std::string> local_data_paths(const std::vector<std::string>& patterns);

// Throws BadSample.
void read_sample(const SampleRef& sample, Bytes& bytes);

} // namespace advisor
