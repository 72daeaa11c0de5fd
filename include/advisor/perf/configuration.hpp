#pragma once

#include "advisor/catalog/rental.hpp"
#include "advisor/perf/calibration.hpp"
#include "advisor/perf/step/step.hpp"

namespace advisor {

// The model off the GPU: its weights as they are downloaded and loaded, and its checkpoints.
struct ModelFiles {
  double checkpoint_gib = 0; // of one
  int kept_checkpoints = 0;
  // The weights, the kept checkpoints and the one being written. Every node has room for whole
  // ones, since trainers gather the shards on one of them.
  double disk_gib = 0;
  double loaded_gib = 0; // of host memory, while one process reads the weights
};

// A recipe, with what follows from it on every machine.
struct Training {
  Recipe recipe;
  int usual_batch = 1; // the recipe's, or else the customary one
  double trained_parameters = 0;
  ModelFiles files;
  const Training* chosen_for = nullptr; // where the search filled in what that one leaves open
};
Training training_of(const ModelDescription& model, const Recipe& recipe, int kept_checkpoints);
Training training_of(const ModelDescription& model, const Recipe& recipe, const Step& step,
                     int kept_checkpoints);

// One way to run the job. What it points to must outlive it.
struct Configuration : Rental {
  const Training* training = nullptr;
};

} // namespace advisor
