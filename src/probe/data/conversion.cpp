#include "advisor/probe/conversion.hpp"

#include "advisor/probe/pipeline.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr std::size_t most_images = 60;
constexpr int jpeg_quality = 90;

struct Totals {
  double bytes = 0;
  double pixels = 0;
  StageTimes ms;

  void add(ByteView encoded, Pipeline& pipeline, unsigned seed) {
    const StageTimes times = pipeline.run(encoded, seed);
    bytes += static_cast<double>(encoded.size());
    pixels += pixels_of(pipeline.last_decoded().size);
    for (const NativeStage stage : native_stages) {
      ms[stage] += times[stage];
    }
  }
};

} // namespace

std::optional<ResizeProbe> probe_resizing(const Dataset& dataset, int output_size,
                                          const TimeUp& time_up) {
  const int short_side = output_size * 8 / 7; // the usual 256 for a crop of 224
  Pipeline pipeline(output_size);
  Totals before;
  Totals after;
  double convert_s = 0;
  unsigned count = 0;
  Bytes bytes;
  Image smaller;
  for (; count < std::min(dataset.sample.size(), most_images) && !time_up(); ++count) {
    read_sample(dataset.sample[count], bytes);
    before.add(bytes, pipeline, count);
    const Image& image = pipeline.last_decoded();
    const double scale =
        static_cast<double>(short_side) / std::min(image.size.width, image.size.height);
    const auto scaled = [&](int side) { return static_cast<int>(std::lround(side * scale)); };
    const ImageSize size{scaled(image.size.width), scaled(image.size.height)};
    constexpr int longest_jpeg_side = 65'500;
    if (scale < 1 && std::max(size.width, size.height) <= longest_jpeg_side) {
      const double start = thread_cpu_seconds();
      resize_crop(image, {0, 0, image.size}, size, smaller);
      bytes = encode_jpeg(smaller, jpeg_quality);
      convert_s += thread_cpu_seconds() - start;
    }
    after.add(bytes, pipeline, count);
  }
  if (after.pixels >= before.pixels) {
    return std::nullopt;
  }
  // Ratios over the same images and crops are far steadier than either mean.
  ResizeProbe probe{.short_side = short_side,
                    .images = static_cast<int>(count),
                    .bytes_ratio = after.bytes / before.bytes,
                    .pixels_ratio = after.pixels / before.pixels,
                    .convert_ms = (1e3 * convert_s + before.ms[NativeStage::decode]) / count};
  for (const NativeStage stage : native_stages) {
    probe.stage_ratios[stage] =
        before.ms[stage] > 0 ? after.ms[stage] / before.ms[stage] : probe.bytes_ratio;
  }
  return probe;
}

} // namespace advisor
