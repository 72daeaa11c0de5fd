#include "manifest.hpp"

#include "advisor/base/text.hpp"
#include "listed_files.hpp"
#include "listed_members.hpp"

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

std::string family_of(const SampleRef& file) {
  return without_digits(std::string(file_name_of(file.path)));
}

std::string fold_of(std::string_view path) {
  std::string digits(file_name_of(path));
  std::erase_if(digits, [](char c) { return c < '0' || c > '9'; });
  return digits;
}

// Lists in one folder that share many rows are folds, such as UCF101's three, of which a job takes
// one. Both are samples, so only some of the shared rows can show.
bool are_folds(const ManifestRows& a, const ManifestRows& b) {
  std::set<std::uint64_t> in_a;
  for (const ManifestRow& row : a.sample) {
    in_a.insert(row.content);
  }
  const auto shared = static_cast<double>(std::ranges::count_if(
      b.sample, [&](const auto& row) { return !row.paths.empty() && in_a.contains(row.content); }));
  constexpr double many = 0.25;
  return shared * a.rows > many * static_cast<double>(a.sample.size() * b.sample.size());
}

// Several files in a folder may describe the same samples, as COCO's captions and boxes do. Parts
// of one list differ only in their numbers, or in their folders.
std::vector<SampleRef> candidates_in(const Tree& tree, const Roots& roots) {
  std::vector<SampleRef> files;
  std::ranges::copy_if(tree.others.sample, std::back_inserter(files), may_be_manifest,
                       &SampleRef::path);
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
  if (!files.empty()) { // of the best family, the first part
    const std::string best = family_of(files.front());
    const auto rest = std::ranges::stable_partition(
        files, [&](const SampleRef& file) { return family_of(file) == best; });
    std::ranges::sort(files.begin(), rest.begin(), {}, &SampleRef::path);
  }
  return files;
}

struct Lists {
  std::vector<SampleRef> files;
  ManifestRows rows;
  int other_folds = 0;
};

// `hold`, if there is one, brings each into memory in its turn.
Lists read_lists(const Tree& tree, const Roots& roots, const ScanLimits& limits, const Hold& hold) {
  constexpr int most_tries = 8;
  Lists lists;
  int tries = 0;
  for (const SampleRef& file : candidates_in(tree, roots)) {
    const bool is_named = roots.names(file.path);
    const bool is_first = lists.files.empty();
    if (is_first ? ++tries > most_tries
                 : !is_named && family_of(file) != family_of(lists.files.front())) {
      continue;
    }
    std::optional<ManifestRows> rows;
    FileGroup alone{.sample = {file}};
    if (hold) {
      hold(alone, limits);
    }
    try {
      rows = read_manifest_rows(std::move(alone.sample.front()), limits.stop_counting);
    } catch (const InputError&) {
      if (is_named || !is_first) {
        throw;
      }
    }
    if (!rows) {
      continue;
    }
    if (!is_first && !is_named && folder_of(file.path) == folder_of(lists.files.front().path) &&
        are_folds(lists.rows, *rows)) {
      ++lists.other_folds;
      continue;
    }
    std::ranges::for_each(rows->sample, [&](ManifestRow& row) { row.list = lists.files.size(); });
    lists.files.push_back(file);
    lists.rows = together(std::move(lists.rows), std::move(*rows));
  }
  return lists;
}

void note_lists(const Lists& lists, Dataset& dataset) {
  const std::string& first = lists.files.front().path;
  dataset.warnings.push_back(
      {"samples-are-listed",
       {{"manifest", first}, {"others", lists.files.size() - 1}, {"folds", lists.other_folds}},
       "data",
       Severity::note});
  dataset.fold = lists.other_folds > 0 ? fold_of(first) : "";
}

} // namespace

void keep_lists_of_fold(const std::string& fold, Tree& held_out) {
  std::erase_if(held_out.others.sample, [&](const SampleRef& file) {
    const std::string own = fold_of(file.path);
    return !fold.empty() && !own.empty() && own != fold && may_be_manifest(file.path);
  });
}

bool may_be_manifest(std::string_view path) {
  return std::ranges::count(
             std::array{"csv", "tsv", "txt", "lst", "scp", "json", "jsonl", "ndjson"},
             extension_of(path)) > 0;
}

std::optional<Dataset> read_manifests(const Tree& tree, const Roots& roots,
                                      const ScanLimits& limits) {
  const Lists lists = read_lists(tree, roots, limits, {});
  if (lists.files.empty()) {
    return std::nullopt;
  }
  std::optional<Dataset> dataset = read_listed_files(lists.files, lists.rows, limits);
  if (!dataset && tree.images.files + tree.media.files == 0) {
    refuse_listed(lists.files.front(), lists.rows);
  }
  if (dataset && !roots.names(lists.files.front().path)) {
    note_lists(lists, *dataset);
  }
  return dataset;
}

std::optional<Dataset> read_archived_manifests(const Tree& tree, const Roots& roots,
                                               const ScanLimits& limits) {
  const Lists lists = read_lists(tree, roots, limits, tree.hold);
  std::optional<Dataset> dataset =
      lists.files.empty() ? std::nullopt
                          : count_listed_members(tree, lists.files.front(), lists.rows, limits);
  if (dataset) {
    note_lists(lists, *dataset);
  }
  return dataset;
}

} // namespace advisor
