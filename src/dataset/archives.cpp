#include "archives.hpp"

#include "advisor/dataset/image.hpp"

#include <utility>

namespace advisor {
namespace {

bool is_hidden(const std::string& name) {
  return name.starts_with('.') || name.find("/.") != std::string::npos ||
         name.starts_with("__MACOSX/");
}

} // namespace

void MemberTally::offer(const SampleRef& archive, const Member& member, const MakeSample& make) {
  listing_.files_seen += 1;
  const std::string name = member.name.substr(member.name.starts_with("./") ? 2 : 0);
  if (name.ends_with('/') || is_hidden(name)) {
    return;
  }
  const std::string path = archive.path + "/" + name;
  if (member.is_locked || member.bytes == 0 || member.bytes > most_member_bytes) {
    add_skipped(
        listing_.skips, path,
        in_words({"member-not-read", {{"locked", member.is_locked}, {"bytes", member.bytes}}}));
    return;
  }
  const std::size_t group = group_of({}, name);
  current_.count(group, std::string_view(path).substr(0, path.rfind('/')), member.bytes);
  samples_.at(group).offer(hash_of(archive.bytes, name), [&] { return make(path); });
}

void MemberTally::end_archive(double weight) { total_.add(std::exchange(current_, {}), weight); }

void MemberTally::finish(double weight) {
  Tally all;
  all.add(total_, weight);
  fill_groups(all, samples_, listing_);
}

ArchiveContents list_archives(const Walked& walked, const FileGroup& archives,
                              const ScanLimits& limits, const ListArchive& list) {
  ArchiveContents contents;
  Listing& listing = contents.listing;
  static_cast<Walked&>(listing) = walked;
  MemberTally members(listing);
  double opened_bytes = 0;
  std::string damage;
  for (const SampleRef& archive : archives.sample) {
    if (!contents.archives.empty() && limits.stop_counting()) {
      break;
    }
    opened_bytes += static_cast<double>(archive.bytes);
    try {
      const double share_seen = list(archive, members);
      members.end_archive(1 / share_seen);
      listing.complete = listing.complete && share_seen >= 1;
      contents.archives.push_back(archive);
      contents.bytes += static_cast<double>(archive.bytes);
    } catch (const BadSample& bad) {
      members.end_archive(0);
      contents.are_whole = false;
      damage = archive.path + ": " + bad.what();
      add_skipped(listing.skips, archive.path, bad.what());
      contents.warnings = {
          {"damaged-shard", {{"path", archive.path}, {"problem", bad.what()}}, "data"}};
    }
  }
  if (contents.archives.empty()) {
    throw InputError({"no-whole-shard", {{"damage", damage}}});
  }
  listing.complete = listing.complete && opened_bytes >= archives.bytes;
  contents.bytes *= archives.bytes / opened_bytes;
  members.finish(archives.bytes / opened_bytes);
  return contents;
}

FileGroup archives_in(const Tree& tree, std::initializer_list<std::string_view> extensions) {
  FileGroup archives = named_with(tree.others, extensions);
  const bool are_the_data = tree.images.files + tree.media.files <= archives.files &&
                            2 * archives.bytes >= tree.others.bytes;
  return are_the_data ? std::move(archives) : FileGroup{};
}

} // namespace advisor
