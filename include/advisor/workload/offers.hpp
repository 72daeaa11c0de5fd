#pragma once

// The other recipes that are worth trying for a job, from the rows of `Recipe`.

#include "advisor/workload/model.hpp"

namespace advisor {

// For each field that has any, the values that suit this model and differ from the recipe's.
using Offers = std::vector<std::vector<Setting>>;
Offers offers_for(const ModelDescription& model, const Recipe& recipe);

// Every way to take at most one value of each field, none at all included. Those that change the
// model's results least come first, and of those the ones with the fewest changes.
std::vector<std::vector<Setting>> combinations_of(const Offers& offers);

Effect effect_of(const std::vector<Setting>& changes); // the greatest

// False if a changed field needs more GPUs than that to mean anything.
bool suits_one_gpu(const std::vector<Setting>& changes);

} // namespace advisor
