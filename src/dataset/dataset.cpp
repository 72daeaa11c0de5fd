#include "advisor/dataset/dataset.hpp"

#include "advisor/base/text.hpp"
#include "advisor/dataset/bucket.hpp"
#include "archives.hpp"
#include "bucket_walk.hpp"
#include "configs.hpp"
#include "container.hpp"
#include "input_file.hpp"
#include "loose_files.hpp"
#include "manifest.hpp"
#include "pairing.hpp"
#include "paths.hpp"
#include "shards.hpp"
#include "splits.hpp"
#include "tables.hpp"
#include "text/text_dataset.hpp"
#include "tree_walk.hpp"
#include "yolo_config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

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
  if (summary.skipped.size() == 1 &&
      std::ranges::count(std::array{"csv", "tsv", "txt"},
                         extension_of(summary.skipped.front().path)) > 0) {
    throw InputError({"list-without-paths", {{"path", summary.skipped.front().path}}, "data"});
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

bool is_usable(const Dataset& dataset) { return dataset.text || !dataset.sample.empty(); }

// Tries each way of keeping samples on what was listed.
class DatasetReader {
public:
  DatasetReader(const std::vector<std::string>& paths, const Roots& roots, const ScanLimits& limits,
                bool in_archive = false)
      : paths_(paths), roots_(roots), limits_(limits), in_archive_(in_archive) {}

  [[nodiscard]] Dataset read(Listing listing) const {
    Splits splits = split_up(std::move(listing), roots_);
    if (!in_archive_) {
      refuse_several_configs(splits.training, roots_);
    }
    std::vector<Tree*> held_out;
    std::ranges::copy_if(std::array{&splits.validation, &splits.test}, std::back_inserter(held_out),
                         [](const Tree* tree) { return !is_empty(*tree); });
    Dataset dataset = read_split(splits.training, TableUse::sampled);
    for (Tree* tree : held_out) {
      if (!is_usable(dataset)) { // it is all there is
        Dataset other = read_split(*tree, TableUse::sampled);
        dataset = is_usable(other) ? std::move(other) : std::move(dataset);
      } else if (dataset.summary.validation_samples == 0) {
        add_validation(std::move(*tree), dataset);
      }
    }
    std::ranges::move(splits.warnings, std::back_inserter(dataset.warnings));
    return dataset;
  }

private:
  // Only its size matters, so few of its files are opened.
  void add_validation(Tree tree, Dataset& dataset) const {
    constexpr std::size_t files_to_open = 64;
    constexpr double budget_share = 0.25;
    keep_lists_of_fold(dataset.fold, tree);
    find_layout(tree);
    for (FileGroup* group : {&tree.images, &tree.media}) {
      group->sample.resize(std::min(group->sample.size(), files_to_open));
    }
    tree.masks = {};
    const FileGroup& largest =
        *std::ranges::max({&tree.images, &tree.media, &tree.others}, {},
                          [](const FileGroup* group) { return group->bytes; });
    const std::string path =
        largest.sample.empty() ? "" : std::ranges::min(largest.sample, {}, &SampleRef::path).path;
    ScanLimits reading = limits_;
    reading.text_bytes *= budget_share;
    Dataset held_out;
    try {
      held_out = DatasetReader(paths_, roots_, reading, in_archive_)
                     .read_split(std::move(tree), TableUse::counted);
    } catch (const InputError& error) { // a test split often has no files, or no labels
      dataset.warnings.push_back(
          {"held-out-unread", {{"problem", error.finding()}}, "validation-samples"});
    }
    if (held_out.summary.samples > 0) {
      dataset.summary.validation_samples = held_out.summary.samples;
      dataset.warnings.push_back({"held-out-rows",
                                  {{"rows", held_out.summary.samples}, {"path", path}},
                                  "validation-samples",
                                  Severity::note});
    }
  }

  [[nodiscard]] Dataset read_split(Tree tree, TableUse use) const {
    if (in_archive_) {
      if (auto listed = read_archived_manifests(tree, roots_, limits_)) {
        return std::move(*listed);
      }
      find_layout(tree);
      return check_loose_files(std::move(tree), limits_);
    }
    if (auto tables = read_tables(tree, roots_, limits_, use)) {
      return std::move(*tables);
    }
    if (auto zips = list_zips(tree, limits_)) {
      return read_archives(std::move(*zips));
    }
    if (auto tars = list_tarred_folders(tree, limits_)) {
      return read_archives(std::move(*tars));
    }
    if (auto shards = read_shards(tree, limits_)) {
      return std::move(*shards);
    }
    if (auto listed = read_manifests(tree, roots_, limits_)) {
      return std::move(*listed);
    }
    find_layout(tree);
    Dataset dataset = check_loose_files(tree, limits_);
    if (!dataset.sample.empty() && !dataset.summary.media && has_only_decoration(tree) &&
        named_with(tree.others, {"jsonl", "ndjson"}).bytes > dataset.summary.bytes) {
      dataset.sample.clear();
    }
    if (dataset.sample.empty()) { // JSON beside images is their labels
      return read_text_dataset(tree, paths_, limits_).value_or(std::move(dataset));
    }
    if (dataset.summary.bytes < (tree.images.bytes + tree.media.bytes + tree.others.bytes) / 2) {
      dataset.warnings.push_back({"unreadable-bytes", {}, "data"});
    }
    return dataset;
  }

  [[nodiscard]] Dataset read_archives(ArchiveContents contents) const {
    std::vector<std::string> archives(contents.archives.size());
    std::ranges::transform(contents.archives, archives.begin(), &SampleRef::path);
    const Roots roots(archives);
    double member_bytes = 0;
    for (const FileGroup& group : contents.listing.groups) {
      member_bytes += group.bytes;
    }
    Dataset dataset =
        DatasetReader(archives, roots, limits_, true).read(std::move(contents.listing));
    DatasetSummary& summary = dataset.summary;
    summary.exact = summary.exact && contents.are_whole;
    if (contents.unpack_ms && is_usable(dataset)) { // a loader reads it as it is
      summary.mean_image_bytes = image_bytes_per_sample(summary);
      summary.bytes = std::max(std::round(summary.bytes * contents.bytes / member_bytes), 1.0);
      summary.format = "zip";
      summary.shards = std::ssize(contents.archives);
      summary.splittable = true;
      dataset.unpack_ms = *contents.unpack_ms * summary.decodes_per_sample;
    }
    dataset.shards = std::move(contents.archives);
    std::ranges::move(contents.warnings, std::back_inserter(dataset.warnings));
    return dataset;
  }

  const std::vector<std::string>& paths_;
  const Roots& roots_;
  const ScanLimits& limits_;
  bool in_archive_;
};

Dataset open_yolo(const std::string& config, const YoloPaths& paths, const ScanLimits& limits) {
  Dataset dataset = open_dataset(paths.training, limits);
  dataset.summary.name = config;
  dataset.summary.layout = "yolo";
  if (!paths.validation.empty()) {
    dataset.summary.validation_samples = open_dataset(paths.validation, limits).summary.samples;
  }
  return dataset;
}

} // namespace

Dataset open_dataset(const std::vector<std::string>& patterns, const ScanLimits& limits) {
  if (const auto yolo = patterns.size() == 1 ? read_yolo_config(patterns.front()) : std::nullopt) {
    return open_yolo(patterns.front(), *yolo, limits);
  }
  const std::shared_ptr<Bucket> bucket = open_bucket(patterns, limits.bucket_time_limit_s);
  const std::vector<std::string> paths = bucket ? patterns : expand_paths(patterns);
  const Roots roots(patterns);
  Listing listing =
      bucket ? walk_bucket(*bucket, paths, roots, limits) : walk_tree(paths, roots, limits);
  const bool complete = listing.complete;
  const ScanLimits reading = bucket ? with_download_limit(limits, *bucket) : limits;
  Dataset dataset = DatasetReader(paths, roots, reading).read(std::move(listing));
  dataset.bucket = bucket ? bucket : dataset.bucket;
  dataset.summary.name = paths.size() == 1
                             ? paths.front()
                             : fmt::format("{} and {} more", paths.front(), paths.size() - 1);
  std::ranges::sort(dataset.summary.skipped, {}, &SkippedFile::path);
  if (!is_usable(dataset)) {
    refuse_empty(dataset.summary, complete);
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
