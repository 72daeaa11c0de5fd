#include "manifest.hpp"

#include "advisor/base/text.hpp"
#include "listed_files.hpp"

#include <algorithm>

namespace advisor {
namespace {

ManifestRows together(ManifestRows a, ManifestRows b) {
  if (a.sample.empty()) {
    return b;
  }
  a.sample = interleaved(std::move(a.sample), a.rows, std::move(b.sample), b.rows);
  a.rows += b.rows;
  a.held_out_rows += b.held_out_rows;
  a.complete = a.complete && b.complete;
  return a;
}

// Several files in a folder may describe the same samples, as COCO's captions and boxes do. Parts
// of one list differ only in their numbers, or in their folders.
std::vector<SampleRef> candidates_in(const Tree& tree, const Roots& roots) {
  std::vector<SampleRef> files =
      named_with(tree.others, {"csv", "tsv", "txt", "lst", "scp", "json", "jsonl", "ndjson"})
          .sample;
  const auto is_for_training = [&](const SampleRef& file) {
    return split_name_in(roots.below(file.path), Split::training).has_value();
  };
  const FileGroup& loose = tree.media.files > tree.images.files ? tree.media : tree.images;
  std::erase_if(files, [&](const SampleRef& file) {
    return !roots.names(file.path) && !loose.sample.empty() &&
           (!is_for_training(file) || is_for_training(loose.sample.front()));
  });
  std::ranges::sort(files, {}, [&](const SampleRef& file) {
    return std::tuple(!is_for_training(file), file.path.find("instances") == std::string::npos,
                      !lower(file_name_of(file.path)).starts_with("train."),
                      UINT64_MAX - file.bytes, file.path);
  });
  return files;
}

} // namespace

std::optional<Dataset> read_manifests(const Tree& tree, const Roots& roots,
                                      const ScanLimits& limits) {
  constexpr int most_tries = 8;
  const auto family = [](const SampleRef& file) {
    return without_digits(std::string(file_name_of(file.path)));
  };
  std::vector<SampleRef> lists;
  ManifestRows all;
  int tries = 0;
  for (const SampleRef& file : candidates_in(tree, roots)) {
    const bool is_named = roots.names(file.path);
    if (lists.empty() ? ++tries > most_tries : !is_named && family(file) != family(lists.front())) {
      continue;
    }
    std::optional<ManifestRows> rows;
    try {
      rows = read_manifest_rows(file, limits.stop_counting);
    } catch (const InputError&) {
      if (is_named || !lists.empty()) {
        throw;
      }
    }
    if (rows) {
      std::ranges::for_each(rows->sample, [&](ManifestRow& row) { row.list = lists.size(); });
      lists.push_back(file);
      all = together(std::move(all), std::move(*rows));
    }
  }
  if (lists.empty()) {
    return std::nullopt;
  }
  std::optional<Dataset> dataset = read_listed_files(lists, all, limits);
  if (!dataset && tree.images.files + tree.media.files == 0) {
    refuse_listed(lists.front(), all);
  }
  if (dataset && !roots.names(lists.front().path)) {
    dataset->warnings.push_back({"samples-are-listed",
                                 {{"manifest", lists.front().path}, {"others", lists.size() - 1}},
                                 "data",
                                 Severity::note});
  }
  return dataset;
}

} // namespace advisor
