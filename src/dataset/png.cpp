#include "codec.hpp"

#include <png.h>

#include <memory>
#include <string>

namespace advisor {
namespace {

ImageSize png_size(ByteView head) {
  if (head.size() < 24 || !has_at(head, 12, "IHDR")) {
    throw BadSample(Finding{"png-without-header"});
  }
  return checked_size(png_get_uint_32(&head[16]), png_get_uint_32(&head[20]));
}

void decode_png(ByteView bytes, Image& image) {
  image.size = png_size(bytes);
  png_image png{.version = PNG_IMAGE_VERSION};
  const std::unique_ptr<png_image, decltype(&png_image_free)> release(&png, png_image_free);
  if (png_image_begin_read_from_memory(&png, bytes.data(), bytes.size()) != 0) {
    // Loaders drop transparency; asking libpng for RGB would have it blend instead, at a cost.
    const bool alpha = (png.format & PNG_FORMAT_FLAG_ALPHA) != 0;
    png.format = alpha ? PNG_FORMAT_RGBA : PNG_FORMAT_RGB;
    png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
    const auto pixels = static_cast<std::size_t>(pixels_of(image.size));
    image.rgb.resize(pixels * (alpha ? 4 : 3));
    if (png_image_finish_read(&png, nullptr, image.rgb.data(), 0, nullptr) != 0) {
      for (std::size_t i = 0; alpha && i < 3 * pixels; ++i) {
        image.rgb[i] = image.rgb[i + i / 3];
      }
      image.rgb.resize(3 * pixels);
      return;
    }
  }
  throw BadSample(std::string("damaged PNG: ") + png.message);
}

} // namespace

const Codec png_codec = {
    .matches = [](ByteView head) { return has_at(head, 0, "\x89PNG\r\n\x1A\n"); },
    .ends_properly = [](ByteView, ByteView tail,
                        std::uint64_t) { return has_at(tail, tail.size() - 8, "IEND"); },
    .read_size = png_size,
    .decode = decode_png};

} // namespace advisor
