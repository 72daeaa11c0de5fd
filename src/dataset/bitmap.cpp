// BMP, PPM and PGM, through stb_image.

#include "codec.hpp"

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_ONLY_BMP
#define STBI_ONLY_PNM
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"
#include <stb_image.h>
#pragma GCC diagnostic pop

#include <cctype>
#include <memory>

namespace advisor {
namespace {

bool is_bmp(ByteView head) {
  const std::uint64_t header_bytes = little_endian(head, 14, 4);
  return has_at(head, 0, "BM") && header_bytes >= 12 && header_bytes <= 124 &&
         header_bytes % 4 == 0;
}

bool is_bitmap(ByteView head) {
  return is_bmp(head) || ((has_at(head, 0, "P5") || has_at(head, 0, "P6")) && head.size() > 2 &&
                          std::isspace(head[2]) != 0);
}

// The library reads a PPM's width, height and depth into an int, where a long one would wrap round.
bool has_overlong_number(ByteView head) {
  constexpr int most_digits = 9;
  int numbers = 0;
  int digits = 0;
  bool in_comment = false;
  for (const std::uint8_t byte : head.subspan(2)) {
    in_comment = byte == '#' || (in_comment && byte != '\n' && byte != '\r');
    const bool is_digit = !in_comment && std::isdigit(byte) != 0;
    numbers += digits > 0 && !is_digit ? 1 : 0;
    digits = is_digit ? digits + 1 : 0;
    if (numbers == 3 || digits > most_digits) {
      break;
    }
  }
  return digits > most_digits;
}

struct BitmapHeader {
  ImageSize size;
  double least_bytes = 0; // of the whole file
};

BitmapHeader bitmap_header(ByteView head) {
  const auto length = static_cast<int>(std::min<std::size_t>(head.size(), 4096));
  int width = 0;
  int height = 0;
  int channels = 0;
  if ((!is_bmp(head) && has_overlong_number(head)) ||
      stbi_info_from_memory(head.data(), length, &width, &height, &channels) == 0) {
    throw BadSample(Finding{"damaged-bitmap"});
  }
  // The rows of a BMP with a negative height run from the top.
  const ImageSize size = checked_size(static_cast<std::uint64_t>(std::max(width, 0)),
                                      static_cast<std::uint64_t>(std::abs(std::int64_t{height})));
  if (!is_bmp(head)) {
    return {size, pixels_of(size) * channels};
  }
  const std::uint64_t bits = little_endian(head, little_endian(head, 14, 4) == 12 ? 24 : 28, 2);
  return {size, static_cast<double>(little_endian(head, 10, 4)) +
                    pixels_of(size) * static_cast<double>(bits) / 8};
}

void decode_bitmap(ByteView bytes, Image& image) {
  const BitmapHeader header = bitmap_header(bytes);
  if (static_cast<double>(bytes.size()) < header.least_bytes) { // the library would fill in zeros
    throw BadSample(Finding{"cut-short"});
  }
  int channels = 0;
  const int length = static_cast<int>(bytes.size());
  // The library cannot change the channels of 16-bit values.
  const bool is_wide = stbi_is_16_bit_from_memory(bytes.data(), length) != 0;
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
      stbi_load_from_memory(bytes.data(), length, &image.size.width, &image.size.height, &channels,
                            is_wide ? 0 : 3),
      stbi_image_free);
  if (!pixels) {
    throw BadSample(Finding{"damaged-bitmap"});
  }
  const std::size_t repeats = is_wide && channels == 1 ? 3 : 1;
  image.rgb.resize(3 * static_cast<std::size_t>(pixels_of(image.size)));
  const std::span values(pixels.get(), image.rgb.size() / repeats);
  if (repeats == 1) {
    std::ranges::copy(values, image.rgb.begin());
    return;
  }
  for (std::size_t i = 0; i < image.rgb.size(); ++i) {
    image.rgb[i] = values[i / repeats];
  }
}

} // namespace

const Codec bitmap_codec = {.matches = is_bitmap,
                            .ends_properly =
                                [](ByteView head, ByteView, std::uint64_t file_bytes) {
                                  return static_cast<double>(file_bytes) >=
                                         bitmap_header(head).least_bytes;
                                },
                            .read_size = [](ByteView head) { return bitmap_header(head).size; },
                            .decode = decode_bitmap};

} // namespace advisor
