#include "tar_reader.hpp"

#include <archive.h>
#include <archive_entry.h>

namespace advisor {
namespace {

constexpr std::size_t tar_chunk_bytes = 64U << 10U;
constexpr std::size_t enough_to_recognize = 32;

} // namespace

std::string sample_key_of(const TarMember& member) {
  const std::size_t name = member.name.rfind('/') + 1;
  const std::size_t dot = member.name.find('.', name);
  return member.is_file && dot != name ? member.name.substr(0, dot) : "";
}

TarReader::TarReader(ShardStream& stream)
    : stream_(stream), tar_(archive_read_new(), archive_read_free) {
  // An exception may not cross libarchive's C frames, so it waits for `check`.
  const auto refill = [](archive* /*tar*/, void* self, const void** data) -> la_ssize_t {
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
  };
  archive_read_support_format_tar(tar_.get());
  check(archive_read_open(tar_.get(), this, nullptr, refill, nullptr));
}

std::optional<TarMember> TarReader::next_member() {
  archive_entry* entry = nullptr;
  check(in_member_ ? archive_read_data_skip(tar_.get()) : ARCHIVE_OK);
  offset_ = static_cast<std::uint64_t>(archive_filter_bytes(tar_.get(), 0));
  in_member_ = check(archive_read_next_header(tar_.get(), &entry)) != ARCHIVE_EOF;
  if (in_member_) {
    const char* name = archive_entry_pathname(entry);
    return TarMember{
        name != nullptr ? name : "", static_cast<std::uint64_t>(archive_entry_size(entry)), offset_,
        archive_entry_filetype(entry) == AE_IFREG, archive_entry_filetype(entry) == AE_IFDIR};
  }
  // libarchive takes a file that stops between two members for a whole one.
  if (stream_.offset() == offset_) {
    stream_.fail({"tar-without-end"}, offset_);
  }
  // gzip's checksum comes last.
  for (Bytes rest; stream_.compressed() && stream_.append(tar_chunk_bytes, rest) > 0;) {
    rest.clear();
  }
  return std::nullopt;
}

Bytes TarReader::read(bool (*wanted)(ByteView head), std::size_t room) {
  Bytes bytes;
  for (std::size_t count = enough_to_recognize;; count = tar_chunk_bytes) {
    const std::size_t held = bytes.size();
    bytes.resize(held + count);
    const auto got = archive_read_data(tar_.get(), &bytes[held], count);
    check(got < 0 ? ARCHIVE_FATAL : ARCHIVE_OK);
    bytes.resize(held + static_cast<std::size_t>(got));
    if (bytes.size() > room) {
      return {};
    }
    if (got == 0 || !wanted(bytes)) {
      return bytes;
    }
  }
}

int TarReader::check(int result) {
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  // A warning is about such things as a name's character set; a retry means a damaged header.
  if (result < ARCHIVE_OK && result != ARCHIVE_WARN) {
    stream_.fail(ran_out_ ? Finding{"member-cut-short"} : Finding{"corrupt-tar-header"}, offset_);
  }
  return result;
}

} // namespace advisor
