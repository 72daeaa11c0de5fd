#pragma once

// The table that tools/validation/observations.py writes.

#include "advisor/base/csv.hpp"
#include "advisor/catalog/catalog.hpp"
#include "advisor/workload/model.hpp"
#include "advisor/workload/observation.hpp"

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace advisor::fit {

// An observation of somebody else's, with the machine that it was made on.
struct Published {
  Observation observation; // a rate is that of each GPU
  std::string source;
  std::string code_base;
  std::string family;
  std::string software_version;
  const ModelDescription* model = nullptr;
  const Gpu* gpu = nullptr;
  int gpus = 1;
  int nodes = 1;
  const Cloud* cloud = nullptr; // these two where the source names them
  const Instance* instance = nullptr;
  bool fp32_products = false; // though its convolutions ran in tf32
  bool scored = true;
  bool scales = true; // as synchronous data-parallel training does
};
const Recipe& recipe_of(const Published& run);

// A language model's runs inform the constants of other models too, as if it were one of them.
// Those in this table are of 2023, when skipping half of causal attention made up for a slower
// kernel.
ModelDescription as_other_model(ModelDescription model);

// One all-reduce of nccl-tests.
struct Transfer {
  Instance instance;
  const Gpu* gpu = nullptr;
  int nodes = 1;
  double bytes = 0;
  double seconds = 0;
};

int integer(const CsvRow& row, const std::string& column);
Recipe recipe_in(const CsvRow& row);

// Those on a GPU that the catalog lacks are left out. It points into the catalog.
struct Table {
  std::map<std::string, ModelDescription> models;
  std::vector<Published> runs;
  std::vector<Transfer> transfers;
};
Table read_table(const std::filesystem::path& folder, const Catalog& catalog);

bool is_data_centre(const Gpu& gpu);

} // namespace advisor::fit
