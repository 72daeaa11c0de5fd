#include "advisor/probe/gpu_request.hpp"

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

struct Axis {
  int input = 0;
  int window = 0;
  int stride = 0;
  int padding = 0;
};

// A description keeps no stride or padding, so these are ones that give its output.
Axis axis_of(const Operator& op, std::size_t axis, double scale) {
  const auto input = static_cast<double>(op.input_shape[axis]);
  const auto output = static_cast<double>(std::max<std::int64_t>(op.output_shape[axis], 1));
  const auto window = static_cast<double>(op.weight_shape[axis]);
  const bool unpadded = input - window + 1 == output;
  const double stride = unpadded ? 1 : std::max(1.0, std::round(input / output));
  const double padding = std::max(0.0, std::ceil(((output - 1) * stride + window - input) / 2));
  const double reached = std::floor((input + 2 * padding - window) / stride) + 1;
  const double wanted = std::max(1.0, std::round(output * scale));
  return {static_cast<int>(std::max(1.0, input + (wanted - reached) * stride)),
          static_cast<int>(window), static_cast<int>(stride), static_cast<int>(padding)};
}

std::optional<ConvolutionShape> convolution_of(const Operator& op, const StepSettings& settings) {
  const auto is_usual = [](const std::vector<std::int64_t>& shape) {
    return shape.size() == 4 && std::ranges::min(shape) >= 1 && std::ranges::max(shape) <= 1 << 20;
  };
  // PyTorch has kernels of its own for depthwise convolutions, unless the channels come last.
  if (!is_usual(op.input_shape) || !is_usual(op.output_shape) || !is_usual(op.weight_shape) ||
      op.input_shape[1] != op.weight_shape[1] * op.groups ||
      op.output_shape[1] != op.weight_shape[0] ||
      op.output_shape[2] > op.input_shape[2] + op.weight_shape[2] ||
      (op.kind == OperatorKind::depthwise_conv && settings.layout == Layout::nchw)) {
    return std::nullopt;
  }
  const double traced_macs =
      summed_length(op) *
      static_cast<double>(op.output_shape[1] * op.output_shape[2] * op.output_shape[3]);
  const double scale =
      std::sqrt(op.macs / traced_macs); // shapes stay as traced when a model is rescaled
  const Axis down = axis_of(op, 2, scale);
  const Axis across = axis_of(op, 3, scale);
  return ConvolutionShape{.batch = settings.batch,
                          .channels = static_cast<int>(op.input_shape[1]),
                          .filters = static_cast<int>(op.weight_shape[0]),
                          .groups = op.groups,
                          .input = {across.input, down.input},
                          .window = {across.window, down.window},
                          .stride = {across.stride, down.stride},
                          .padding = {across.padding, down.padding}};
}

} // namespace

std::vector<OperatorShape> operator_shapes(const ModelDescription& model,
                                           const StepSettings& settings) {
  std::vector<OperatorShape> shapes;
  for (int index = 0; const Operator& op : model.operators) {
    if (op.kind == OperatorKind::matmul && op.weight_shape.size() == 2 && op.weight_shape[0] > 0) {
      const double rows =
          settings.batch * op.macs / summed_length(op) / static_cast<double>(op.weight_shape[0]);
      shapes.push_back({index, ProductShape{std::max(std::llround(rows), 1LL), op.weight_shape[0],
                                            op.weight_shape[1]}});
    } else if (const auto convolution =
                   is_convolution(op.kind) ? convolution_of(op, settings) : std::nullopt) {
      shapes.push_back({index, *convolution});
    }
    ++index;
  }
  std::ranges::sort(shapes, std::greater{}, [&](const OperatorShape& shape) {
    const Operator& op = model.operators[static_cast<std::size_t>(shape.index)];
    return std::pair(op.count * op.macs, -shape.index);
  });
  return shapes;
}

} // namespace advisor
