#pragma once

#include "folds.hpp"
#include "published.hpp"

namespace advisor::fit {

struct Inputs {
  Catalog catalog;
  Table table;
  Calibration calibration; // as it ships; a fit replaces each part in turn
};

// Each prints its held-out errors, and returns its file of profiles/calibration. With saved folds
// it fits nothing.
Json fit_gpu(Inputs& inputs, Folds& folds);
Json fit_memory(Inputs& inputs, Folds& folds);
Json fit_sync(Inputs& inputs, Folds& folds);

} // namespace advisor::fit
