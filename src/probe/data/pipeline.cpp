#include "advisor/probe/pipeline.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr unsigned weight_bits = 14;

// The source pixels behind each output pixel along one axis, with weights that sum to one.
struct Filter {
  std::size_t taps = 0;
  std::vector<std::size_t> first;
  std::vector<std::uint32_t> weights;
};

Filter triangle_filter(int from, int to) {
  const double scale = static_cast<double>(from) / to;
  const double reach = std::max(scale, 1.0);
  const int taps = std::min(static_cast<int>(std::ceil(2 * reach)), from);
  Filter filter{static_cast<std::size_t>(taps)};
  for (int out = 0; out < to; ++out) {
    const double centre = (out + 0.5) * scale - 0.5;
    const int first = std::clamp(static_cast<int>(std::floor(centre - reach)) + 1, 0, from - taps);
    const auto weight = [&](int tap) {
      return std::max(0.0, 1 - std::abs(first + tap - centre) / reach);
    };
    double sum = 0;
    for (int tap = 0; tap < taps; ++tap) {
      sum += weight(tap);
    }
    filter.first.push_back(static_cast<std::size_t>(first));
    for (int tap = 0; tap < taps; ++tap) {
      filter.weights.push_back(static_cast<std::uint32_t>(weight(tap) / sum * (1U << weight_bits)));
    }
  }
  return filter;
}

std::uint8_t to_byte(std::uint32_t sum) {
  return static_cast<std::uint8_t>((sum + (1U << (weight_bits - 1))) >> weight_bits);
}

// The standard distributions differ between libraries; the engine does not.
double uniform(std::mt19937& random) { return static_cast<double>(random()) / 4294967296.0; }

} // namespace

Box random_crop(ImageSize size, std::mt19937& random) {
  for (int attempt = 0; attempt < 10; ++attempt) {
    const double area = pixels_of(size) * (0.08 + 0.92 * uniform(random));
    const double aspect = std::pow(4.0 / 3, 2 * uniform(random) - 1);
    const auto width = static_cast<int>(std::lround(std::sqrt(area * aspect)));
    const auto height = static_cast<int>(std::lround(std::sqrt(area / aspect)));
    if (width >= 1 && height >= 1 && width <= size.width && height <= size.height) {
      return {static_cast<int>(uniform(random) * (size.width - width + 1)),
              static_cast<int>(uniform(random) * (size.height - height + 1)),
              {width, height}};
    }
  }
  const int side = std::min(size.width, size.height);
  return {(size.width - side) / 2, (size.height - side) / 2, {side, side}};
}

void resize_crop(const Image& source, Box crop, ImageSize size, Image& resized) {
  const Filter across = triangle_filter(crop.size.width, size.width);
  const Filter down = triangle_filter(crop.size.height, size.height);
  const std::size_t source_stride = std::size_t{3} * source.size.width;
  const std::uint8_t* origin = &source.rgb[source_stride * crop.top + std::size_t{3} * crop.left];
  resized.size = size;
  resized.rgb.resize(std::size_t{3} * size.width * size.height);
  std::uint8_t* out = resized.rgb.data();
  std::vector<std::uint32_t> row(std::size_t{3} * crop.size.width);
  for (std::size_t y = 0; y < down.first.size(); ++y) {
    // Rows first: that pass vectorizes, and leaves fewer pixels for the one that does not.
    std::ranges::fill(row, 0);
    for (std::size_t tap = 0; tap < down.taps; ++tap) {
      const std::uint8_t* in = origin + source_stride * (down.first[y] + tap);
      const std::uint32_t weight = down.weights[y * down.taps + tap];
      std::transform(
          row.begin(), row.end(), in, row.begin(),
          [weight](std::uint32_t sum, std::uint8_t value) { return sum + value * weight; });
    }
    for (std::size_t x = 0; x < across.first.size(); ++x) {
      std::array<std::uint32_t, 3> sums{};
      for (std::size_t tap = 0; tap < across.taps; ++tap) {
        for (std::size_t channel = 0; channel < 3; ++channel) {
          sums[channel] += to_byte(row[3 * (across.first[x] + tap) + channel]) *
                           across.weights[x * across.taps + tap];
        }
      }
      out = std::transform(sums.begin(), sums.end(), out, to_byte);
    }
  }
}

void flip(Image& image) {
  const std::size_t stride = std::size_t{3} * image.size.width;
  for (std::size_t start = 0; start < image.rgb.size(); start += stride) {
    std::uint8_t* left = &image.rgb[start];
    for (std::uint8_t* right = left + stride - 3; left < right; left += 3, right -= 3) {
      std::swap_ranges(left, left + 3, right);
    }
  }
}

void normalize(const Image& image, std::vector<float>& tensor) {
  constexpr std::array means = {0.485F, 0.456F, 0.406F};
  constexpr std::array deviations = {0.229F, 0.224F, 0.225F};
  const std::size_t pixels = image.rgb.size() / 3;
  tensor.resize(3 * pixels);
  for (std::size_t channel = 0; channel < 3; ++channel) {
    const float scale = 1 / (255 * deviations.at(channel));
    const float shift = means.at(channel) / deviations.at(channel);
    for (std::size_t i = 0; i < pixels; ++i) {
      tensor[channel * pixels + i] = static_cast<float>(image.rgb[3 * i + channel]) * scale - shift;
    }
  }
}

StageTimes Pipeline::run(const SampleRef& sample, unsigned seed) {
  const double start = thread_cpu_seconds();
  read_sample(sample, bytes_);
  const double read_ms = (thread_cpu_seconds() - start) * 1e3;
  StageTimes times = run(bytes_, seed);
  times[NativeStage::read] = read_ms;
  return times;
}

StageTimes Pipeline::run(ByteView bytes, unsigned seed) {
  std::mt19937 random(seed);
  StageTimes times;
  double last = thread_cpu_seconds();
  const auto finished = [&](NativeStage stage) {
    const double now = thread_cpu_seconds();
    times[stage] = (now - last) * 1e3;
    last = now;
  };
  decode_image(bytes, decoded_);
  finished(NativeStage::decode);
  resize_crop(decoded_, random_crop(decoded_.size, random), {output_size_, output_size_}, resized_);
  finished(NativeStage::resize);
  if (seed % 2 == 0) {
    flip(resized_);
  }
  finished(NativeStage::flip);
  normalize(resized_, tensor_);
  finished(NativeStage::normalize);
  return times;
}

} // namespace advisor
