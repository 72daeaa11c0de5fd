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

// WebDataset's writers store no folders. Shards that `tar` made do, but a sample's image is then
// beside its label or its other views. Kaggle's cat.1.jpg and cat.2.jpg are no such pair.
bool holds_a_folder(const SampleRef& archive) try {
  ShardStream stream(archive);
  TarReader tar(stream);
  bool has_folder = false;
  int files = 0;
  int partners = 0;
  TarMember last;
  for (std::optional<TarMember> member;
       files < members_to_decide && (member = tar.next_member());) {
    has_folder = has_folder || member->is_folder;
    if (const std::string key = sample_key_of(*member); !key.empty()) {
      ++files;
      partners +=
          key == sample_key_of(last) && without_digits(member->name) != without_digits(last.name)
              ? 1
              : 0;
      last = std::move(*member);
    }
    if (!has_folder) { // the outermost comes first
      return false;
    }
  }
  return has_folder && 4 * partners < files;
} catch (const BadSample&) {
  return false; // the reader of shards names the damage
}

// It cannot be read at will, so the sample is held as it goes by.
double list_tar(const SampleRef& archive, const TimeUp& stop, MemberTally& members) {
  constexpr double enough_bytes = 4 * mib; // the stream reads ahead
  ShardStream stream(archive);
  TarReader tar(stream);
  while (const auto member = tar.next_member()) {
    if (stream.file_bytes_used() > enough_bytes && stop()) {
      return stream.file_bytes_used() / static_cast<double>(archive.bytes + 1);
    }
    if (member->is_file) {
      members.offer(archive, {member->name, member->bytes}, [&](const std::string& path) {
        const auto whole = [](ByteView /*head*/) { return true; };
        return SampleRef{
            path, member->bytes,
            tar.read(may_be_manifest(path) ? +whole : looks_like_part, most_member_bytes)};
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
  ArchiveContents contents =
      list_archives(tree, tars, limits, [&](const SampleRef& archive, MemberTally& members) {
        return list_tar(archive, limits.stop_counting, members);
      });
  contents.listing.hold = [](FileGroup& /*group*/, const ScanLimits& /*limits*/) {};
  contents.warnings.push_back(
      {"tar-holds-a-folder", {{"path", contents.archives.front().path}}, "data", Severity::note});
  return contents;
}

} // namespace advisor
