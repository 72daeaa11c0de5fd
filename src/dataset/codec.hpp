#pragma once

#include "advisor/dataset/image.hpp"

#include <algorithm>
#include <string_view>

namespace advisor {

// One image format. `read_size` and `decode` throw BadSample.
struct Codec {
  bool (*matches)(ByteView head);
  bool (*ends_properly)(ByteView head, ByteView tail, std::uint64_t file_bytes);
  ImageSize (*read_size)(ByteView head);
  void (*decode)(ByteView bytes, Image& image);
};

extern const Codec jpeg_codec;
extern const Codec png_codec;

// Throws BadSample for a size that no real image has, before anything is allocated.
ImageSize checked_size(std::uint64_t width, std::uint64_t height);

inline bool has_at(ByteView bytes, std::size_t offset, std::string_view mark) {
  return offset <= bytes.size() && mark.size() <= bytes.size() - offset &&
         std::ranges::equal(bytes.subspan(offset, mark.size()), mark, [](std::uint8_t a, char b) {
           return a == static_cast<std::uint8_t>(b);
         });
}

} // namespace advisor
