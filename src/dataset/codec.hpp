#pragma once

#include "bytes.hpp"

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
extern const Codec webp_codec;
extern const Codec tiff_codec;
extern const Codec bitmap_codec;

// Throws BadSample for a size that no real image has, before anything is allocated.
ImageSize checked_size(std::uint64_t width, std::uint64_t height);

} // namespace advisor
