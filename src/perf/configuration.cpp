#include "advisor/perf/configuration.hpp"

namespace advisor {

Training training_of(const ModelDescription& model, const Recipe& recipe, int kept_checkpoints) {
  return training_of(model, recipe, lower_passes(model, recipe), kept_checkpoints);
}

Training training_of(const ModelDescription& model, const Recipe& recipe, const Step& step,
                     int kept_checkpoints) {
  // Trained weights are loaded in 32 bits, unless the model is never in anything but 16.
  Recipe unsharded = recipe;
  unsharded.sharding = shards_weights(recipe) ? Sharding::ddp : recipe.sharding;
  ModelFiles files{.checkpoint_gib = step.checkpoint_bytes / gib,
                   .kept_checkpoints = kept_checkpoints,
                   .loaded_gib =
                       model.parameters *
                       (runs_in_half(unsharded) || recipe.quantize != Quantization::none ? 2 : 4) /
                       gib};
  files.disk_gib = model.parameters * (model.saved_in ? 2 : 4) / gib +
                   (kept_checkpoints + 1) * files.checkpoint_gib;
  return {recipe, step.recipe.batch_size.value_or(1), step.trained_parameters, files};
}

} // namespace advisor
