#pragma once

// Archives that are read as the folders that they hold.

#include "listing.hpp"

namespace advisor {

inline constexpr std::uint64_t most_member_bytes = 256U << 20U;

struct ArchiveContents {
  Listing listing; // a member's path is its archive's, a slash and its own
  std::vector<SampleRef> archives;
  double bytes = 0;
  bool are_whole = true;             // none was left out
  std::shared_ptr<double> unpack_ms; // of a member, once some were held; null if it is paid once
  std::vector<Finding> warnings;
};

struct Member {
  std::string name;
  std::uint64_t bytes = 0;
  bool is_locked = false; // by a password, or by a compression that we do not read
};

// Counts the members of archives, and keeps an even sample of them.
class MemberTally {
public:
  using MakeSample = std::function<SampleRef(const std::string& path)>;

  explicit MemberTally(Listing& listing) : listing_(listing) {}

  // `make` is called only for a member that may be kept.
  void offer(const SampleRef& archive, const Member& member, const MakeSample& make);
  // The members since the last call stand for so many times themselves.
  void end_archive(double weight);
  // Each archive that was listed stands for `weight`.
  void finish(double weight);

private:
  Listing& listing_;
  GroupSamples samples_;
  Tally current_;
  Tally total_;
};

// Lists one archive, or throws BadSample. Returns the share of it that was seen.
using ListArchive = std::function<double(const SampleRef& archive, MemberTally& members)>;

// Leaves out and names the damaged ones. Throws an InputError if none is whole.
ArchiveContents list_archives(const Walked& walked, const FileGroup& archives,
                              const ScanLimits& limits, const ListArchive& list);

// From the archives' directories. Empty unless the tree is mostly such archives.
std::optional<ArchiveContents> list_zips(const Tree& tree, const ScanLimits& limits);

// Empty unless the tree is a few tars that were made of folders, and are no WebDataset shards.
std::optional<ArchiveContents> list_tarred_folders(const Tree& tree, const ScanLimits& limits);

// The tree's files with these extensions, unless they were only left beside their own contents.
FileGroup archives_in(const Tree& tree, std::initializer_list<std::string_view> extensions);

} // namespace advisor
