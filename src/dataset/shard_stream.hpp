#pragma once

#include "advisor/dataset/image.hpp"

#include <zlib.h>

#include <memory>
#include <string>

namespace advisor {

// A shard's content from start to end, through gzip if it is compressed. Offsets are into the
// content. Failures throw BadSample.
class ShardStream {
public:
  explicit ShardStream(const std::string& path);

  // Appends up to `count` bytes, and fewer only at the end. The buffer grows with what is really
  // there, never with what a length field claims.
  std::size_t append(std::uint64_t count, Bytes& bytes);

  // Appends a whole part of the record that starts at `record_offset`, or throws.
  void append_exactly(std::uint64_t count, Bytes& bytes, std::uint64_t record_offset);

  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  [[nodiscard]] bool compressed() const;
  [[nodiscard]] double file_bytes_used() const;

  [[noreturn]] void fail(std::string_view problem, std::uint64_t offset) const;

private:
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::uint64_t file_bytes_ = 0;
  std::uint64_t offset_ = 0;
};

} // namespace advisor
