#include "shard_stream.hpp"

#include "input_file.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace advisor {
namespace {

constexpr unsigned chunk_bytes = 1U << 20U;
constexpr unsigned buffer_bytes = 64U << 10U;

} // namespace

ShardStream::ShardStream(const std::string& path)
    : file_(nullptr, gzclose), file_bytes_(InputFile(path).size()) {
  file_.reset(gzopen(path.c_str(), "rbe"));
  if (!file_) {
    throw BadSample("unreadable: " + last_system_error());
  }
  gzbuffer(file_.get(), buffer_bytes);
}

std::size_t ShardStream::append(std::uint64_t count, Bytes& bytes) {
  const std::size_t start = bytes.size();
  while (bytes.size() - start < count) {
    const std::size_t held = bytes.size();
    const auto wanted =
        static_cast<unsigned>(std::min<std::uint64_t>(count - (held - start), chunk_bytes));
    bytes.resize(held + wanted);
    const auto got = static_cast<unsigned>(std::max(gzread(file_.get(), &bytes[held], wanted), 0));
    bytes.resize(held + got);
    offset_ += got;
    if (got < wanted) {
      int error = Z_OK;
      gzerror(file_.get(), &error);
      if (error != Z_OK) {
        fail(error == Z_BUF_ERROR ? "cut short"
             : error == Z_ERRNO   ? "unreadable"
                                  : "corrupt gzip data",
             offset_);
      }
      break;
    }
  }
  return bytes.size() - start;
}

void ShardStream::append_exactly(std::uint64_t count, Bytes& bytes, std::uint64_t record_offset) {
  const bool past_the_end = !compressed() && count > file_bytes_ - std::min(offset_, file_bytes_);
  if (past_the_end ||
      count > max_sample_bytes - std::min<std::uint64_t>(bytes.size(), max_sample_bytes)) {
    fail(fmt::format("{}: a record claims {} more bytes", past_the_end ? "cut short" : "corrupt",
                     count),
         record_offset);
  }
  if (append(count, bytes) < count) {
    fail("cut short in a record", record_offset);
  }
}

bool ShardStream::compressed() const { return gzdirect(file_.get()) == 0; }

double ShardStream::file_bytes_used() const {
  return compressed() ? static_cast<double>(gzoffset(file_.get())) : static_cast<double>(offset_);
}

void ShardStream::fail(std::string_view problem, std::uint64_t offset) const {
  throw BadSample(fmt::format("{} at offset {}{}", problem, offset,
                              compressed() ? " of the decompressed data" : ""));
}

} // namespace advisor
