#include "advisor/base/shared_library.hpp"
#include "codec.hpp"

#include <dlfcn.h>
#include <tiffio.h>

#include <array>
#include <memory>

namespace advisor {
namespace {

// It brings several compression libraries with it, so it is loaded on first use.
struct TiffLibrary {
  decltype(&TIFFClientOpen) open;
  decltype(&TIFFClose) close;
  decltype(&TIFFGetFieldDefaulted) field;
  decltype(&TIFFReadEncodedStrip) read_strip;
  decltype(&TIFFReadEncodedTile) read_tile;
  decltype(&TIFFIsTiled) is_tiled;
  decltype(&TIFFNumberOfStrips) strips;
  decltype(&TIFFNumberOfTiles) tiles;
  decltype(&TIFFStripSize64) strip_bytes;
  decltype(&TIFFTileSize64) tile_bytes;
  decltype(&TIFFGetStrileOffset) piece_offset;
  decltype(&TIFFGetStrileByteCount) piece_bytes;
};

TiffLibrary load_tiff() {
  void* library = ::dlopen("libtiff.so.6", RTLD_NOW);
  library = library != nullptr ? library : ::dlopen("libtiff.so.5", RTLD_NOW);
  const auto bind = [library](auto& function, const char* name) {
    bind_function(library, function, name, Finding{"no-libtiff"});
  };
  TiffLibrary functions{};
  bind(functions.open, "TIFFClientOpen");
  bind(functions.close, "TIFFClose");
  bind(functions.field, "TIFFGetFieldDefaulted");
  bind(functions.read_strip, "TIFFReadEncodedStrip");
  bind(functions.read_tile, "TIFFReadEncodedTile");
  bind(functions.is_tiled, "TIFFIsTiled");
  bind(functions.strips, "TIFFNumberOfStrips");
  bind(functions.tiles, "TIFFNumberOfTiles");
  bind(functions.strip_bytes, "TIFFStripSize64");
  bind(functions.tile_bytes, "TIFFTileSize64");
  bind(functions.piece_offset, "TIFFGetStrileOffset");
  bind(functions.piece_bytes, "TIFFGetStrileByteCount");
  for (const char* name : {"TIFFSetErrorHandler", "TIFFSetWarningHandler"}) {
    decltype(&TIFFSetErrorHandler) silence = nullptr;
    bind(silence, name);
    silence(nullptr);
  }
  return functions;
}

const TiffLibrary& libtiff() {
  static const TiffLibrary functions = load_tiff();
  return functions;
}

// The first picture of a file in memory, which is stored in strips or in tiles.
class TiffFile {
public:
  explicit TiffFile(ByteView bytes) : bytes_(bytes) {
    tiff_.reset(libtiff().open(
        "", "rm", this, read, [](thandle_t, void*, tmsize_t) { return tmsize_t{0}; }, seek,
        [](thandle_t) { return 0; },
        [](thandle_t self) -> toff_t { return static_cast<TiffFile*>(self)->bytes_.size(); },
        nullptr, nullptr));
    if (!tiff_) {
      throw BadSample(Finding{"damaged-tiff"});
    }
  }

  [[nodiscard]] ImageSize size() const {
    std::uint32_t width = 0;
    std::uint32_t height = 0;
    libtiff().field(tiff_.get(), TIFFTAG_IMAGEWIDTH, &width);
    libtiff().field(tiff_.get(), TIFFTAG_IMAGELENGTH, &height);
    const ImageSize size = checked_size(width, height);
    const std::uint32_t last = pieces() - 1;
    const std::uint64_t offset = libtiff().piece_offset(tiff_.get(), last);
    if (offset > bytes_.size() ||
        libtiff().piece_bytes(tiff_.get(), last) > bytes_.size() - offset) {
      throw BadSample(Finding{"cut-short"});
    }
    return size;
  }

  // Any depth and any number of bands cost what they do to unpack. The result is only of the right
  // size, which is all that the later stages' times depend on.
  void decode(Image& image) const {
    constexpr double most_bytes_a_pixel = 256;
    constexpr double most_piece_bytes = 1U << 30U;
    image.size = size();
    const bool tiled = libtiff().is_tiled(tiff_.get()) != 0;
    const std::uint64_t bytes = (tiled ? libtiff().tile_bytes : libtiff().strip_bytes)(tiff_.get());
    constexpr double least_tile_pixels = 1024 * 1024;
    if (static_cast<double>(bytes) >
        std::min(most_piece_bytes,
                 most_bytes_a_pixel * std::max(pixels_of(image.size), least_tile_pixels))) {
      throw BadSample(Finding{"damaged-tiff"});
    }
    // NOLINTNEXTLINE(*-avoid-c-arrays): a vector would touch all that a false header claims
    const auto piece = std::make_unique_for_overwrite<std::uint8_t[]>(bytes);
    const std::size_t wanted = 3 * static_cast<std::size_t>(pixels_of(image.size));
    image.rgb.clear();
    for (std::uint32_t i = 0; i < pieces(); ++i) {
      const tmsize_t got = (tiled ? libtiff().read_tile : libtiff().read_strip)(
          tiff_.get(), i, piece.get(), static_cast<tmsize_t>(bytes));
      if (got <= 0) {
        throw BadSample(Finding{"damaged-tiff"});
      }
      const ByteView taken(piece.get(),
                           std::min(static_cast<std::size_t>(got), wanted - image.rgb.size()));
      image.rgb.insert(image.rgb.end(), taken.begin(), taken.end());
    }
    image.rgb.resize(wanted);
  }

private:
  [[nodiscard]] std::uint32_t pieces() const {
    return (libtiff().is_tiled(tiff_.get()) != 0 ? libtiff().tiles : libtiff().strips)(tiff_.get());
  }

  static tmsize_t read(thandle_t self, void* room, tmsize_t count) {
    TiffFile& file = *static_cast<TiffFile*>(self);
    const ByteView rest =
        file.bytes_.subspan(std::min<std::uint64_t>(file.position_, file.bytes_.size()));
    const ByteView part = rest.first(std::min(rest.size(), static_cast<std::size_t>(count)));
    std::ranges::copy(part, static_cast<std::uint8_t*>(room));
    file.position_ += part.size();
    return std::ssize(part);
  }

  static toff_t seek(thandle_t self, toff_t offset, int whence) {
    TiffFile& file = *static_cast<TiffFile*>(self);
    return file.position_ = offset + (whence == SEEK_CUR   ? file.position_
                                      : whence == SEEK_END ? file.bytes_.size()
                                                           : 0);
  }

  ByteView bytes_;
  std::uint64_t position_ = 0;
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, libtiff().close};
};

bool is_tiff(ByteView head) {
  using namespace std::string_view_literals;
  return std::ranges::any_of(std::array{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv},
                             [&](std::string_view mark) { return has_at(head, 0, mark); });
}

} // namespace

// It has no end mark. Finding its size takes the whole file, and shows whether that was cut.
const Codec tiff_codec = {
    .matches = is_tiff,
    .ends_properly = [](ByteView, ByteView, std::uint64_t) { return true; },
    .read_size = [](ByteView bytes) { return TiffFile(bytes).size(); },
    .decode = [](ByteView bytes, Image& image) { TiffFile(bytes).decode(image); }};

} // namespace advisor
