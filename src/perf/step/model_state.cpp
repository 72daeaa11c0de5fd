// The weights, their gradients and the optimizer's state, as one rank would hold them alone.

#include "rewrite.hpp"

namespace advisor {
namespace {

// For each trained parameter. SGD and RMSprop are taken to use momentum.
double state_bytes(Optimizer optimizer, NumberFormat weights) {
  const double values =
      std::array{1, 2, 2, 2, 2, 1, 2, 0, 2}.at(static_cast<std::size_t>(optimizer));
  return values * (optimizer == Optimizer::adam8bit ? 1 : bytes_of(weights));
}

} // namespace

void add_model_state(Step& step, const ModelDescription& model) {
  const NumberFormat format = formats_of(step.recipe.precision).weights;
  const double weights = step.trained_parameters * bytes_of(format);
  const double frozen = step.frozen_parameters * (runs_in_half(step.recipe) ? 2 : 4);
  const double state = step.trained_parameters *
                       state_bytes(step.recipe.optimizer.value_or(model.optimizer), format);
  step.tensors.push_back({TensorRole::weights, Lifetime::whole_step, frozen + weights});
  step.tensors.push_back({TensorRole::gradients, Lifetime::whole_step, weights});
  step.tensors.push_back({TensorRole::optimizer, Lifetime::whole_step, state});
  if (is_16_bit(step.recipe.precision) && bytes_of(format) > 2) { // the copies that kernels read
    step.tensors.push_back(
        {TensorRole::weights, Lifetime::until_backward,
         2 * (runs_in_half(step.recipe) ? step.trained_parameters : model.parameters)});
  }
  step.checkpoint_bytes = weights + state;
  // It reads and writes the weights and each of their states, and reads the gradients.
  step.update_bytes = weights + 2 * step.checkpoint_bytes;
}

} // namespace advisor
