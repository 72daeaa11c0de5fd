#include "codec.hpp"

#include <webp/decode.h>

namespace advisor {
namespace {

ImageSize webp_size(ByteView head) {
  int width = 0;
  int height = 0;
  if (WebPGetInfo(head.data(), head.size(), &width, &height) == 0) {
    throw BadSample(Finding{"webp-without-header"});
  }
  return checked_size(width, height);
}

void decode_webp(ByteView bytes, Image& image) {
  image.size = webp_size(bytes);
  image.rgb.resize(3 * static_cast<std::size_t>(pixels_of(image.size)));
  if (WebPDecodeRGBInto(bytes.data(), bytes.size(), image.rgb.data(), image.rgb.size(),
                        3 * image.size.width) == nullptr) {
    throw BadSample(Finding{"damaged-webp"});
  }
}

} // namespace

const Codec webp_codec = {
    .matches = [](ByteView head) { return has_at(head, 0, "RIFF") && has_at(head, 8, "WEBP"); },
    .ends_properly =
        [](ByteView head, ByteView, std::uint64_t file_bytes) {
          return little_endian(head, 4, 4) + 8 <= file_bytes;
        },
    .read_size = webp_size,
    .decode = decode_webp};

} // namespace advisor
