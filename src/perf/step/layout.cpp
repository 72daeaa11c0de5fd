#include "layout.hpp"

#include <algorithm>

namespace advisor {
namespace {

bool has_kernel(const Step& step, OperatorKind kind) {
  return std::ranges::find(step.kernels, kind, &Kernel::kind) != step.kernels.end();
}

// ConvNeXt and its kin permute their tensors to normalize over channels. The strides stay so
// through every later operator.
bool permutes_for_its_norms(const Step& step) {
  return has_kernel(step, OperatorKind::depthwise_conv) &&
         has_kernel(step, OperatorKind::layer_norm) && !has_kernel(step, OperatorKind::batch_norm);
}

// Inductor converts a model unless it has grouped convolutions, or windows that halve their
// channels as a U-Net's do, or only narrow layers. Those it has found to be slower that way.
bool compiler_converts(const Step& step) {
  constexpr double narrow_channels = 64;
  constexpr double window = 9;
  bool has_wide_layers = false;
  for (const Kernel& kernel : step.kernels) {
    if (kernel.kind == OperatorKind::grouped_conv ||
        (kernel.suits_winograd && 2 * kernel.width <= kernel.depth / window)) {
      return false;
    }
    has_wide_layers |= is_convolution(kernel.kind) && kernel.width > narrow_channels;
  }
  return has_wide_layers;
}

} // namespace

bool runs_channels_last(const Step& step) {
  return step.recipe.layout == Layout::nhwc || permutes_for_its_norms(step) ||
         (step.recipe.compile && compiler_converts(step));
}

} // namespace advisor
