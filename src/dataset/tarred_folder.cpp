// A tar that was made of a folder, as many datasets are downloaded. No loader reads it as it is.

#include "advisor/base/units.hpp"
#include "archives.hpp"
#include "container.hpp"
#include "manifest.hpp"
#include "tar_reader.hpp"

#include <algorithm>

namespace advisor {
namespace {

constexpr double most_tarred_folders = 4; // more are shards, however they were made
constexpr int members_to_decide = 64;
constexpr std::uint64_t bytes_to_decide = 16U << 20U;
constexpr std::size_t most_list_bytes = 512U << 20U; // together

// WebDataset's writers store no folders. Shards that `tar` made do, but a sample's image is then
// beside its label or its other views. Kaggle's cat.1.jpg and cat.2.jpg are no such pair.
bool holds_a_folder(const SampleRef& archive) try {
  ShardStream stream(archive);
  TarReader tar(stream);
  bool has_folder = false;
  std::map<std::string, bool> has_partner; // by key
  TarMember last;
  for (int files = 0; files < members_to_decide && last.offset + last.bytes < bytes_to_decide;) {
    std::optional<TarMember> member = tar.next_member();
    if (!member) {
      break;
    }
    has_folder = has_folder || member->is_folder;
    const std::string key = sample_key_of(*member);
    if (key.empty()) {
      continue;
    }
    if (!has_folder) { // the outermost comes first
      return false;
    }
    ++files;
    has_partner[key] |=
        key == sample_key_of(last) && without_digits(member->name) != without_digits(last.name);
    last = std::move(*member);
  }
  return has_folder && 2 * std::ranges::count(has_partner, true, [](const auto& entry) {
                         return entry.second;
                       }) < std::ssize(has_partner);
} catch (const BadSample&) {
  return false; // the reader of shards names the damage
}

// Kept apart from the sample, where a long one would crowd out the others.
struct HeldLists {
  std::map<std::string, Bytes> by_path;
  std::size_t bytes = 0;
};

SampleRef hold_member(const std::string& path, const TarMember& member, TarReader& tar,
                      HeldLists& lists) {
  const auto whole = [](ByteView /*head*/) { return true; };
  const bool is_list = may_be_manifest(path);
  Bytes bytes = tar.read(is_list || sort_by_name(path) != Sort::other ? +whole : looks_like_part,
                         most_member_bytes);
  if (!is_list) {
    return {path, member.bytes, std::move(bytes)};
  }
  lists.bytes += bytes.size();
  if (lists.bytes > most_list_bytes) {
    throw InputError({"lists-too-long-for-archive", {{"path", path}}, "data"});
  }
  lists.by_path[path] = std::move(bytes);
  return {path, member.bytes, {0}};
}

// It cannot be read at will, so the sample is held as it goes by.
double list_tar(const SampleRef& archive, const TimeUp& stop, MemberTally& members,
                HeldLists& lists) {
  constexpr double enough_bytes = 4 * mib; // the stream reads ahead
  ShardStream stream(archive);
  TarReader tar(stream);
  while (const auto member = tar.next_member()) {
    if (stream.file_bytes_used() > enough_bytes && stop()) {
      return stream.file_bytes_used() / static_cast<double>(archive.bytes + 1);
    }
    if (member->is_file) {
      members.offer(archive, {member->name, member->bytes}, [&](const std::string& path) {
        return hold_member(path, *member, tar, lists);
      });
    }
  }
  return 1;
}

} // namespace

std::optional<ArchiveContents> list_tarred_folders(const Tree& tree, const ScanLimits& limits) {
  const FileGroup tars = archives_in(tree, {"tar", "tgz"});
  if (tars.files == 0 || tars.files > most_tarred_folders ||
      !std::ranges::all_of(tars.sample, holds_a_folder)) {
    return std::nullopt;
  }
  const auto lists = std::make_shared<HeldLists>();
  ArchiveContents contents =
      list_archives(tree, tars, limits, [&](const SampleRef& archive, MemberTally& members) {
        return list_tar(archive, limits.stop_counting, members, *lists);
      });
  contents.listing.hold = [lists](FileGroup& group, const ScanLimits& /*limits*/) {
    for (SampleRef& member : group.sample) {
      if (const auto list = lists->by_path.find(member.path); list != lists->by_path.end()) {
        member.held = list->second;
      }
    }
  };
  contents.warnings.push_back(
      {"tar-holds-a-folder", {{"path", contents.archives.front().path}}, "data", Severity::note});
  return contents;
}

} // namespace advisor
