// DPO also runs each pair of sequences through the model as it was before training. Under LoRA that
// is the same weights with the adapters off; otherwise it is a frozen copy.

#include "rewrite.hpp"

namespace advisor {

void add_reference_model(Step& step, const ModelDescription& /*model*/) {
  if (step.recipe.objective != TrainingGoal::dpo) {
    return;
  }
  for (Kernel& kernel : step.kernels) {
    ++kernel.forwards;
  }
  for (Weights& part : step.weights) {
    const double copied = step.recipe.lora == 0 ? part.trained + part.frozen : 0;
    part.frozen += copied;
    part.frozen_bytes += copied * frozen_width(step.recipe);
  }
}

} // namespace advisor
