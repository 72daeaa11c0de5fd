#include "listed_members.hpp"

#include "advisor/base/text.hpp"
#include "listed_files.hpp"
#include "pairing.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace advisor {
namespace {

class SampledMembers {
public:
  explicit SampledMembers(const FileGroup& group) {
    for (const SampleRef& file : group.sample) {
      by_name_.emplace(file_name_of(file.path), file.path);
    }
  }

  // The one whose path ends as this does, or else the first of that name. Empty if there is none.
  [[nodiscard]] std::string_view find(const std::string& listed) const {
    const std::string path = "/" + replaced(listed, "\\", "/");
    const auto [first, end] = by_name_.equal_range(file_name_of(path));
    if (first == end || path.find("://") != std::string::npos) {
      return {};
    }
    const auto whole =
        std::find_if(first, end, [&](const auto& entry) { return entry.second.ends_with(path); });
    return (whole != end ? whole : first)->second;
  }

private:
  std::multimap<std::string_view, std::string_view> by_name_;
};

// Those that name members, without one that only repeats another in a second form.
std::set<std::string> columns_of_files(const ManifestRows& rows, const SampledMembers& members,
                                       bool masks_are_apart) {
  std::set<std::string> columns;
  for (const ManifestRow& row : rows.sample) {
    std::set<std::string_view> seen = {""};
    for (const auto& [column, path] : row.paths) {
      if (!(masks_are_apart && is_mask(column, path)) && seen.insert(members.find(path)).second) {
        columns.insert(column);
      }
    }
  }
  return columns;
}

} // namespace

std::optional<Dataset> count_listed_members(Tree tree, const SampleRef& list,
                                            const ManifestRows& rows, const ScanLimits& limits) {
  find_layout(tree);
  FileGroup& loose = tree.media.files > tree.images.files ? tree.media : tree.images;
  if (loose.files == 0) { // a held-out list, which is only counted
    return Dataset{.summary = {.samples = std::llround(rows.rows)}};
  }
  const SampledMembers members(loose);
  const std::set<std::string> columns = columns_of_files(rows, members, tree.masks.files > 0);
  double named = 0;
  double found = 0;
  for (const ManifestRow& row : rows.sample) {
    if (row.start_s > 0 && !columns.empty()) {
      throw InputError({"segments-in-archive", {{"manifest", list.path}}, "data"});
    }
    for (const auto& [column, path] : row.paths) {
      named += columns.contains(column) ? 1 : 0;
      found += columns.contains(column) && !members.find(path).empty() ? 1 : 0;
    }
  }
  if (found == 0) {
    return std::nullopt;
  }
  // An archive may be a part of what its list names. That shows once it is more than chance.
  const double unsampled =
      std::max(1 - static_cast<double>(loose.sample.size()) / loose.files, 0.0);
  const double expected = named * (1 - unsampled);
  const bool lacks_some = found < expected - 3 * std::sqrt(expected * unsampled);
  const double present_rows = rows.rows * (lacks_some ? found / expected : 1);
  if (lacks_some) {
    add_skipped(tree.skips, list.path, in_words({"listed-file-missing", {{"names_one", true}}}));
    tree.skips.skipped_count += std::max(std::llround(rows.rows - present_rows) - 1, 0LL);
    tree.skips.exact = unsampled == 0 && rows.rows == static_cast<double>(rows.sample.size());
  }
  tree.files_per_sample = std::max(named / static_cast<double>(rows.sample.size()), 1.0);
  const double growth = present_rows * tree.files_per_sample / loose.files;
  for (FileGroup* group : {&loose, &tree.masks}) {
    group->files *= growth;
    group->bytes *= growth;
  }
  tree.others = {};
  tree.complete = tree.complete && rows.complete;
  tree.layout = tree.layout.empty() ? rows.layout : tree.layout;
  return check_listed_files(std::move(tree), rows, limits);
}

} // namespace advisor
