// The blocks' linear layers in fewer than 16 bits. Quantized weights are stored so, and widened for
// each pass. Under fp8 nothing is stored so, and both operands are narrowed for each pass.

#include "rewrite.hpp"

namespace advisor {

void narrow_formats(Step& step, const ModelDescription& model) {
  // NF4 has a scale of one byte for every 64 weights.
  const double stored_bytes = step.recipe.quantize == Quantization::nf4 ? 0.5 + 1.0 / 64 : 1;
  const double wide_bytes = frozen_width(step.recipe);
  for (Kernel& kernel : step.kernels) {
    if (!is_block_linear(kernel) || !kernel.has_weights) {
      continue;
    }
    if (step.recipe.quantize != Quantization::none) {
      const Operator& op = model.operators[kernel.source];
      weights_of(step, part_of(op)).frozen_bytes -=
          op.count * op.parameters * (wide_bytes - stored_bytes);
      kernel.converted_bytes = op.parameters * (stored_bytes + 2);
      // LLM.int8 also narrows the activations, and widens its sums of 32 bits.
      kernel.converted_bytes += step.recipe.quantize == Quantization::int8 ? 4 * kernel.bytes : 0;
    } else if (formats_of(step.recipe.precision).fp8_layers) {
      // Unfused, finding the largest value, scaling, clamping and casting each make a pass in fp32.
      const double passes = fuses_kernels(step.recipe) ? 1 : 8;
      kernel.in_fp8 = true;
      kernel.converted_bytes = passes * kernel.bytes;
    }
  }
}

} // namespace advisor
