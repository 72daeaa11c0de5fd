#include "advisor/dataset/dataset.hpp"

#include "advisor/base/text.hpp"
#include "advisor/dataset/bucket.hpp"
#include "bucket_walk.hpp"
#include "container.hpp"
#include "image_folder.hpp"
#include "input_file.hpp"
#include "paths.hpp"
#include "shards.hpp"
#include "text/text_dataset.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace {

[[noreturn]] void refuse_empty(const DatasetSummary& summary, bool complete) {
  if (!complete) {
    throw Failure({"no-image-in-time", {{"name", summary.name}}});
  }
  std::string found = in_words({"no-files"});
  if (!summary.skipped.empty()) {
    found = in_words({"skipped-such-as",
                      {{"skipped_count", summary.skipped_count},
                       {"path", summary.skipped.front().path},
                       {"reason", summary.skipped.front().reason}}});
  }
  std::vector<std::string> formats(containers.size());
  std::ranges::transform(containers, formats.begin(), &Container::name);
  throw InputError(
      {"no-usable-images", {{"name", summary.name}, {"found", found}, {"formats", formats}}});
}

// Data that leaves a cloud is paid for, so reading shards ends here at the latest.
ScanLimits with_download_limit(ScanLimits limits, const Bucket& bucket) {
  constexpr std::uint64_t most_downloaded = 256U << 20U;
  limits.text_bytes = std::min(limits.text_bytes, most_downloaded / 2.0);
  for (TimeUp* stop : {&limits.stop_counting, &limits.stop_checking}) {
    *stop = [&bucket, time_up = *stop] {
      return time_up() || bucket.bytes_read() > most_downloaded;
    };
  }
  return limits;
}

} // namespace

Dataset open_dataset(const std::vector<std::string>& patterns, const ScanLimits& limits) {
  const std::shared_ptr<Bucket> bucket = open_bucket(patterns, limits.bucket_time_limit_s);
  const std::vector<std::string> paths = bucket ? patterns : expand_paths(patterns);
  Tree tree = bucket ? walk_bucket(*bucket, paths, limits) : walk_tree(paths, limits);
  std::optional<Dataset> shards =
      read_shards(tree, bucket ? with_download_limit(limits, *bucket) : limits);
  const FileGroup others = tree.others; // what is held of an object is only its start
  if (bucket && !shards) {
    hold_sample(tree.named_as_images, limits);
    hold_sample(tree.others, limits);
  }
  // What is held has been paid for, and takes no time to check.
  Dataset dataset =
      shards ? std::move(*shards) : check_image_folder(tree, bucket ? ScanLimits() : limits);
  if (!shards && dataset.sample.empty()) { // JSON beside images is their labels
    tree.others = others;
    if (auto text = read_text_dataset(tree, paths,
                                      bucket ? with_download_limit(limits, *bucket) : limits)) {
      dataset = std::move(*text);
    }
  }
  dataset.bucket = bucket;
  dataset.summary.name = paths.size() == 1
                             ? paths.front()
                             : fmt::format("{} and {} more", paths.front(), paths.size() - 1);
  std::ranges::sort(dataset.summary.skipped, {}, &SkippedFile::path);
  if (dataset.text) {
    return dataset;
  }
  if (dataset.sample.empty()) {
    refuse_empty(dataset.summary, tree.complete);
  }
  if (!shards && dataset.summary.bytes < (tree.named_as_images.bytes + tree.others.bytes) / 2) {
    dataset.warnings.push_back({"unreadable-bytes", {}, "data"});
  }
  return dataset;
}

std::vector<std::string> local_data_paths(const std::vector<std::string>& patterns) {
  const bool remote = std::ranges::any_of(patterns, [](const std::string& pattern) {
    return pattern.find("://") != std::string::npos;
  });
  return remote ? std::vector<std::string>() : expand_paths(patterns);
}

void read_sample(const SampleRef& sample, Bytes& bytes) {
  InputFile(sample).read(0, sample.bytes, bytes);
}

} // namespace advisor
