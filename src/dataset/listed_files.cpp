#include "listed_files.hpp"

#include "advisor/base/threads.hpp"
#include "advisor/dataset/bucket.hpp"
#include "bucket_walk.hpp"
#include "loose_files.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>

namespace advisor {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t rows_to_decide = 12;
constexpr std::size_t most_remote_rows = 256; // each takes a request
constexpr std::size_t most_local_rows = 2000;
constexpr std::size_t most_subfolders = 64;
constexpr std::size_t lookups_at_once = 16;

std::string joined(const std::string& base, std::string path) {
  std::ranges::replace(path, '\\', '/'); // as Windows writes them
  if (path.starts_with(bucket_scheme) || path.starts_with('/')) {
    return path;
  }
  const std::size_t scheme = base.starts_with(bucket_scheme) ? bucket_scheme.size() : 0;
  return base.substr(0, scheme) +
         (fs::path(base.substr(scheme)) / path).lexically_normal().string();
}

class Finder {
public:
  Finder(const SampleRef& manifest, Bucket* bucket) : bucket_(bucket) {
    const std::string folder = manifest.path.substr(0, manifest.path.rfind('/') + 1);
    bases_ = {folder, joined(folder, "../"), "", joined(folder, "../../")};
    const std::size_t nearest = bases_.size();
    for (const std::string& parent :
         {folder, joined(folder, "../"), joined(folder, "../images/")}) {
      std::ranges::move(subfolders_of(parent), std::back_inserter(bases_));
    }
    // train.csv's 1.jpg is that of train_images/, though test_images/ has one too.
    const std::optional<Split> split = place_within({}, file_name_of(manifest.path)).split;
    std::stable_partition(
        bases_.begin() + static_cast<std::ptrdiff_t>(nearest), bases_.end(),
        [&](const std::string& base) {
          return place_within({}, fs::path(base).parent_path().filename().string()).split == split;
        });
  }

  // The folder that a column's paths start from.
  [[nodiscard]] std::optional<std::string> base_of(const std::string& column,
                                                   const std::vector<ManifestRow>& rows) const {
    std::vector<std::string> paths;
    for (const ManifestRow& row : rows) {
      const auto cell =
          std::ranges::find(row.paths, column, [](const auto& each) { return each.first; });
      if (cell != row.paths.end() && paths.size() < (is_remote() ? 3 : rows_to_decide)) {
        paths.push_back(cell->second);
      }
    }
    const bool of_masks = place_within({}, column).masks;
    std::optional<std::string> found;
    for (const std::string& base : bases_) { // images/ and masks/ may hold the same names
      const bool suits =
          place_within({}, fs::path(base).parent_path().filename().string()).masks == of_masks;
      if ((!found || suits) && std::ranges::any_of(paths, [&](const std::string& path) {
            return find(joined(base, path)).has_value();
          })) {
        found = base;
        if (suits || base == bases_.front()) {
          break;
        }
      }
    }
    return found;
  }

  [[nodiscard]] std::optional<SampleRef> find(const std::string& path) const {
    if (!path.starts_with(bucket_scheme)) {
      std::error_code error;
      const std::uintmax_t bytes = fs::file_size(path, error);
      return error || bytes == 0 ? std::nullopt : std::optional(SampleRef{path, bytes});
    }
    if (!is_in_bucket(path)) {
      return std::nullopt;
    }
    const std::string key = path.substr(bucket_->url_of("").size());
    for (const BucketObject& object : bucket_->list(key, true, "").objects) {
      if (object.key == key && object.bytes > 0) {
        return SampleRef{path, object.bytes, {}, bucket_};
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] bool is_remote() const { return bucket_ != nullptr; }

  // A set may be spread over folders that its list does not name, such as images_001/.
  [[nodiscard]] std::optional<SampleRef> find_from(const std::string& base,
                                                   const std::string& path) const {
    std::optional<SampleRef> file = find(joined(base, path));
    for (auto other = bases_.begin(); !file && !is_remote() && other != bases_.end(); ++other) {
      file = *other != base && without_digits(*other) == without_digits(base)
                 ? find(joined(*other, path))
                 : std::nullopt;
    }
    return file;
  }

private:
  [[nodiscard]] bool is_in_bucket(const std::string& path) const {
    return bucket_ != nullptr && path.starts_with(bucket_->url_of(""));
  }

  [[nodiscard]] std::vector<std::string> subfolders_of(const std::string& parent) const {
    std::vector<std::string> folders;
    if (is_in_bucket(parent)) {
      for (const std::string& folder :
           bucket_->list(parent.substr(bucket_->url_of("").size()), true, "").folders) {
        folders.push_back(bucket_->url_of(folder));
      }
    }
    constexpr int most_names = 2000;
    std::error_code error;
    int names = 0;
    for (fs::directory_iterator at(parent.empty() ? "." : parent, error), end;
         !error && at != end && names++ < most_names; at.increment(error)) {
      if (std::error_code ignored; at->is_directory(ignored)) {
        folders.push_back(parent + at->path().filename().string() + "/");
      }
    }
    std::ranges::sort(folders);
    folders.resize(std::min(folders.size(), most_subfolders / (is_remote() ? 8 : 1)));
    return folders;
  }

  Bucket* bucket_;
  std::vector<std::string> bases_;
};

// Columns whose files are nowhere, such as those of the addresses that they came from, are left
// out.
std::map<std::string, std::string> bases_by_column(const Finder& finder,
                                                   const std::vector<ManifestRow>& rows) {
  std::set<std::string> columns;
  for (const ManifestRow& row : std::span(rows).first(std::min(rows.size(), rows_to_decide))) {
    for (const auto& [column, path] : row.paths) {
      columns.insert(column);
    }
  }
  std::map<std::string, std::string> bases;
  for (const std::string& column : columns) {
    if (const auto base = finder.base_of(column, rows)) {
      bases[column] = *base;
    }
  }
  return bases;
}

struct FoundRow {
  std::vector<std::pair<SampleRef, Sort>> files;
  std::string missing;
};

FoundRow find_row(const ManifestRow& row, const std::map<std::string, std::string>& bases,
                  const Finder& finder) {
  FoundRow found;
  std::set<std::string> seen;
  for (const auto& [column, listed] : row.paths) {
    const auto base = bases.find(column);
    if (base == bases.end() || !seen.insert(joined(base->second, listed)).second) {
      continue;
    }
    std::optional<SampleRef> file = finder.find_from(base->second, listed);
    if (!file) {
      return {.missing = joined(base->second, listed)};
    }
    file->start_s = row.start_s;
    file->length_s = row.length_s;
    const Sort sort = sort_by_name(listed);
    const bool as_mask = sort == Sort::image && bases.size() > 1 && is_mask(column, listed);
    found.files.emplace_back(std::move(*file), as_mask ? Sort::mask : sort);
  }
  return found;
}

// In the order of the rows. Empty if no list's files are anywhere.
std::vector<FoundRow> find_rows(const std::vector<SampleRef>& lists,
                                std::span<const ManifestRow> rows, Bucket* bucket) {
  std::vector<FoundRow> found(rows.size());
  std::map<std::size_t, std::vector<std::size_t>> by_list;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    by_list[rows[i].list].push_back(i);
  }
  bool found_any = false;
  for (const auto& entry : by_list) {
    const std::vector<std::size_t>& places = entry.second;
    std::vector<ManifestRow> own(places.size());
    std::ranges::transform(places, own.begin(), [&](std::size_t i) { return rows[i]; });
    const Finder finder(lists[entry.first], bucket);
    const std::map<std::string, std::string> bases = bases_by_column(finder, own);
    found_any = found_any || !bases.empty();
    on_threads(lookups_at_once, own.size(),
               [&](std::size_t i) { found[places[i]] = find_row(own[i], bases, finder); });
  }
  return found_any ? found : std::vector<FoundRow>();
}

// A list on this machine may name objects.
std::shared_ptr<Bucket> bucket_named_in(const ManifestRows& rows, const ScanLimits& limits) {
  for (const auto& [column, path] : rows.sample.front().paths) {
    if (path.starts_with(bucket_scheme)) {
      return open_bucket({path}, limits.bucket_time_limit_s);
    }
  }
  return nullptr;
}

} // namespace

std::optional<Dataset> read_listed_files(const std::vector<SampleRef>& lists,
                                         const ManifestRows& rows, const ScanLimits& limits) {
  const SampleRef& manifest = lists.front();
  const std::shared_ptr<Bucket> own_bucket =
      manifest.bucket == nullptr ? bucket_named_in(rows, limits) : nullptr;
  Bucket* bucket = own_bucket ? own_bucket.get() : manifest.bucket;
  const std::size_t count =
      std::min(rows.sample.size(), bucket != nullptr ? most_remote_rows : most_local_rows);
  std::vector<FoundRow> found = find_rows(lists, std::span(rows.sample).first(count), bucket);
  if (found.empty()) {
    return std::nullopt;
  }
  const double rows_each = rows.rows / static_cast<double>(found.size());
  Tree tree{.layout = rows.layout};
  tree.hold = bucket != nullptr ? hold_objects : Hold();
  double whole_rows = 0;
  for (FoundRow& row : found) {
    if (row.files.empty()) {
      add_skipped(tree.skips, row.missing.empty() ? manifest.path : row.missing,
                  in_words({"listed-file-missing", {{"names_one", !row.missing.empty()}}}));
      continue;
    }
    whole_rows += rows_each;
    for (auto& [file, sort] : row.files) {
      FileGroup& group = sort == Sort::media  ? tree.media
                         : sort == Sort::mask ? tree.masks
                                              : tree.images;
      group.add({1, static_cast<double>(file.bytes)}, rows_each);
      group.sample.push_back(std::move(file));
    }
  }
  const std::int64_t lost = tree.skips.skipped_count;
  tree.skips.skipped_count = std::llround(static_cast<double>(lost) * rows_each);
  tree.skips.exact = lost == 0 || rows_each == 1;
  tree.complete = rows.complete;
  tree.files_seen = rows.rows;
  if (tree.media.files > 0) {
    tree.images = tree.masks = {};
  } else if (tree.images.files == 0) {
    std::swap(tree.images, tree.masks);
  }
  tree.layout = tree.masks.files > 0 ? "masks" : tree.layout;
  tree.files_per_sample =
      std::max((tree.media.files + tree.images.files) / std::max(whole_rows, 1.0), 1.0);
  Dataset dataset = check_listed_files(std::move(tree), rows, limits);
  dataset.bucket = own_bucket;
  return dataset;
}

Dataset check_listed_files(Tree tree, const ManifestRows& rows, ScanLimits limits) {
  limits.frames.reset(); // a sample is a row
  Dataset dataset = check_loose_files(std::move(tree), limits);
  dataset.summary.format = "manifest";
  dataset.summary.validation_samples = std::llround(rows.held_out_rows);
  return dataset;
}

bool is_mask(const std::string& column, const std::string& path) {
  return place_within({}, column).masks || place_within({}, path).masks;
}

void refuse_listed(const SampleRef& list, const ManifestRows& rows) {
  const auto row = std::ranges::find_if(
      rows.sample, [](const ManifestRow& each) { return !each.paths.empty(); });
  throw InputError({"listed-files-missing",
                    {{"manifest", list.path},
                     {"path", row != rows.sample.end() ? row->paths.front().second : ""}},
                    "data"});
}

} // namespace advisor
