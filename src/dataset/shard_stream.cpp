#include "shard_stream.hpp"

#include "bytes.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace {

constexpr std::size_t chunk_bytes = 1U << 20U;
constexpr std::uint64_t first_read_bytes = 64U << 10U;
constexpr std::uint64_t most_request_bytes = 8U << 20U; // each waits for a round trip
constexpr int gzip_window_bits = MAX_WBITS + 16;

} // namespace

ShardStream::ShardStream(const SampleRef& shard)
    : file_(shard),
      most_read_bytes_(shard.bucket != nullptr ? most_request_bytes : first_read_bytes) {
  compressed_ = starts_gzip_member();
  if (compressed_ && inflateInit2(&inflater_, gzip_window_bits) != Z_OK) {
    throw std::bad_alloc();
  }
}

ShardStream::~ShardStream() { inflateEnd(&inflater_); }

// Reads on from the first unread byte. False if that brought nothing new.
bool ShardStream::refill() {
  const std::size_t left = unread_.size();
  file_offset_ -= left;
  file_.read(file_offset_, std::clamp(2 * file_offset_, first_read_bytes, most_read_bytes_),
             buffer_);
  file_offset_ += buffer_.size();
  unread_ = buffer_;
  return buffer_.size() > left;
}

bool ShardStream::starts_gzip_member() {
  // With its method byte, since a TFRecord's length can start like the other two.
  constexpr std::string_view magic = "\x1F\x8B\x08";
  if (unread_.size() < magic.size()) {
    refill();
  }
  return has_at(unread_, 0, magic);
}

std::size_t ShardStream::copy_to(std::span<std::uint8_t> room) {
  if (unread_.empty()) {
    refill();
  }
  const std::size_t count = std::min(room.size(), unread_.size());
  std::ranges::copy(unread_.first(count), room.begin());
  unread_ = unread_.subspan(count);
  return count;
}

std::size_t ShardStream::inflate_to(std::span<std::uint8_t> room) {
  inflater_.next_out = room.data();
  inflater_.avail_out = static_cast<uInt>(room.size());
  while (inflater_.avail_out == room.size()) {
    if (member_ended_) {
      if (!starts_gzip_member()) {
        return 0; // as gzip does, ignore what trails the last member
      }
      inflateReset(&inflater_);
    }
    const bool has_input = !unread_.empty() || refill();
    inflater_.next_in = const_cast<Bytef*>(unread_.data());
    inflater_.avail_in = static_cast<uInt>(unread_.size());
    const int result = inflate(&inflater_, Z_NO_FLUSH);
    unread_ = unread_.last(inflater_.avail_in);
    member_ended_ = result == Z_STREAM_END;
    if (result != Z_OK && !member_ended_) {
      fail(result == Z_BUF_ERROR && !has_input ? Finding{"cut-short"} : Finding{"corrupt-gzip"},
           offset_ + room.size() - inflater_.avail_out);
    }
  }
  return room.size() - inflater_.avail_out;
}

std::size_t ShardStream::append(std::uint64_t count, Bytes& bytes) {
  const std::size_t start = bytes.size();
  std::size_t filled = start;
  while (filled - start < count) {
    if (filled == bytes.size()) {
      bytes.resize(filled + std::min<std::uint64_t>(count - (filled - start), chunk_bytes));
    }
    const auto room = std::span(bytes).subspan(filled);
    const std::size_t got = compressed_ ? inflate_to(room) : copy_to(room);
    if (got == 0) {
      break;
    }
    filled += got;
    offset_ += got;
  }
  bytes.resize(filled);
  return filled - start;
}

void ShardStream::append_exactly(std::uint64_t count, Bytes& bytes, std::uint64_t record_offset) {
  const bool past_the_end = !compressed() && count > file_.size() - std::min(offset_, file_.size());
  if (past_the_end ||
      count > max_sample_bytes - std::min<std::uint64_t>(bytes.size(), max_sample_bytes)) {
    fail({"record-claims-more", {{"past_the_end", past_the_end}, {"bytes", count}}}, record_offset);
  }
  if (append(count, bytes) < count) {
    fail({"record-cut-short"}, record_offset);
  }
}

double ShardStream::file_bytes_used() const {
  return static_cast<double>(file_offset_ - unread_.size());
}

void ShardStream::fail(const Finding& problem, std::uint64_t offset) const {
  throw BadSample(
      {"at-offset", {{"problem", problem}, {"offset", offset}, {"compressed", compressed()}}});
}

} // namespace advisor
