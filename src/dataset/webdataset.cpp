// A tar file in which neighbouring members whose names agree up to the first dot are one sample.

#include "bytes.hpp"
#include "container.hpp"
#include "input_file.hpp"
#include "naming.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <exception>

namespace advisor {
namespace {

constexpr std::size_t tar_chunk_bytes = 64U << 10U;
constexpr std::size_t enough_to_recognize = 32;

class TarReader {
public:
  explicit TarReader(ShardStream& stream) : stream_(stream) {
    archive_read_support_format_tar(tar_.get());
    check(archive_read_open(tar_.get(), this, nullptr, refill, nullptr));
  }

  // Null at the end.
  archive_entry* next_member() {
    archive_entry* member = nullptr;
    check(skip_rest());
    offset_ = static_cast<std::uint64_t>(archive_filter_bytes(tar_.get(), 0));
    const int result = check(archive_read_next_header(tar_.get(), &member));
    in_member_ = result != ARCHIVE_EOF;
    // libarchive takes a file that stops between two members for a whole one.
    if (!in_member_ && stream_.offset() == offset_) {
      stream_.fail({"tar-without-end"}, offset_);
    }
    return in_member_ ? member : nullptr;
  }

  // Leaves `bytes` empty unless the member is a part, and fits in `room`.
  void read_if_part(Bytes& bytes, std::size_t room) {
    bytes.clear();
    for (std::size_t wanted = enough_to_recognize;; wanted = tar_chunk_bytes) {
      const std::size_t held = bytes.size();
      bytes.resize(held + wanted);
      const auto got = archive_read_data(tar_.get(), &bytes[held], wanted);
      check(got < 0 ? ARCHIVE_FATAL : ARCHIVE_OK);
      bytes.resize(held + static_cast<std::size_t>(got));
      if (!looks_like_part(bytes) || bytes.size() > room) {
        bytes.clear();
      }
      if (got == 0 || bytes.empty()) {
        return;
      }
    }
  }

  [[nodiscard]] std::uint64_t member_offset() const { return offset_; }

private:
  int skip_rest() { return in_member_ ? archive_read_data_skip(tar_.get()) : ARCHIVE_OK; }

  // An exception may not cross libarchive's C frames, so it waits for `check`.
  static la_ssize_t refill(archive* /*tar*/, void* self, const void** data) {
    auto& reader = *static_cast<TarReader*>(self);
    try {
      reader.chunk_.clear();
      reader.ran_out_ = reader.stream_.append(tar_chunk_bytes, reader.chunk_) == 0;
      *data = reader.chunk_.data();
      return std::ssize(reader.chunk_);
    } catch (const std::exception&) {
      reader.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  int check(int result) {
    if (failure_) {
      std::rethrow_exception(failure_);
    }
    // A warning is about such things as a name's character set; a retry means a damaged header.
    if (result < ARCHIVE_OK && result != ARCHIVE_WARN) {
      stream_.fail(ran_out_ ? Finding{"member-cut-short"} : Finding{"corrupt-tar-header"}, offset_);
    }
    return result;
  }

  ShardStream& stream_;
  Bytes chunk_;
  std::exception_ptr failure_;
  std::uint64_t offset_ = 0;
  bool in_member_ = false;
  bool ran_out_ = false;
  std::unique_ptr<archive, decltype(&archive_read_free)> tar_{archive_read_new(),
                                                              archive_read_free};
};

// Empty for what is no part of a sample: folders, hidden files and macOS's "._" twins.
std::string key_of(archive_entry* member) {
  const char* raw = archive_entry_pathname(member);
  const std::string path = raw != nullptr ? raw : "";
  const std::size_t name = path.rfind('/') + 1;
  const std::size_t dot = path.find('.', name);
  return archive_entry_filetype(member) == AE_IFREG && dot != name ? path.substr(0, dot) : "";
}

void read_webdataset(ShardStream& stream, const RecordSink& sink) {
  TarReader tar(stream);
  std::string key;
  std::uint64_t offset = 0;
  std::vector<Bytes> members;
  std::vector<RecordPart> parts;
  std::size_t room = max_sample_bytes;
  Bytes bytes;
  while (archive_entry* member = tar.next_member()) {
    const std::string member_key = key_of(member);
    if (member_key.empty()) {
      continue;
    }
    if (member_key != key) {
      if (!key.empty() && !sink(offset, parts)) {
        return;
      }
      key = member_key;
      offset = tar.member_offset();
      members.clear();
      parts.clear();
      room = max_sample_bytes;
    }
    const bool is_mask =
        place_within({}, std::string(archive_entry_pathname(member)).substr(key.size())).masks;
    tar.read_if_part(bytes, room);
    if (!bytes.empty()) {
      room -= bytes.size();
      parts.push_back({members.emplace_back(std::move(bytes)), is_mask});
      bytes = {};
    }
  }
  if (!key.empty()) {
    sink(offset, parts);
  }
  while (stream.compressed() &&
         stream.append(tar_chunk_bytes, bytes) > 0) { // gzip's checksum comes last
    bytes.clear();
  }
}

} // namespace

const Container webdataset_container = {
    "webdataset", [](ByteView head) { return has_at(head, 257, "ustar"); },
    [](std::string_view name) {
      return name.ends_with(".tar") || name.ends_with(".tgz") || name.ends_with(".tar.gz");
    },
    read_webdataset};

} // namespace advisor
