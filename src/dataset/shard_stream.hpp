#pragma once

#include "input_file.hpp"

#include <zlib.h>

#include <string>

namespace advisor {

// A shard's content from start to end, through gzip if it is compressed. Offsets are into the
// content. Failures throw BadSample.
class ShardStream {
public:
  explicit ShardStream(const SampleRef& shard); // which must outlive this
  ShardStream(const ShardStream&) = delete;
  ShardStream& operator=(const ShardStream&) = delete;
  ShardStream(ShardStream&&) = delete;
  ShardStream& operator=(ShardStream&&) = delete;
  ~ShardStream();

  // Appends up to `count` bytes, and fewer only at the end. The buffer grows with what is really
  // there, never with what a length field claims.
  std::size_t append(std::uint64_t count, Bytes& bytes);

  // Appends a whole part of the record that starts at `record_offset`, or throws.
  void append_exactly(std::uint64_t count, Bytes& bytes, std::uint64_t record_offset);

  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  [[nodiscard]] bool compressed() const { return compressed_; }
  [[nodiscard]] double file_bytes_used() const;

  [[noreturn]] void fail(const Finding& problem, std::uint64_t offset) const;

private:
  bool refill();
  bool starts_gzip_member();
  std::size_t copy_to(std::span<std::uint8_t> room);
  std::size_t inflate_to(std::span<std::uint8_t> room);

  InputFile file_;
  std::uint64_t most_read_bytes_;
  Bytes buffer_;
  ByteView unread_;               // of the buffer
  std::uint64_t file_offset_ = 0; // of the buffer's end
  z_stream inflater_{};
  bool compressed_ = false;
  bool member_ended_ = false;
  std::uint64_t offset_ = 0;
};

} // namespace advisor
