#pragma once

// Crop, resize, flip and normalize for one output pixel. It compiles for the host too, so that the
// kernel's arithmetic is tested against the CPU pipeline without a GPU.

#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define ADVISOR_HOST_DEVICE __host__ __device__
#else
#define ADVISOR_HOST_DEVICE
#endif

namespace advisor::cuda {

struct AugmentJob {
  const std::uint8_t* crop = nullptr; // its top left pixel, in interleaved RGB
  std::size_t pitch = 0;
  int width = 0;
  int height = 0;
  bool flip = false;
};

// The source pixels behind one output pixel along an axis. The filter widens when shrinking.
struct Taps {
  float centre = 0;
  float reach = 0;
  int first = 0;
  int end = 0;

  ADVISOR_HOST_DEVICE Taps(int out, int from, int to) {
    const float scale = static_cast<float>(from) / static_cast<float>(to);
    centre = (static_cast<float>(out) + 0.5F) * scale - 0.5F;
    reach = scale > 1 ? scale : 1;
    first = centre > reach ? static_cast<int>(centre - reach) : 0;
    end = static_cast<int>(centre + reach) + 1;
    end = end < from ? end : from;
  }

  [[nodiscard]] ADVISOR_HOST_DEVICE float weight(int at) const {
    const float distance = (static_cast<float>(at) - centre) / reach;
    const float nearness = 1 - (distance < 0 ? -distance : distance);
    return nearness > 0 ? nearness : 0;
  }
};

// `tensor` is one image's three planes of `side` by `side`.
ADVISOR_HOST_DEVICE inline void augment_pixel(const AugmentJob& job, int side, int x, int y,
                                              float* tensor) {
  const Taps across(job.flip ? side - 1 - x : x, job.width, side);
  const Taps down(y, job.height, side);
  float red = 0;
  float green = 0;
  float blue = 0;
  float total = 0;
  for (int row = down.first; row < down.end; ++row) {
    for (int column = across.first; column < across.end; ++column) {
      const float weight = down.weight(row) * across.weight(column);
      const std::uint8_t* pixel = job.crop + job.pitch * row + std::size_t{3} * column;
      red += weight * static_cast<float>(pixel[0]);
      green += weight * static_cast<float>(pixel[1]);
      blue += weight * static_cast<float>(pixel[2]);
      total += weight;
    }
  }
  const std::size_t plane = static_cast<std::size_t>(side) * side;
  float* out = tensor + static_cast<std::size_t>(y) * side + x;
  out[0] = (red / total / 255 - 0.485F) / 0.229F;
  out[plane] = (green / total / 255 - 0.456F) / 0.224F;
  out[2 * plane] = (blue / total / 255 - 0.406F) / 0.225F;
}

} // namespace advisor::cuda
