#pragma once

// The usual ImageNet training pipeline, in native code.

#include "advisor/dataset/dataset.hpp"
#include "advisor/workload/measurements.hpp"

#include <random>

namespace advisor {

struct Box {
  int left = 0;
  int top = 0;
  ImageSize size;
};

// 8% to 100% of the area, at an aspect ratio from 3:4 to 4:3.
Box random_crop(ImageSize size, std::mt19937& random);

// Bilinear, with the filter widened when shrinking, as Pillow's is.
void resize_crop(const Image& source, Box crop, ImageSize size, Image& resized);

void flip(Image& image);

// To planar floats with ImageNet's means and deviations.
void normalize(const Image& image, std::vector<float>& tensor);

// One thread's buffers, reused from sample to sample.
class Pipeline {
public:
  explicit Pipeline(int output_size) : output_size_(output_size) {}

  // Each returns the thread's CPU time by stage, and throws BadSample. `seed` picks the crop.
  StageTimes run(const SampleRef& sample, unsigned seed);
  StageTimes run(ByteView bytes, unsigned seed);

  [[nodiscard]] const Image& last_decoded() const { return decoded_; }

private:
  int output_size_;
  Bytes bytes_;
  Image decoded_;
  Image resized_;
  std::vector<float> tensor_;
};

} // namespace advisor
