#pragma once

// One operator of a model, forward and backward. Each throws if its library is missing or refuses.

#include "advisor/probe/gpu_request.hpp"
#include "device.hpp"

namespace advisor::cuda {

struct Workspace {
  Buffer buffer;
  std::size_t bytes = 0;
};

struct OperatorContext {
  StepSettings settings;
  cudaStream_t stream = nullptr;
  Workspace workspace;
  Buffer cudnn; // the libraries' handles, made at first use
  Buffer cublas;
};

Launch prepare_convolution(const ConvolutionShape& shape, OperatorContext& context);
Launch prepare_product(const ProductShape& shape, OperatorContext& context);

// A version, or else why the probe cannot run.
std::pair<bool, std::string> cudnn_status();
std::pair<bool, std::string> cublas_status();

} // namespace advisor::cuda
