#pragma once

// What the search may choose of a recipe, and the values that it tries.

#include "advisor/search/request.hpp"

#include <compare>

namespace advisor {

struct Freedom {
  bool batch = false;
  bool accumulation = false; // and with it the global batch, which nobody has set
  bool recompute = false;
  bool sharding = false;
  bool compile = false;
  bool fused_loss = false;
  bool offload = false;
  bool tp = false;
  bool pp = false;
  bool cp = false;
  bool ep = false;
  // An export writes the choice into the trainer's file, so these keep to what that can say.
  bool whole_blocks_only = false; // of recomputation
  bool fsdp_only = false;

  auto operator<=>(const Freedom&) const = default;
};

// `own` is the job's recipe, or that with a saving's changes.
Freedom freedom_of(const Job& job, const Filters& filters, const Recipe& own);

// Each suits the model. None where nothing is free.
std::vector<Recipe> recipes_within(const ModelDescription& model, const Recipe& own,
                                   Freedom freedom);

// Of the changes that must be allowed, whether going from one to the other makes this one.
bool makes_change(const Recipe& own, const Recipe& chosen, Change change);

} // namespace advisor
