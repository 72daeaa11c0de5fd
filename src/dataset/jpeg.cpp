#include "codec.hpp"

#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <string>

// These need <cstdio> first, and each other in this order.
#include <jpeglib.h>

#include <jerror.h>

namespace advisor {
namespace {

// Scans beyond this are a way to make a tiny file decode for hours.
constexpr int max_scans = 500;

// libjpeg reports an error by not returning, and exceptions may not cross its C frames.
class Decoder {
public:
  Decoder() {
    info_.err = jpeg_std_error(&errors_);
    errors_.error_exit = [](j_common_ptr info) {
      static_cast<Decoder*>(info->client_data)->abort();
    };
    errors_.emit_message = [](j_common_ptr info, int level) {
      // Like Pillow, put up with every warning except the data running out.
      if (level < 0 && info->err->msg_code == JWRN_JPEG_EOF) {
        info->err->error_exit(info);
      }
    };
    progress_.progress_monitor = [](j_common_ptr info) {
      if (static_cast<Decoder*>(info->client_data)->info_.input_scan_number > max_scans) {
        ERREXIT1(info, JERR_BAD_SCAN_SCRIPT, max_scans);
      }
    };
    jpeg_create_decompress(&info_);
    info_.client_data = this;
    info_.progress = &progress_;
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  Decoder(Decoder&&) = delete;
  Decoder& operator=(Decoder&&) = delete;
  ~Decoder() { jpeg_destroy_decompress(&info_); }

  // `calls` must hold nothing that needs a destructor.
  template <class Calls> void guarded(Calls calls) {
    if (setjmp(escape_) != 0) {
      throw BadSample(std::string("damaged JPEG: ") + message_.data());
    }
    calls(&info_);
  }

  ImageSize read_header(ByteView bytes) {
    guarded([&](j_decompress_ptr info) {
      jpeg_mem_src(info, bytes.data(), bytes.size());
      jpeg_read_header(info, TRUE);
    });
    return checked_size(info_.image_width, info_.image_height);
  }

  [[nodiscard]] bool has_four_inks() const { return info_.num_components == 4; }

private:
  [[noreturn]] void abort() {
    errors_.format_message(reinterpret_cast<j_common_ptr>(&info_), message_.data());
    std::longjmp(escape_, 1);
  }

  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf escape_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
};

// Adobe, whose files these are, stores the inks inverted.
void cmyk_to_rgb(Bytes& pixels) {
  const std::size_t count = pixels.size() / 4;
  for (std::size_t i = 0; i < count; ++i) {
    const unsigned key = pixels[4 * i + 3];
    for (std::size_t channel = 0; channel < 3; ++channel) {
      pixels[3 * i + channel] = static_cast<std::uint8_t>(pixels[4 * i + channel] * key / 255);
    }
  }
  pixels.resize(3 * count);
}

void decode_jpeg(ByteView bytes, Image& image) {
  Decoder decoder;
  image.size = decoder.read_header(bytes);
  image.jpeg = true;
  image.fallback = decoder.has_four_inks();
  const std::size_t stride = static_cast<std::size_t>(image.size.width) * (image.fallback ? 4 : 3);
  image.rgb.resize(stride * image.size.height);
  decoder.guarded([&](j_decompress_ptr info) {
    info->out_color_space = image.fallback ? JCS_CMYK : JCS_RGB;
    jpeg_start_decompress(info);
    while (info->output_scanline < info->output_height) {
      JSAMPROW row = &image.rgb[stride * info->output_scanline];
      jpeg_read_scanlines(info, &row, 1);
    }
  });
  if (image.fallback) {
    cmyk_to_rgb(image.rgb);
  }
}

} // namespace

const Codec jpeg_codec = {
    .matches = [](ByteView head) { return has_at(head, 0, "\xFF\xD8\xFF"); },
    .ends_properly = [](ByteView, ByteView tail,
                        std::uint64_t) { return has_at(tail, tail.size() - 2, "\xFF\xD9"); },
    .read_size = [](ByteView head) { return Decoder().read_header(head); },
    .decode = decode_jpeg};

Bytes encode_jpeg(const Image& image, int quality) {
  jpeg_compress_struct info{};
  jpeg_error_mgr errors{};
  info.err = jpeg_std_error(&errors);
  jpeg_create_compress(&info);
  unsigned char* buffer = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&info, &buffer, &size);
  info.image_width = image.size.width;
  info.image_height = image.size.height;
  info.input_components = 3;
  info.in_color_space = JCS_RGB;
  jpeg_set_defaults(&info);
  jpeg_set_quality(&info, quality, TRUE);
  jpeg_start_compress(&info, TRUE);
  while (info.next_scanline < info.image_height) {
    auto* row =
        const_cast<JSAMPROW>(&image.rgb[std::size_t{3} * info.image_width * info.next_scanline]);
    jpeg_write_scanlines(&info, &row, 1);
  }
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  Bytes bytes(buffer, buffer + size);
  std::free(buffer);
  return bytes;
}

} // namespace advisor
