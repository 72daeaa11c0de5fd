#pragma once

#include "advisor/base/json.hpp"

namespace advisor {

// What a training command did on fake tensors. Flags may since have changed the job.
struct Rehearsal {
  int passes = 0; // that were recorded
  double parameters = 0;
  double trainable_parameters = 0;
  double forward_flops = 0;  // of one sample, in products
  double training_flops = 0; // with the backward pass, and without recomputation
  int ranks = 1;
  std::optional<int> workers; // unset without a DataLoader
};

Rehearsal read_rehearsal(const JsonView& json);
Json to_json(const Rehearsal& rehearsal);

} // namespace advisor
