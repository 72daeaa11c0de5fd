#pragma once

// What the CUDA module is asked to time. Plain data, since the module links nothing of ours.

#include "advisor/probe/pipeline.hpp"
#include "advisor/workload/gpu_probe.hpp"
#include "advisor/workload/model.hpp"

#include <variant>
#include <vector>

namespace advisor {

struct ConvolutionShape {
  int batch = 0;
  int channels = 0;
  int filters = 0;
  int groups = 1;
  ImageSize input;
  ImageSize window;
  ImageSize stride;
  ImageSize padding;
};

// Rows by depth, times depth by columns.
struct ProductShape {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t depth = 0;
};

struct OperatorShape {
  int index = 0; // among the model's operators
  std::variant<ConvolutionShape, ProductShape> shape;
};

struct ProbeImage {
  Bytes jpeg;
  ImageSize size;
  Box crop;
};

struct GpuRequest {
  StepSettings settings;
  int input_size = 0;
  std::vector<OperatorShape> operators; // the most work first
  std::vector<ProbeImage> images;
  double jpeg_share = 1; // of the dataset's images
  double time_limit_s = 0;
};

// The model's convolutions and linear layers that PyTorch would hand to cuDNN and cuBLAS.
std::vector<OperatorShape> operator_shapes(const ModelDescription& model,
                                           const StepSettings& settings);

} // namespace advisor
