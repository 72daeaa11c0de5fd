#pragma once

#include "advisor/base/files.hpp"
#include "advisor/dataset/image.hpp"

#include <string>

namespace advisor {

// No encoded image is larger, so a larger claim is refused before anything is allocated.
inline constexpr std::uint64_t max_sample_bytes = 1U << 30U;

// A regular file opened for reading. Failures throw BadSample.
class InputFile {
public:
  explicit InputFile(const std::string& path);

  [[nodiscard]] std::uint64_t size() const { return size_; }

  // `bytes` comes back shorter than `count` at the end of the file.
  void read(std::uint64_t offset, std::uint64_t count, Bytes& bytes) const;

private:
  Descriptor file_;
  std::uint64_t size_ = 0;
};

} // namespace advisor
