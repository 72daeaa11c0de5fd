#pragma once

#include "advisor/probe/gpu_request.hpp"
#include "device.hpp"

namespace advisor::cuda {

struct DecodedImage {
  const ProbeImage* source = nullptr;
  Buffer rgb;
  std::size_t pitch = 0;
};

// One batch of the user's images, on the best nvJPEG backend that takes them.
struct Decoder {
  std::string backend;
  std::vector<DecodedImage> images; // those that it can decode, some more than once
  double decodable_share = 0;
  Launch decode;
};

// Throws if nvJPEG is missing or takes none of them.
Decoder prepare_decoder(const std::vector<ProbeImage>& images, cudaStream_t stream);

// A version, or else why the probe cannot run.
std::pair<bool, std::string> nvjpeg_status();

} // namespace advisor::cuda
