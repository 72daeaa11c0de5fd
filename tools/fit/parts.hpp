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

// This one comes last, since it builds on them, and prints nothing.
Json fit_language(const std::filesystem::path& table, Inputs& inputs, Folds& folds);

// As CSV: each run's figures with the saved folds, and with the shipped constants.
void print_language_runs(const std::filesystem::path& table, const Inputs& inputs, Folds& folds);

} // namespace advisor::fit
