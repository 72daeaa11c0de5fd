#include "advisor/perf/configuration.hpp"

#include "advisor/perf/step/step.hpp"

namespace advisor {

Training training_of(const ModelDescription& model, const Recipe& recipe, int kept_checkpoints) {
  const Step step = lower(model, recipe);
  // Trained weights are loaded in 32 bits, unless the model is never in anything but 16.
  Recipe unsharded = recipe;
  unsharded.sharding = Sharding::ddp;
  ModelFiles files{.checkpoint_gib = step.checkpoint_bytes / gib,
                   .kept_checkpoints = kept_checkpoints,
                   .loaded_gib = model.parameters * (runs_in_half(unsharded) ? 2 : 4) / gib};
  files.disk_gib = model.parameters * (model.saved_in ? 2 : 4) / gib +
                   (kept_checkpoints + 1) * files.checkpoint_gib;
  return {recipe, step.recipe.batch_size.value_or(1), step.trained_parameters, files};
}

} // namespace advisor
