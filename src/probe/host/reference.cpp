#include "advisor/probe/reference.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr unsigned crop_seed = 2; // even, so that it flips

// Smooth shapes under grain, which compress to about the bytes a pixel of an ImageNet photo.
Image reference_picture() {
  Image image{.size = {500, 375}};
  std::mt19937 random(1);
  for (int y = 0; y < image.size.height; ++y) {
    for (int x = 0; x < image.size.width; ++x) {
      const double grain = static_cast<double>(random() % 49) - 24;
      const double texture = 1 + std::sin(x / 37.0) * std::cos(y / 29.0);
      for (int channel = 0; channel < 3; ++channel) {
        const double shade = 128 + 70 * std::sin((x + 40 * channel) / 53.0 + y / 71.0);
        image.rgb.push_back(
            static_cast<std::uint8_t>(std::clamp(shade + grain * texture, 0.0, 255.0)));
      }
    }
  }
  return image;
}

} // namespace

ReferenceTimer::ReferenceTimer() : jpeg_(encode_jpeg(reference_picture(), 92)), pipeline_(224) {
  pipeline_.run(jpeg_, crop_seed); // the first run pays for its buffers
}

void ReferenceTimer::run(int times) {
  for (int i = 0; i < times; ++i) {
    runs_.push_back({wall_seconds(), pipeline_.run(jpeg_, crop_seed)});
  }
}

int ReferenceTimer::run_until(const TimeUp& time_up, int most_times) {
  int done = 0;
  while (done == 0 || (done < most_times && !time_up())) {
    run(1);
    ++done;
  }
  return done;
}

StageTimes time_reference() {
  ReferenceTimer timer;
  timer.run(100);
  return usual_times(timer.runs()).ms;
}

} // namespace advisor
