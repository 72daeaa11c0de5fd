#pragma once

#include "advisor/dataset/image.hpp"

#include <algorithm>
#include <string_view>

namespace advisor {

inline bool has_at(ByteView bytes, std::size_t offset, std::string_view mark) {
  return offset <= bytes.size() && mark.size() <= bytes.size() - offset &&
         std::ranges::equal(bytes.subspan(offset, mark.size()), mark, [](std::uint8_t a, char b) {
           return a == static_cast<std::uint8_t>(b);
         });
}

inline std::string_view as_chars(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Bytes past the end count as zero.
inline std::uint64_t little_endian(ByteView bytes, std::size_t offset, std::size_t width) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < width && offset + i < bytes.size(); ++i) {
    value |= std::uint64_t{bytes[offset + i]} << (8 * i);
  }
  return value;
}

} // namespace advisor
