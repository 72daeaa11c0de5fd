#include "tree_walk.hpp"

#include "advisor/base/files.hpp"
#include "advisor/base/units.hpp"
#include "even_sample.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <oneapi/tbb/parallel_for.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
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
};

// Files and bytes, for names like images and for others.
struct Tally {
  std::array<double, 2> files{};
  std::array<double, 2> bytes{};

  void add(const Tally& other, double weight) {
    for (std::size_t group = 0; group < 2; ++group) {
      files.at(group) += other.files.at(group) * weight;
      bytes.at(group) += other.bytes.at(group) * weight;
    }
  }
};

struct Listing {
  bool started = false;
  Tally tally;
  std::vector<Folder> folders;
  DatasetSummary skips;
  double weight = 1; // all its names over those looked at
};

struct Level {
  double listed = 0;
  double pending = 0;
  double subfolders = 0;
  Tally tally;
};

class Walker {
public:
  explicit Walker(const ScanLimits& limits) : limits_(limits) {}

  Tree walk(const std::vector<std::string>& roots) {
    for (const std::string& root : roots) {
      forbid_ancestors(root, roots.size());
    }
    Listing top{.started = true};
    look_at(AT_FDCWD, {}, roots, top);
    merge({}, top);
    while (!pending_.empty() && !time_is_up()) {
      // Deepest first, so that a walk cut short has seen what the leaves hold.
      const auto count = static_cast<std::ptrdiff_t>(std::min(folders_at_once, pending_.size()));
      const std::vector<Folder> batch(pending_.end() - count, pending_.end());
      pending_.erase(pending_.end() - count, pending_.end());
      std::vector<Listing> listings(batch.size());
      tbb::parallel_for(std::size_t{0}, batch.size(),
                        [&](std::size_t i) { list(batch[i], listings[i]); });
      for (std::size_t i = 0; i < batch.size(); ++i) {
        merge(batch[i], listings[i]);
      }
      limits_.progress(in_words({"counting-files", {{"files", tree_.files_seen}}}));
    }
    return finish();
  }

private:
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
               Listing& listing) {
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
      if (errors[i] != 0) {
        add_skipped(listing.skips, path(),
                    errors[i] == ENOENT
                        ? "broken link"
                        : "unreadable: " + std::generic_category().message(errors[i]));
      } else if (S_ISDIR(status.st_mode)) {
        listing.folders.push_back({path() + (names[i].ends_with('/') ? "" : "/"),
                                   hash,
                                   folder.depth + 1,
                                   {status.st_dev, status.st_ino}});
      } else if (!S_ISREG(status.st_mode) || status.st_size == 0) {
        add_skipped(listing.skips, path(),
                    S_ISREG(status.st_mode) ? "empty file" : in_words({"not-a-regular-file"}));
      } else {
        const std::size_t group = named_as_image(names[i]) ? 0 : 1;
        listing.tally.files.at(group) += 1;
        listing.tally.bytes.at(group) += static_cast<double>(status.st_size);
        samples_.at(group).offer(hash, [&] {
          return SampleRef{.path = path(), .bytes = static_cast<std::uint64_t>(status.st_size)};
        });
      }
    }
    if (listing.tally.files[0] + listing.tally.files[1] > 0) {
      found_a_file_ = true;
    }
  }

  void list(const Folder& folder, Listing& listing) {
    listing.started = !time_is_up();
    if (!listing.started) {
      return;
    }
    const auto close = [](DIR* open) { ::closedir(open); };
    const std::unique_ptr<DIR, decltype(close)> directory(::opendir(folder.prefix.c_str()));
    if (!directory) {
      add_skipped(listing.skips, folder.prefix, "unreadable: " + last_system_error());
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
        look_at(::dirfd(directory.get()), folder, names, listing);
        looked_at += static_cast<double>(names.size());
      } else if (names.size() == names_at_once && limits_.stop_checking()) {
        named = names_by_folder_size(folder, named, entry_bytes / named);
        break;
      }
    } while (names.size() == names_at_once);
    listing.weight = looked_at > 0 ? named / looked_at : 1;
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

  void merge(const Folder& folder, Listing& listing) {
    if (!listing.started) {
      pending_.push_back(folder);
      return;
    }
    std::ranges::sort(listing.folders, {}, &Folder::hash);
    std::erase_if(listing.folders, [&](const Folder& sub) {
      return (sub.depth > 1 && ancestors_.contains(sub.id)) || !entered_.insert(sub.id).second;
    });
    pending_.insert(pending_.end(), listing.folders.begin(), listing.folders.end());

    levels_.resize(std::max(levels_.size(), folder.depth + 2));
    const auto subfolders = static_cast<double>(listing.folders.size());
    Level& level = levels_[folder.depth];
    level.listed += 1;
    level.subfolders += subfolders * listing.weight;
    level.tally.add(listing.tally, listing.weight);
    levels_[folder.depth + 1].pending += subfolders * (listing.weight - 1);
    tree_.complete = tree_.complete && listing.weight == 1;
    tree_.files_seen += listing.tally.files[0] + listing.tally.files[1];
    add_skipped(tree_.skips, listing.skips);
  }

  // Each folder not reached is taken to hold what those listed at its depth held, on average.
  Tree finish() {
    for (const Folder& folder : pending_) {
      levels_[folder.depth].pending += 1;
    }
    Tally total;
    Tally below; // all that lies under an average folder of the next depth
    for (const Level& level : levels_ | std::views::reverse) {
      Tally here;
      if (level.listed > 0) {
        here.add(level.tally, 1 / level.listed);
        here.add(below, level.subfolders / level.listed);
      }
      total.add(level.tally, 1);
      total.add(here, level.pending);
      below = here;
    }
    tree_.complete = tree_.complete && pending_.empty();
    tree_.named_as_images = {total.files[0], total.bytes[0], samples_[0].take_in_order()};
    tree_.others = {total.files[1], total.bytes[1], samples_[1].take_in_order()};
    return std::move(tree_);
  }

  const ScanLimits& limits_;
  std::array<EvenSample, 2> samples_;
  std::atomic<bool> found_a_file_ = false;
  std::vector<Folder> pending_;
  std::set<FolderId> entered_;
  std::set<FolderId> ancestors_;
  std::vector<Level> levels_;
  Tree tree_;
};

} // namespace

bool named_as_image(std::string_view name) {
  const std::string extension = lower(name.substr(name.rfind('.') + 1));
  return extension == "jpg" || extension == "jpeg" || extension == "png" || extension == "webp";
}

Tree walk_tree(const std::vector<std::string>& roots, const ScanLimits& limits) {
  return Walker(limits).walk(roots);
}

} // namespace advisor
