#pragma once

// The files that were found, before any is opened.

#include "advisor/dataset/dataset.hpp"
#include "even_sample.hpp"
#include "naming.hpp"

#include <array>

namespace advisor {

struct FileCount {
  double files = 0;
  double bytes = 0;
  double folders = 0; // that hold them

  void add(const FileCount& other, double weight = 1) {
    files += weight * other.files;
    bytes += weight * other.bytes;
    folders += weight * other.folders;
  }
};

// Files of one sort. The counts are extrapolated if the walk was cut short.
struct FileGroup : FileCount {
  std::vector<SampleRef> sample; // even, and in random but repeatable order
};

FileGroup merged(FileGroup a, FileGroup b);

// The part of it whose files have one of these extensions.
FileGroup named_with(const FileGroup& group, std::initializer_list<std::string_view> extensions);

// Brings the start of a group's sample into memory, so that probes time no network and no archive.
// It drops the rest.
using Hold = std::function<void(FileGroup&, const ScanLimits&)>;

struct Walked {
  DatasetSummary skips; // only what was skipped is filled in
  bool complete = true;
  double files_seen = 0;
  Hold hold; // empty for files on this machine
};

// Of every split, by `group_of`.
struct Listing : Walked {
  std::array<FileGroup, group_count> groups;
};

// Of one split.
struct Tree : Walked {
  FileGroup images;
  FileGroup masks;
  FileGroup media;
  FileGroup others;
  double files_per_sample = 1; // masks aside
  std::string layout;
  bool has_sisters = false; // other splits, so that one with no samples is no error
};

// A logo or a banner, rather than a dataset of images.
inline bool has_only_decoration(const Tree& tree) {
  return tree.images.files > 0 && tree.images.files <= 2;
}

// Counts of each group. Paths must come sorted for their folders to be counted.
struct Tally {
  std::array<FileCount, group_count> groups;
  std::array<std::uint64_t, group_count> last_folder{};

  void count(std::size_t group, std::string_view folder, std::uint64_t bytes);
  void add(const Tally& other, double weight);
  [[nodiscard]] double files() const;
};

using GroupSamples = std::array<EvenSample, group_count>;

void fill_groups(const Tally& tally, GroupSamples& samples, Listing& listing);

} // namespace advisor
