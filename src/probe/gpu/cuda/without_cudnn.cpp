#include "operators.hpp"

namespace advisor::cuda {

std::pair<bool, std::string> cudnn_status() {
  return {false, "this build found no cudnn.h; install cuDNN 9 and build again"};
}

Launch prepare_convolution(const ConvolutionShape& /*shape*/, OperatorContext& /*context*/) {
  throw std::runtime_error(cudnn_status().second);
}

} // namespace advisor::cuda
