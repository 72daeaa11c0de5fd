#include "decoder.hpp"

namespace advisor::cuda {

std::pair<bool, std::string> nvjpeg_status() {
  return {false, "this build found no nvjpeg.h; install nvJPEG and build again"};
}

Decoder prepare_decoder(const std::vector<ProbeImage>& /*images*/, cudaStream_t /*stream*/) {
  throw std::runtime_error(nvjpeg_status().second);
}

} // namespace advisor::cuda
