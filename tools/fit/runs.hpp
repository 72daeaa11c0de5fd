#pragma once

#include "advisor/catalog/catalog.hpp"
#include "advisor/perf/step/gpu_step.hpp"
#include "table.hpp"

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace advisor::fit {

// The descriptions that `tools/py describe.models --measured` wrote.
class MeasuredModels {
public:
  MeasuredModels(std::filesystem::path folder, const std::vector<Row>& model_stats);

  // Null if there is none, or if today's definition is no longer the model that was measured.
  const ModelDescription* find(const Row& row); // with the attention that its source ran

private:
  std::filesystem::path folder_;
  std::map<std::string, Row> stats_;
  std::map<std::string, std::optional<ModelDescription>> loaded_;
};

struct Inputs {
  std::filesystem::path measurements;
  Catalog catalog;
  MeasuredModels models;
  SyncCalibration sync; // once it is fitted
};

// The median of the published runs that share a source, model, GPU and settings. They are of one
// GPU, but for language models too large for one: those ran sharded over a node.
struct Run {
  std::string source;
  std::string family;
  const ModelDescription* model = nullptr;
  const Gpu* gpu = nullptr;
  StepSetup setup;
  double samples_per_s = 0;   // of each GPU
  double sync_s = 0;          // of one exchange between them
  double usual_cpu_speed = 1; // which the program takes for that of a measurement on this GPU
};

std::vector<Run> gpu_runs(Inputs& inputs);

// As far as the row and its source's code tell.
StepSetup setup_of(const Row& row);

// Leaves out runs that their source doubts, and those that measure their loader instead.
bool measures_the_gpu(const Row& row);

bool is_data_centre(const Gpu& gpu);

// Each writes one file of profiles/calibration.
Json fit_gpu(Inputs& inputs);
Json fit_memory(Inputs& inputs);
Json fit_sync(Inputs& inputs);

} // namespace advisor::fit
