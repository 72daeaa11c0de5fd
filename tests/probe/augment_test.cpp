#include "../../src/probe/gpu/cuda/augment_math.hpp"
#include "advisor/probe/pipeline.hpp"
#include "catch.hpp"

#include <algorithm>
#include <cmath>

using namespace advisor;

TEST_CASE("the GPU kernel's arithmetic gives the CPU pipeline's tensor") {
  std::mt19937 random(7);
  for (int trial = 0; trial < 24; ++trial) {
    Image source{{1 + static_cast<int>(random() % 120), 1 + static_cast<int>(random() % 120)}};
    source.rgb.resize(std::size_t{3} * source.size.width * source.size.height);
    std::ranges::generate(source.rgb, [&] { return static_cast<std::uint8_t>(random()); });
    const Box crop = random_crop(source.size, random);
    const int side = 1 + static_cast<int>(random() % 40); // it both shrinks and enlarges
    const bool flipped = trial % 2 == 1;

    Image resized;
    std::vector<float> expected;
    resize_crop(source, crop, {side, side}, resized);
    if (flipped) {
      flip(resized);
    }
    normalize(resized, expected);

    const std::size_t pitch = std::size_t{3} * source.size.width;
    const cuda::AugmentJob job{&source.rgb[pitch * crop.top + std::size_t{3} * crop.left], pitch,
                               crop.size.width, crop.size.height, flipped};
    std::vector<float> tensor(expected.size(), NAN);
    for (int pixel = 0; pixel < side * side; ++pixel) {
      cuda::augment_pixel(job, side, pixel % side, pixel / side, tensor.data());
    }
    // The CPU rounds to a byte twice, and a byte is 0.0175 once normalized.
    CHECK(std::ranges::equal(tensor, expected,
                             [](float a, float b) { return std::abs(a - b) < 0.03; }));
  }
}
