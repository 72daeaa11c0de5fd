#include "tree_walk.hpp"

#include "advisor/base/files.hpp"
#include "advisor/base/units.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <oneapi/tbb/parallel_for.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <map>
#include <memory>
#include <ranges>
#include <set>

namespace advisor {
namespace {

using FolderId = std::pair<dev_t, ino_t>;

constexpr std::size_t folders_at_once = 32;
constexpr std::size_t names_at_once = 1024;

struct Folder {
  std::string prefix; // its path and a slash
  std::uint64_t hash = 0;
  std::size_t depth = 0;
  FolderId id;
  Place place;
};

struct Contents {
  bool started = false;
  Tally tally;
  std::vector<Folder> folders;
  DatasetSummary skips;
  double weight = 1; // all its names over those looked at
};

// Folders of one depth and place are taken to be alike. Those of train/ are nothing like val/'s.
using LevelKey = std::pair<std::size_t, Place>;

struct Level {
  double listed = 0;
  double pending = 0;
  std::map<Place, double> subfolders;
  Tally tally;
  Tally below; // all that lies under an average one
};

class Walker {
public:
  Walker(const Roots& roots, const ScanLimits& limits) : roots_(roots), limits_(limits) {}

  Listing walk(const std::vector<std::string>& roots) {
    for (const std::string& root : roots) {
      forbid_ancestors(root, roots.size());
    }
    Contents top{.started = true};
    look_at(AT_FDCWD, {}, roots, top);
    merge({}, top);
    while (!pending_.empty() && !time_is_up()) {
      const std::vector<Folder> batch = next_batch();
      std::vector<Contents> contents(batch.size());
      tbb::parallel_for(std::size_t{0}, batch.size(),
                        [&](std::size_t i) { list(batch[i], contents[i]); });
      for (std::size_t i = 0; i < batch.size(); ++i) {
        merge(batch[i], contents[i]);
      }
      limits_.progress(in_words({"counting-files", {{"files", listing_.files_seen}}}));
    }
    return finish();
  }

private:
  // Deepest first, so that a walk cut short has seen what the leaves hold, and each place in turn.
  std::vector<Folder> next_batch() {
    std::vector<Folder> batch;
    while (batch.size() < folders_at_once && !pending_.empty()) {
      for (auto& [place, folders] : pending_) {
        batch.push_back(std::move(folders.back()));
        folders.pop_back();
      }
      std::erase_if(pending_, [](const auto& entry) { return entry.second.empty(); });
    }
    return batch;
  }

  // A walk that has found no file has nothing to extrapolate from, so it may go on a little.
  [[nodiscard]] bool time_is_up() const {
    return found_a_file_ ? limits_.stop_counting() : limits_.stop_checking();
  }

  // A link to a folder above the dataset leads back into it, past everything else on the disk.
  void forbid_ancestors(const std::string& root, std::size_t root_count) {
    std::error_code ignored;
    auto path = std::filesystem::canonical(root, ignored);
    struct stat status{};
    while (root_count < names_at_once && path != path.parent_path()) {
      path = path.parent_path();
      if (::stat(path.c_str(), &status) == 0) {
        ancestors_.insert({status.st_dev, status.st_ino});
      }
    }
  }

  void look_at(int folder_fd, const Folder& folder, const std::vector<std::string>& names,
               Contents& seen) {
    std::vector<struct stat> statuses(names.size());
    std::vector<int> errors(names.size());
    tbb::parallel_for(
        tbb::blocked_range<std::size_t>(0, names.size(), 256), [&](const auto& range) {
          for (std::size_t i = range.begin(); i != range.end(); ++i) {
            errors[i] = ::fstatat(folder_fd, names[i].c_str(), &statuses[i], 0) == 0 ? 0 : errno;
          }
        });
    for (std::size_t i = 0; i < names.size(); ++i) {
      const struct stat& status = statuses[i];
      const auto path = [&] { return folder.prefix + names[i]; };
      // A root's spelling must not change the sample.
      const std::string name = folder.depth > 0 ? names[i] : std::to_string(i);
      const std::uint64_t hash = hash_of(folder.hash, name);
      const std::string_view telling = folder.depth > 0 ? names[i] : roots_.below(names[i]);
      if (errors[i] != 0) {
        add_skipped(seen.skips, path(),
                    errors[i] == ENOENT
                        ? "broken link"
                        : "unreadable: " + std::generic_category().message(errors[i]));
      } else if (S_ISDIR(status.st_mode)) {
        seen.folders.push_back({path() + (names[i].ends_with('/') ? "" : "/"),
                                hash,
                                folder.depth + 1,
                                {status.st_dev, status.st_ino},
                                place_within(folder.place, telling)});
      } else if (!S_ISREG(status.st_mode) || status.st_size == 0) {
        add_skipped(seen.skips, path(),
                    S_ISREG(status.st_mode) ? "empty file" : in_words({"not-a-regular-file"}));
      } else {
        const std::size_t group = group_of(folder.place, telling, names[i]);
        seen.tally.count(group, folder.prefix, static_cast<std::uint64_t>(status.st_size));
        samples_.at(group).offer(hash, [&] {
          return SampleRef{.path = path(), .bytes = static_cast<std::uint64_t>(status.st_size)};
        });
      }
    }
    if (seen.tally.files() > 0) {
      found_a_file_ = true;
    }
  }

  void list(const Folder& folder, Contents& seen) {
    seen.started = !time_is_up();
    if (!seen.started) {
      return;
    }
    const auto close = [](DIR* open) { ::closedir(open); };
    const std::unique_ptr<DIR, decltype(close)> directory(::opendir(folder.prefix.c_str()));
    if (!directory) {
      add_skipped(seen.skips, folder.prefix, "unreadable: " + last_system_error());
      return;
    }
    double looked_at = 0;
    double named = 0;
    double entry_bytes = 0;
    std::vector<std::string> names;
    do {
      names.clear();
      for (const dirent* entry = nullptr;
           names.size() < names_at_once && (entry = ::readdir(directory.get())) != nullptr;) {
        if (entry->d_name[0] != '.') {
          names.emplace_back(entry->d_name);
          entry_bytes += static_cast<double>(names.back().size()) + 10;
        }
      }
      named += static_cast<double>(names.size());
      // Names are cheap and sizes are not: past the limit, only count.
      if (looked_at == 0 || !time_is_up()) {
        look_at(::dirfd(directory.get()), folder, names, seen);
        looked_at += static_cast<double>(names.size());
      } else if (names.size() == names_at_once && limits_.stop_checking()) {
        named = names_by_folder_size(folder, named, entry_bytes / named);
        break;
      }
    } while (names.size() == names_at_once);
    seen.weight = looked_at > 0 ? named / looked_at : 1;
  }

  // A folder's own size grows with its names, in blocks that are about 70% full.
  static double names_by_folder_size(const Folder& folder, double named, double bytes_per_name) {
    struct stat status{};
    ::stat(folder.prefix.c_str(), &status);
    const double names = 0.7 * static_cast<double>(status.st_size) / bytes_per_name;
    if (names < named / 2) {
      throw Failure({"folder-timed-out", {{"named", named}, {"prefix", folder.prefix}}});
    }
    return std::max(names, named + 1);
  }

  void merge(const Folder& folder, Contents& seen) {
    if (!seen.started) {
      pending_[folder.place].push_back(folder);
      return;
    }
    std::ranges::sort(seen.folders, {}, &Folder::hash);
    std::erase_if(seen.folders, [&](const Folder& sub) {
      return (sub.depth > 1 && ancestors_.contains(sub.id)) || !entered_.insert(sub.id).second;
    });
    Level& level = levels_[{folder.depth, folder.place}];
    level.listed += 1;
    for (FileCount& group : seen.tally.groups) { // it is one folder, however few names were seen
      group.folders /= seen.weight;
    }
    level.tally.add(seen.tally, seen.weight);
    for (const Folder& sub : seen.folders) {
      pending_[sub.place].push_back(sub);
      level.subfolders[sub.place] += seen.weight;
      levels_[{sub.depth, sub.place}].pending += seen.weight - 1;
    }
    listing_.complete = listing_.complete && seen.weight == 1;
    listing_.files_seen += seen.tally.files();
    add_skipped(listing_.skips, seen.skips);
  }

  // Each folder not reached is taken to hold what those listed at its level held, on average.
  Listing finish() {
    for (const auto& [place, folders] : pending_) {
      for (const Folder& folder : folders) {
        levels_[{folder.depth, place}].pending += 1;
      }
    }
    Tally total;
    for (auto& [key, level] : levels_ | std::views::reverse) {
      level.below.add(level.tally, 1 / std::max(level.listed, 1.0));
      for (const auto& [place, count] : level.subfolders) {
        level.below.add(levels_.at({key.first + 1, place}).below, count / level.listed);
      }
      total.add(level.tally, 1);
      total.add(level.below, level.pending);
    }
    listing_.complete = listing_.complete && pending_.empty();
    fill_groups(total, samples_, listing_);
    return std::move(listing_);
  }

  const Roots& roots_;
  const ScanLimits& limits_;
  GroupSamples samples_;
  std::atomic<bool> found_a_file_ = false;
  std::map<Place, std::vector<Folder>> pending_;
  std::set<FolderId> entered_;
  std::set<FolderId> ancestors_;
  std::map<LevelKey, Level> levels_;
  Listing listing_;
};

} // namespace

Listing walk_tree(const std::vector<std::string>& paths, const Roots& roots,
                  const ScanLimits& limits) {
  return Walker(roots, limits).walk(paths);
}

} // namespace advisor
