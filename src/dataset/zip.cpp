#include "advisor/base/http.hpp"
#include "archives.hpp"
#include "container.hpp"
#include "input_file.hpp"

#include <minizip/unzip.h>

#include <algorithm>
#include <exception>
#include <map>
#include <utility>

namespace advisor {
namespace {

constexpr std::size_t most_held_members = 2000;

// Failures throw BadSample.
class ZipFile {
public:
  explicit ZipFile(SampleRef archive) : archive_(std::move(archive)), file_(archive_) {
    zlib_filefunc64_def io{.zopen64_file = [](voidpf self, const void*, int) { return self; },
                           .zread_file = read,
                           .ztell64_file = [](voidpf self, voidpf) -> ZPOS64_T {
                             return static_cast<ZipFile*>(self)->position_;
                           },
                           .zseek64_file = seek,
                           .zclose_file = [](voidpf, voidpf) { return 0; },
                           .zerror_file = [](voidpf, voidpf) { return 0; },
                           .opaque = this};
    zip_.reset(unzOpen2_64("", &io));
    check(zip_ ? UNZ_OK : UNZ_BADZIPFILE);
  }

  [[nodiscard]] double members() const {
    unz_global_info64 info{};
    unzGetGlobalInfo64(zip_.get(), &info);
    return static_cast<double>(info.number_entry);
  }

  // Calls `take` with each member and its place, until it returns false.
  template <class Take> void list(Take take) {
    std::string name(UINT16_MAX, '\0');
    for (int result = members() > 0 ? unzGoToFirstFile(zip_.get()) : UNZ_END_OF_LIST_OF_FILE;
         result != UNZ_END_OF_LIST_OF_FILE; result = unzGoToNextFile(zip_.get())) {
      check(result);
      unz_file_info64 info{};
      check(unzGetCurrentFileInfo64(zip_.get(), &info, name.data(), name.size(), nullptr, 0,
                                    nullptr, 0));
      if (!take(Member{name.substr(0, info.size_filename), info.uncompressed_size,
                       (info.flag & 1U) != 0 ||
                           (info.compression_method != 0 && info.compression_method != Z_DEFLATED)},
                unzGetOffset64(zip_.get()))) {
        return;
      }
    }
  }

  // The buffer grows with what is really there, never with what the directory claims.
  Bytes unpack(std::uint64_t place) {
    constexpr std::size_t piece_bytes = 256U << 10U;
    check(unzSetOffset64(zip_.get(), place));
    check(unzOpenCurrentFile(zip_.get()));
    Bytes bytes;
    Bytes piece(piece_bytes);
    for (int got = 0;
         (got = check(unzReadCurrentFile(zip_.get(), piece.data(), piece_bytes))) > 0;) {
      bytes.insert(bytes.end(), piece.begin(), piece.begin() + got);
    }
    check(unzCloseCurrentFile(zip_.get())); // which compares the checksum
    return bytes;
  }

private:
  int check(int result) {
    if (failure_) {
      std::rethrow_exception(std::exchange(failure_, nullptr));
    }
    if (result < UNZ_OK) {
      throw BadSample(Finding{"damaged-zip"});
    }
    return result;
  }

  // The library reads a byte at a time. An exception may not cross its frames, so it waits.
  static uLong read(voidpf self, voidpf /*stream*/, void* room, uLong count) {
    ZipFile& zip = *static_cast<ZipFile*>(self);
    const std::uint64_t least_bytes = zip.archive_.bucket != nullptr ? 512U << 10U : 32U << 10U;
    if (zip.position_ < zip.buffer_start_ ||
        zip.position_ - zip.buffer_start_ + count > zip.buffer_.size()) {
      try {
        zip.buffer_start_ = zip.position_;
        zip.file_.read(zip.position_, std::max<std::uint64_t>(count, least_bytes), zip.buffer_);
      } catch (const std::exception&) {
        zip.failure_ = std::current_exception();
        zip.buffer_.clear();
      }
    }
    const ByteView rest = ByteView(zip.buffer_).subspan(zip.position_ - zip.buffer_start_);
    const ByteView part = rest.first(std::min<std::size_t>(rest.size(), count));
    std::ranges::copy(part, static_cast<std::uint8_t*>(room));
    zip.position_ += part.size();
    return part.size();
  }

  static long seek(voidpf self, voidpf /*stream*/, ZPOS64_T offset, int origin) {
    ZipFile& zip = *static_cast<ZipFile*>(self);
    zip.position_ = offset + (origin == ZLIB_FILEFUNC_SEEK_CUR   ? zip.position_
                              : origin == ZLIB_FILEFUNC_SEEK_END ? zip.file_.size()
                                                                 : 0);
    return zip.position_ <= zip.file_.size() ? 0 : -1;
  }

  SampleRef archive_;
  InputFile file_;
  Bytes buffer_;
  std::uint64_t buffer_start_ = 0;
  std::uint64_t position_ = 0;
  std::exception_ptr failure_;
  std::unique_ptr<void, decltype(&unzClose)> zip_{nullptr, unzClose};
};

// Where the sampled members lie.
struct Whereabouts {
  std::vector<SampleRef> archives;
  std::map<std::string, std::pair<std::size_t, std::uint64_t>> members;
};

void hold_members(const Whereabouts& where, double& unpack_ms, FileGroup& group,
                  const ScanLimits& limits) {
  std::optional<ZipFile> zip;
  std::size_t open_index = 0;
  std::size_t count = 0;
  std::size_t held_bytes = 0;
  double samples = 0; // lists and labels are unpacked once, and not for each of these
  double samples_s = 0;
  for (; count < std::min(group.sample.size(), most_held_members) &&
         held_bytes < EvenSample::max_held_bytes && (count == 0 || !limits.stop_checking());
       ++count) {
    SampleRef& member = group.sample[count];
    const auto [index, place] = where.members.at(member.path);
    const double start_s = thread_cpu_seconds();
    try {
      if (!zip || index != open_index) {
        zip.emplace(where.archives[index]);
        open_index = index;
      }
      member.held = zip->unpack(place);
    } catch (const BadSample&) {
      member.held = {0}; // which no format starts with, so the check that follows names it
    } catch (const OutOfTime&) {
      if (count == 0) {
        throw;
      }
      break;
    }
    if (looks_like_part(member.held)) {
      samples += 1;
      samples_s += thread_cpu_seconds() - start_s;
    }
    member.bytes = member.held.size();
    held_bytes += member.held.size();
  }
  group.sample.resize(count);
  unpack_ms = std::max(unpack_ms, 1e3 * samples_s / std::max(samples, 1.0));
}

double list_zip(const SampleRef& archive, const TimeUp& stop, Whereabouts& where,
                MemberTally& members) {
  ZipFile zip(archive);
  double seen = 0;
  const std::size_t index = where.archives.size();
  where.archives.push_back(archive);
  zip.list([&](const Member& member, std::uint64_t place) {
    members.offer(archive, member, [&](const std::string& path) {
      where.members[path] = {index, place};
      return SampleRef{path, member.bytes};
    });
    constexpr double least_seen = 1000;
    return ++seen < least_seen || !stop();
  });
  return seen > 0 ? seen / zip.members() : 1;
}

} // namespace

std::optional<ArchiveContents> list_zips(const Tree& tree, const ScanLimits& limits) {
  const FileGroup zips = archives_in(tree, {"zip"});
  if (zips.files == 0) {
    return std::nullopt;
  }
  const auto where = std::make_shared<Whereabouts>();
  ArchiveContents contents =
      list_archives(tree, zips, limits, [&](const SampleRef& archive, MemberTally& members) {
        return list_zip(archive, limits.stop_counting, *where, members);
      });
  contents.unpack_ms = std::make_shared<double>();
  contents.listing.hold = [where, unpack_ms = contents.unpack_ms](FileGroup& group,
                                                                  const ScanLimits& within) {
    hold_members(*where, *unpack_ms, group, within);
  };
  return contents;
}

} // namespace advisor
