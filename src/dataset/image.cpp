#include "advisor/dataset/image.hpp"

#include "codec.hpp"

#include <fmt/core.h>

#include <array>

namespace advisor {
namespace {

const Codec* find_codec(ByteView head) {
  for (const Codec* codec : {&jpeg_codec, &png_codec, &webp_codec, &tiff_codec, &bitmap_codec}) {
    if (codec->matches(head)) {
      return codec;
    }
  }
  return nullptr;
}

const Codec& codec_for(ByteView head) {
  const Codec* codec = find_codec(head);
  if (codec == nullptr) {
    throw BadSample(head.empty() ? "empty file" : in_words({"not-an-image"}));
  }
  return *codec;
}

} // namespace

ImageSize checked_size(std::uint64_t width, std::uint64_t height) {
  const double pixels = static_cast<double>(width) * static_cast<double>(height);
  if (pixels < 1 || pixels > max_image_pixels) {
    throw BadSample(
        {"unreal-image-size", {{"width", width}, {"height", height}, {"empty", pixels < 1}}});
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

bool looks_like_image(ByteView head) { return find_codec(head) != nullptr; }

bool ends_properly(ByteView head, ByteView tail, std::uint64_t file_bytes) {
  return codec_for(head).ends_properly(head, tail, file_bytes);
}

ImageSize read_image_size(ByteView head) { return codec_for(head).read_size(head); }

void decode_image(ByteView bytes, Image& image) {
  image.jpeg = image.fallback = false;
  codec_for(bytes).decode(bytes, image);
}

} // namespace advisor
